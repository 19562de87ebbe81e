"""Statistics of many replications at once, by condition. NaN marks a value that does not count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from zoo.intervals import central_interval
from zoo.table.factors import encode


class Cells:
    """The combinations of some columns that occur, in the order of their levels.

    Attributes:
        labels: One row for each cell.
        number: Each trial's cell.
    """

    def __init__(self, keys: pd.DataFrame, owner: np.ndarray) -> None:
        self.labels, self.number = pd.DataFrame(index=[0]), np.zeros(len(keys), int)
        if len(keys.columns):
            coded = pd.DataFrame({name: encode(keys[name]) for name in keys})
            grouped = coded.groupby(list(coded), observed=True)
            self.labels = grouped.size().index.to_frame(index=False)
            self.number = grouped.ngroup().to_numpy()
        # A pair is one participant's trials in one cell.
        pairs, self._pair = np.unique(self.number * (owner.max() + 1) + owner, return_inverse=True)
        self._cell, self._person = np.divmod(pairs, owner.max() + 1)
        self._by_person, self._by_cell = _adder(self._pair), _adder(self._cell)

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean of participants' means: (replications, trials) -> (replications, cells)."""
        return self._by_cells(_mean(self._by_person, np.ascontiguousarray(values.T))).T

    def deviations(self, observed: np.ndarray) -> np.ndarray:
        """Each participant's part in the error of each mean: (1, trials) -> (people, cells).

        The standard error of a weighted sum of cells is the norm of that sum of columns, whether
        the cells share their participants or not.
        """
        parts = np.zeros((self._person.max() + 1, len(self.labels)))
        parts[self._person, self._cell] = self._parts(_mean(self._by_person, observed.T))[:, 0]
        return parts

    def counts(self, flags: np.ndarray) -> np.ndarray:
        return (self._by_cell @ (self._by_person @ flags.T.astype(float))).T

    def quantiles(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Over all of a cell's trials: (replications, cells, shares)."""
        return _quantiles(values, self.number, shares)

    def mean_quantiles(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The mean of participants' own quantiles, in that shape too."""
        return self._over_people(_quantiles(values, self._pair, shares))

    def own_bins(self, values: np.ndarray, count: int) -> np.ndarray:
        """Each value's bin, from 0, between its participant's quantiles in its cell; or -1."""
        edges = _quantiles(values, self._pair, np.arange(1, count) / count)
        above = sum(values > edge[:, self._pair] for edge in np.moveaxis(edges, -1, 0))
        return np.where(np.isnan(values), -1, above)

    def binned_means(self, values: np.ndarray, bins: np.ndarray, count: int) -> np.ndarray:
        """The mean of participants' means in each of `own_bins`: (replications, cells, bins)."""
        shape = len(values), self._by_person.shape[0], count
        counts = (bins >= 0) & ~np.isnan(values)
        slot = ((np.arange(len(values))[:, None] * shape[1] + self._pair) * count + bins)[counts]
        totals, sizes = (np.bincount(slot, each, np.prod(shape)) for each in (values[counts], None))
        with np.errstate(invalid="ignore"):
            return self._over_people((totals / sizes).reshape(shape))

    def _over_people(self, values: np.ndarray) -> np.ndarray:
        """(replications, pairs, entries) -> (replications, cells, entries)."""
        replications, pairs, entries = values.shape
        means = self._by_cells(values.swapaxes(0, 1).reshape(pairs, -1))
        return means.reshape(-1, replications, entries).swapaxes(0, 1)

    def _by_cells(self, own: np.ndarray) -> np.ndarray:
        """(pairs, columns) -> (cells, columns)."""
        return _mean(self._by_cell, own)

    def _parts(self, own: np.ndarray) -> np.ndarray:
        """Their squares sum to the variance of their cell's mean. NaN for a cell's only person."""
        counts = ~np.isnan(own)
        people = (self._by_cell @ counts.astype(float))[self._cell]
        gaps = np.where(counts, own - _mean(self._by_cell, own)[self._cell], 0)
        return gaps / np.sqrt(np.where(people > 1, people * (people - 1), np.nan))

    def contrasts(self, means: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Each level less its factor's first, averaged over the other factors' shared cells."""
        cells = self.labels[~np.isnan(means[0])]
        rows, differences = [], []
        for factor in cells:
            first, *levels = self.labels[factor].cat.categories
            others = [name for name in cells if name != factor]
            rest = pd.Series(list(map(tuple, cells[others].to_numpy())), cells.index)
            for level in levels:
                sides = [cells[factor] == level, cells[factor] == first]
                shared = rest.isin(set(rest[sides[0]]) & set(rest[sides[1]]))
                picks = [cells.index[side & shared if shared.any() else side] for side in sides]
                if all(map(len, picks)):
                    rows.append((factor, f"{level} - {first}"))
                    differences.append(means[:, picks[0]].mean(1) - means[:, picks[1]].mean(1))
        labels = pd.DataFrame(rows, columns=["factor", "contrast"])
        return labels, np.reshape(differences, (len(rows), len(means))).T


class StandardErrors(Cells):
    """In place of each mean over participants, it gives that mean's standard error."""

    def _by_cells(self, own: np.ndarray) -> np.ndarray:
        return np.sqrt(self._by_cell @ self._parts(own) ** 2)


def compared(labels: pd.DataFrame, values: np.ndarray, errors: Any = np.nan) -> pd.DataFrame:
    """`values` has a column for each label; its first row is observed, and the rest predicted."""
    observed, predicted = values[0], pd.DataFrame(values[1:])
    tied = np.isclose(values[1:], observed, rtol=1e-12, atol=1e-12)
    above = np.where(tied, 0.5, values[1:] > observed)
    lower, upper = central_interval(values[1:])
    table = labels.reset_index(drop=True).assign(
        observed=observed,
        predicted=predicted.mean(),
        lower=lower,
        upper=upper,
        p_value=pd.DataFrame(np.where(np.isnan(values[1:] - observed), np.nan, above)).mean(),
        observed_se=errors,
    )
    return table.dropna(subset=["observed", "predicted"], how="all")


def crossed(labels: pd.DataFrame, name: str, values: Sequence | np.ndarray) -> pd.DataFrame:
    repeated = labels.loc[labels.index.repeat(len(values))]
    return repeated.assign(**{name: np.tile(values, len(labels))})


def _quantiles(values: np.ndarray, group: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(replications, trials) -> (replications, groups, shares). Groups of one size sort at once."""
    order, sizes = np.argsort(group), np.bincount(group)
    starts, result = sizes.cumsum() - sizes, np.empty((len(values), len(sizes), len(shares)))
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        ordered = np.sort(values.take(rows, axis=1))  # NaN sorts last
        place = np.maximum((~np.isnan(ordered)).sum(-1, keepdims=True) - 1, 0) * shares
        below, above = (
            np.take_along_axis(ordered, end(place).astype(int), -1) for end in (np.floor, np.ceil)
        )
        result[:, sizes == size] = below + (above - below) * (place % 1)
    return result


def _adder(group: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))


def _mean(adder: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    counts = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return (adder @ np.where(counts, values, 0)) / (adder @ counts.astype(float))
