"""What signatures and priors are made of: typical sizes, means, and where choices switch."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_MOST_VALUES, _BANDS = 10, 6
_OVER_PEOPLE = ContextVar("over_people", default="mean")


@dataclass(frozen=True)
class Pattern:
    """One statistic of a signature, with the labels of its axes.

    `function` gives the values of `over_people`, which it may select and relabel but not change.
    """

    function: Callable[[pd.DataFrame], pd.Series]
    measure: str
    across: str = ""

    def __call__(self, table: pd.DataFrame) -> pd.Series:
        return self.function(table)

    def standard_errors(self, table: pd.DataFrame) -> pd.Series:
        """By the same steps as the means, so that they have the same bands and labels."""
        before = _OVER_PEOPLE.set("sem")
        try:
            return self.function(table)
        finally:
            _OVER_PEOPLE.reset(before)


def over_people(own: pd.Series) -> pd.Series:
    """The means of participants' values. The last level of the index is the participant."""
    labels = list(range(own.index.nlevels - 1))
    return own.groupby(level=labels, observed=True).agg(_OVER_PEOPLE.get())


def typical(table: pd.DataFrame, values: np.ndarray) -> float:
    """The median of participants' median sizes, zeros aside, which no odd row can pull far."""
    sizes = pd.Series(np.abs(values)).replace(0, np.nan)
    medians = sizes.groupby(table["participant"].to_numpy()).median().dropna()
    return float(medians.median()) if len(medians) else 1.0


def banded(values: np.ndarray) -> np.ndarray:
    """The values if they are few. Otherwise each gives way to the median of its band."""
    known = pd.Series(values)
    if known.nunique() <= _MOST_VALUES:
        return values
    band = np.ceil(known.rank(pct=True) * _BANDS)
    rounded = {key: float(f"{each:.3g}") for key, each in known.groupby(band).median().items()}
    return band.map(rounded).to_numpy()


def mean_of_people(table: pd.DataFrame, values: Any, by: Sequence[Any]) -> pd.Series:
    """For each label in `by`, the mean of participants' means. NaN does not count."""
    keys = [pd.Series(each).reset_index(drop=True) for each in (*by, table["participant"])]
    return over_people(pd.Series(np.asarray(values, float)).groupby(keys, observed=True).mean())


def indifference(
    table: pd.DataFrame, price: np.ndarray, accepted: np.ndarray, by: np.ndarray
) -> pd.Series:
    """For each label in `by`, the mean over participants of the price at which they switch.

    Someone who accepted n offers switches midway between their nth and their next cheapest. So
    whoever accepted all or none gets the highest or lowest price that they met.
    """
    offers = pd.DataFrame(
        {"by": by, "person": table["participant"].to_numpy(), "price": price, "accepted": accepted}
    )
    offers = offers.dropna().sort_values("price")
    own = offers.groupby(["by", "person"])
    beyond = own.cumcount() - own["accepted"].transform("sum")
    points = offers[beyond.isin([-1, 0])].groupby(["by", "person"])["price"].mean()
    return over_people(points)
