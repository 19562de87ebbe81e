"""The onsets and durations of events, in seconds, checked for the usual mistakes."""

from collections.abc import Mapping
from math import isfinite
from numbers import Real

import numpy as np
import pandas as pd

from zoo.errors import DataError, refuse_rows, warn
from zoo.reading.names import TIMES
from zoo.reading.notes import count
from zoo.table import checks

type Onset = str | Mapping[str, str]
type Duration = str | float | Mapping[str, str | float]

_PER_SECOND = {"s": 1, "ms": 1000}
# Outside these seconds between trials, or above them as a duration, the unit must be wrong.
_SHORTEST, _LONGEST = 0.1, 99
_LATE_START = 300  # seconds


def times_of(
    table: pd.DataFrame, stems: pd.Series, onset: Onset, duration: Duration, unit: str
) -> pd.DataFrame:
    """A row for each event, indexed as its trial. Named events have a `trial_type`."""
    if unit not in _PER_SECOND:
        raise ValueError(f"`time_unit` must be 's' or 'ms', not {unit!r}.")
    onsets = dict(onset) if isinstance(onset, Mapping) else {"": onset}
    durations = duration if isinstance(duration, Mapping) else dict.fromkeys(onsets, duration)
    if not onsets or set(durations) != set(onsets):
        raise ValueError(
            "`onset` and `duration` must name the same events, as in onset={'cue': 'cue_onset'}, "
            "duration={'cue': 'rt'}."
        )
    parts = []
    for name, column in onsets.items():
        starts = _onsets(table, stems, column, unit)
        part = pd.DataFrame({"onset": starts, "duration": _durations(table, durations[name], unit)})
        parts.append(part.assign(trial_type=name) if isinstance(onset, Mapping) else part)
    times = pd.concat(parts).dropna(subset="onset")
    firsts = times["onset"].groupby(stems[times.index].to_numpy()).min()
    if firsts.max() > _LATE_START:
        warn(
            f"The first event of {firsts.idxmax()} is at {firsts.max():,.0f} s. Check that onsets "
            "count from each run's first volume."
        )
    return times.sort_values("onset", kind="stable")


def _seconds(table: pd.DataFrame, column: str, unit: str, option: str) -> pd.Series:
    checks.require_columns(table, [column], option)
    values = pd.Series(checks.numbers(table, column), table.index)
    return values if column in TIMES else values / _PER_SECOND[unit]


def _onsets(table: pd.DataFrame, stems: pd.Series, column: str, unit: str) -> pd.Series:
    onsets = _seconds(table, column, unit, "`onset`")
    if onsets.isna().all():
        raise DataError(f"Column {column!r} is empty. Give `onset` a column of times.")
    gaps = []
    for stem, own in onsets.dropna().groupby(stems):
        orders = [own.index]
        if "trial" in table and table["trial"][own.index].is_unique:
            orders.append(table["trial"][own.index].sort_values().index)
        if not any((np.diff(own[order]) > 0).all() for order in orders):
            raise DataError(
                f"Column {column!r} does not rise from trial to trial in {stem}, which so seems "
                "to hold several runs. Name the column that tells them apart with `run=` or "
                "`session=`. If it is one run, fit the table in the order of time."
            )
        gaps += list(np.diff(own.sort_values()))
    if gaps and not _SHORTEST <= np.median(gaps) <= _LONGEST:
        raise _wrong_unit(column, f"puts {np.median(gaps):,g} s between trials", unit)
    if empty := onsets.isna().sum():
        warn(f"Column {column!r} is empty on {count(empty, 'trial')}, whose events are left out.")
    return onsets


def _durations(table: pd.DataFrame, duration: str | float, unit: str) -> pd.Series:
    if not isinstance(duration, str):
        if not (isinstance(duration, Real) and isfinite(duration) and duration >= 0):
            raise ValueError(f"`duration` is a column, or seconds from 0 up; not {duration!r}.")
        return pd.Series(float(duration), table.index)
    durations = _seconds(table, duration, unit, "`duration` (a column, or seconds such as 0)")
    refuse_rows(table, durations < 0, duration, "is negative", "Leave an unknown duration empty.")
    if (durations > _LONGEST).sum() > durations.count() / 2:
        raise _wrong_unit(duration, f"makes events last {durations.median():,g} s", unit)
    return durations


def _wrong_unit(column: str, sign: str, unit: str) -> DataError:
    other = "ms" if unit == "s" else "s"
    return DataError(
        f"Column {column!r} {sign}. If onsets and durations are in {other}, pass "
        f"time_unit={other!r}."
    )
