"""What a curve runs along: the trial's position, or a column such as trials since a reversal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.checks.result import TAKEN
from zoo.errors import DataError
from zoo.reading.notes import count
from zoo.table import checks
from zoo.table.factors import encode, is_factor

type Along = str | pd.Series | None


@dataclass(frozen=True)
class Course:
    """Each trial's place on a curve.

    Attributes:
        bin: From 1; or 0 for a trial that has no value, and so is on no curve.
        values: The `trial` within its context and, last, any other column that a curve runs along.
    """

    bin: np.ndarray
    values: pd.DataFrame

    def places(self, group: np.ndarray) -> pd.DataFrame:
        """Where each group of trials is drawn. A group lies within one bin."""
        how = {name: "first" if is_factor(each) else "mean" for name, each in self.values.items()}
        return self.values.groupby(group).agg(how)


def column_along(table: pd.DataFrame, along: Along) -> pd.Series | None:
    """A column's name, or values that the table does not hold."""
    if along is None:
        return None
    if isinstance(along, str):
        checks.require_columns(table, [along], "`along`")
        along = table[along]
    if not (isinstance(along, pd.Series) and isinstance(along.name, str)):
        raise TypeError("`along` is a column's name, or a Series that has a name.")
    if not along.index.equals(table.index):
        raise ValueError("`along` must have the table's index. For a fit, use zoo.trials(fit).")
    if along.name in TAKEN and along.name != "trial":
        raise ValueError(f"The results have a {along.name!r} of their own; rename that column.")
    if along.isna().all():
        raise DataError(f"Column {along.name!r} is empty, so no curve can run along it.")
    return along


def course_of(position: np.ndarray, along: pd.Series | None, bins: int) -> Course:
    """Numbers fall in at most `bins` bins, with about as many trials in each. Levels stay apart."""
    values = pd.DataFrame({"trial": position + 1.0})
    name = "trial" if along is None else along.name
    if along is not None and is_factor(along):
        levels = values[name] = encode(along)
        return Course(levels.codes.astype(int) + 1, values)
    if along is not None:
        values[name] = along.to_numpy(float, na_value=np.nan)
    if np.isinf(values[name]).any():
        raise DataError(f"Column {name!r} has infinite values. Leave those cells empty.")
    rank, distinct = pd.factorize(values[name], sort=True)
    known = rank >= 0
    if len(distinct) > bins:
        sizes = np.bincount(rank[known])
        middles = (sizes.cumsum() - sizes / 2) / known.sum()
        rank = np.unique((middles * bins).astype(int), return_inverse=True)[1][rank]
    return Course(np.where(known, rank + 1, 0), values)


def left_out(along: pd.Series | None) -> list[str]:
    """A sentence on the trials that are on no curve, if there are any."""
    if along is None or not along.hasnans:
        return []
    return [f"Curves leave out {count(along.isna().sum(), 'trial')} with no {along.name}."]


def position_label(table: pd.DataFrame) -> str:
    has_contexts = "context" in table and table["context"].nunique() > 1
    return "Trial in context" if has_contexts else "Trial"
