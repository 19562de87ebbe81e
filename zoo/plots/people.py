"""What is known of each participant, and how their groups look in a figure."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from zoo import record
from zoo.plots import style
from zoo.table import checks
from zoo.table.factors import encode
from zoo.table.streams import people_of


def attribute(fit: xr.DataTree, column: str) -> pd.Series:
    """A column's one value for each participant, in the fit's order."""
    table = record.trials(fit)
    if not isinstance(column, str):
        raise ValueError(f"This plot takes one column's name, not {column!r}.")
    checks.require_columns(table, [column], "this plot")
    by_person = table[column].groupby(people_of(table).owner)
    if (by_person.nunique() != 1).any():
        raise ValueError(f"Column {column!r} must have exactly one value for each participant.")
    return by_person.first()


def groups(fit: xr.DataTree, by: str | None) -> pd.Categorical:
    if by is None:
        return pd.Categorical([""] * fit["posterior"].sizes["participant"])
    found = encode(attribute(fit, by))
    if len(found.categories) > len(style.COLOURS):
        raise ValueError(f"`by` takes up to {len(style.COLOURS)} groups, and {by!r} has more.")
    return found


def look(group: int, marker: str | None = None) -> dict[str, Any]:
    series = style.series(group)
    return series | {"linestyle": "", "markersize": 3, "marker": marker or series["marker"]}


def colours(groups: pd.Categorical) -> np.ndarray:
    return np.array(style.COLOURS)[groups.codes]


def legend(figure: Figure, groups: pd.Categorical, by: str | None) -> None:
    if by is not None:
        handles = [Line2D([], [], **look(number)) for number in range(len(groups.categories))]
        style.legend(figure, handles, [style.condition([by], [x]) for x in groups.categories])
