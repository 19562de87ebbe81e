"""Which BIDS file each trial belongs in. Only letters and digits of a label reach a path."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from zoo.errors import DataError, refuse_rows
from zoo.reading.folders import FILE
from zoo.table import checks
from zoo.table.factors import as_text

type Subjects = Mapping[Any, Any] | Callable[[Any], Any]

_LABEL = "[A-Za-z0-9]+"
_STEM = rf"sub-{_LABEL}(?:_ses-{_LABEL})?_task-{_LABEL}(?:_[a-z]+-{_LABEL})*_events"


def stems_of(
    table: pd.DataFrame,
    task: str | None,
    session: str | None,
    run: str | None,
    subjects: Subjects | None,
) -> pd.Series:
    """Each row's file name, without its extension."""
    unnamed = all(each is None for each in (task, session, run, subjects))
    if unnamed and FILE in table and table[FILE].astype(str).str.fullmatch(_STEM).all():
        return table[FILE].astype(str)
    if not isinstance(task, str) or not re.fullmatch(_LABEL, task):
        raise ValueError(
            "`task` is the task's label in the names of your scans, in letters and digits, as in "
            f"task='bandit'; not {task!r}."
        )
    remedy = "Give each participant's label with `subjects=`, as in {'P_1': '01'}."
    stems = _entity(table, "participant", "sub", _LABEL, remedy, subjects)
    if session is not None:
        remedy = "A session's label has only letters and digits, and differs from the others."
        stems += "_" + _entity(table, session, "ses", _LABEL, remedy)
    stems += f"_task-{task}"
    if run is not None or "run" in table:
        remedy = "Give `run=` a column that numbers the runs."
        stems += "_" + _entity(table, run or "run", "run", "[0-9]+", remedy)
    return stems + "_events"


def folder_of(stem: str) -> str:
    return "/".join([*stem.partition("_task-")[0].split("_"), "func"])


def _entity(
    table: pd.DataFrame,
    column: str,
    key: str,
    pattern: str,
    remedy: str,
    relabel: Subjects | None = None,
) -> pd.Series:
    """Such as `sub-07`. A label may have that prefix already."""
    checks.require_columns(table, [column], "the names of the files")
    checks.require_filled(table, column)
    values = table[column].astype(object)
    labels = values if relabel is None else values.map(relabel)
    refuse_rows(table, labels.isna(), column, "has no label in `subjects`", remedy)
    labels = labels.map(as_text).str.removeprefix(f"{key}-")
    refuse_rows(table, ~labels.str.fullmatch(pattern), column, "is no BIDS label", remedy)
    # Some file systems ignore case.
    for label, sharing in values.groupby(labels.str.lower()).unique().items():
        if len(sharing) > 1:
            raise DataError(
                f"In column {column!r}, {sharing[0]!r} and {sharing[1]!r} would share the files "
                f"of {key}-{label}. {remedy}"
            )
    return f"{key}-" + labels
