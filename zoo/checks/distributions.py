"""Means, and statistics of whole distributions. Each is averaged over participants."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.checks.course import Course
from zoo.checks.measures import Cells, crossed

type ByName = Mapping[str, np.ndarray]

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
TRIAL_BINS = 8
RT_BINS = 5


class Key(NamedTuple):
    table: str
    statistic: str
    response: str | None = None


def checked_quantiles(quantiles: Sequence[float]) -> np.ndarray:
    shares = np.atleast_1d(np.asarray(quantiles, float))
    if not (len(shares) and ((shares >= 0) & (shares <= 1)).all()):
        raise ValueError(f"`quantiles` must lie between 0 and 1, not {quantiles!r}.")
    return shares


def without_unplaced(table: pd.DataFrame) -> pd.DataFrame:
    """Trials that lack the value that a curve runs along share bin 0, which is not shown."""
    return table[table["bin"] > 0] if "bin" in table else table


class Distributions:
    """For one table's conditions, and for its bins of trials within them."""

    def __init__(
        self,
        keys: pd.DataFrame,
        owner: np.ndarray,
        course: Course,
        quantiles: np.ndarray,
        kind: type[Cells] = Cells,
    ) -> None:
        self.cells, self.quantiles = kind(keys, owner), quantiles
        self.binned = kind(keys.assign(bin=course.bin), owner)
        places = course.places(self.binned.number)
        self.curve_labels = self.binned.labels.astype({"bin": int}).join(places)

    def statistics(
        self, measured: ByName, responses: ByName, averaged: ByName
    ) -> Iterator[tuple[Key, np.ndarray]]:
        """From (replications, trials), with NaN where a trial does not count, to a table's rows.

        Args:
            measured: What quantiles are taken of.
            responses: For each kind of response, 1 where it was made and 0 where another was.
            averaged: What is followed along the curves, and from fast responses to slow ones.
        """
        for name, values in averaged.items():
            yield Key("conditions", name), self.cells.means(values)
            yield Key("curves", name), self.binned.means(values)
        if not measured:
            return
        for name, values in measured.items():
            for response, made in (responses or {"all": np.ones(1)}).items():
                own = np.where(made == 1, values, np.nan)
                for table, cells in (("quantiles", self.cells), ("quantile_curves", self.binned)):
                    found = cells.mean_quantiles(own, self.quantiles)
                    yield Key(table, name, response), found.reshape(len(values), -1)
        for response, made in responses.items():
            yield Key("shares", "share", response), self.cells.means(made)
        if "rt" in measured:
            place = self.cells.own_bins(measured["rt"], RT_BINS)
            for name, values in averaged.items():
                found = self.cells.binned_means(values, place, RT_BINS)
                yield Key("rt_bins", name), found.reshape(len(values), -1)

    def labels(self, key: Key) -> pd.DataFrame:
        """A row for each of that key's values."""
        labels = self.curve_labels if key.table.endswith("curves") else self.cells.labels
        labels = labels.assign(statistic=key.statistic)
        if key.table in ("conditions", "curves"):
            return labels
        if key.table == "rt_bins":
            return crossed(labels, "bin", np.arange(RT_BINS) + 1)
        labels = labels.assign(response=key.response)
        return labels if key.table == "shares" else crossed(labels, "quantile", self.quantiles)
