"""The errors and warnings that users meet."""

from __future__ import annotations

import warnings
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class DataError(ValueError):
    """The data cannot be fitted as they are. The message says where, and what to do."""


class DataWarning(UserWarning):
    """The data were fitted, but in a way that the user should know about."""


class ConvergenceWarning(UserWarning):
    """A fit failed its verdict, and its numbers should not be trusted."""


class NoCheckpointWarning(UserWarning):
    """A checkpoint was asked of a fit that cannot be resumed."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn from the user's own line, however deep in the package we are."""
    warnings.warn(message, category, skip_file_prefixes=(str(Path(__file__).parent),))


def require_count(name: str, count: Any) -> int:
    if not isinstance(count, Integral) or int(count) < 1:
        raise ValueError(f"`{name}` must be a positive whole number, not {count!r}.")
    return int(count)


def refuse_rows(table: pd.DataFrame, bad: Any, column: str, problem: str, remedy: str) -> None:
    """Raise a `DataError` that points at the first row where the mask `bad` is true, if any."""
    if not bad.any():
        return
    rows = table[bad]
    first = rows.iloc[:1].to_dict("records")[0]
    place = f"row {rows.index[0]}"
    if "participant" in first:
        place = f"participant {first['participant']!r}, {place}"
    if column in first:
        place += f", value {first[column]!r}"
    others = f"; {len(rows):,} rows in all" if len(rows) > 1 else ""
    raise DataError(f"Column {column!r} {problem} ({place}{others}). {remedy}")
