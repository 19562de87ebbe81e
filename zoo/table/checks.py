"""Checks on single columns of the trial table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from zoo.errors import DataError, refuse_rows

# How far past its deadline a response may be logged, in seconds.
TIMING_SLACK = 0.1
_SLOWEST_MEDIAN_RT = 30


def require_columns(table: pd.DataFrame, names: Iterable[str], purpose: str) -> None:
    if missing := [name for name in dict.fromkeys(names) if name not in table]:
        name, *others = missing
        too = f" Also missing: {', '.join(map(repr, others))}." if others else ""
        raise DataError(
            f"Column {name!r} is missing, and {purpose} needs it. The table has "
            f"{', '.join(map(str, table.columns))}. Add it, or map yours with "
            f"columns={{{name!r}: ...}}.{too}"
        )


def require_filled(table: pd.DataFrame, name: str) -> None:
    refuse_rows(table, table[name].isna(), name, "is empty", "Give every trial a value.")


def numbers(table: pd.DataFrame, name: str, *, filled: bool = False) -> np.ndarray:
    """A column as floats, with NaN where it is empty or absent."""
    if name not in table:
        return np.full(len(table), np.nan)
    if filled:
        require_filled(table, name)
    column = table[name]
    plain = column if column.dtype.kind in "biuf" else column.astype(object)
    values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
    bad = ~np.isfinite(values) & column.notna().to_numpy()
    refuse_rows(table, bad, name, "is not a finite number", "Correct it, or leave it empty.")
    return values


def filled(values: np.ndarray) -> np.ndarray:
    """A step that is discarded still runs, so its empty cells get a value that the data hold."""
    empty = np.isnan(values)
    return np.where(empty, 1.0 if empty.all() else values[empty.argmin()], values)


def flags(table: pd.DataFrame, name: str) -> np.ndarray:
    values = numbers(table, name)
    bad = ~np.isnan(values) & ~np.isin(values, (0, 1))
    refuse_rows(table, bad, name, "is neither 0 nor 1", "Recode it as 0 or 1.")
    return values


def response_times(table: pd.DataFrame, answered: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """RTs in seconds; NaN where there was no response."""
    rt = np.where(answered, numbers(table, "rt"), np.nan)
    remedy = "For a missed trial, leave both `rt` and `choice` empty."
    refuse_rows(table, rt <= 0, "rt", "is not positive", remedy)
    slow = pd.Series(rt).groupby(owner).transform("median").to_numpy() > _SLOWEST_MEDIAN_RT
    remedy = 'RTs must be in seconds: divide by 1000, or pass rt_unit="ms".'
    refuse_rows(table, slow & ~np.isnan(rt), "rt", "looks like milliseconds", remedy)
    remedy = "Correct `deadline`, or make the trial a missed one by emptying its `rt`."
    late = rt > numbers(table, "deadline") + TIMING_SLACK
    refuse_rows(table, late, "rt", f"is over {TIMING_SLACK} s past the deadline", remedy)
    return rt


def deadlines(table: pd.DataFrame) -> np.ndarray | None:
    """The response window of every trial, or None where it is not known."""
    deadline = numbers(table, "deadline")
    if np.isnan(deadline).all():
        return None
    remedy = "Give every trial its window in seconds, or remove the column."
    refuse_rows(table, ~(deadline > 0), "deadline", "is empty or not positive", remedy)
    refuse_rows(table, deadline >= 200, "deadline", "looks like milliseconds", remedy)
    return deadline
