"""The statistics of a check that lie further from a model's predictions than chance explains."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from zoo.checks.result import Check
from zoo.intervals import TAILS

KINDS = ("contrasts", "statistics", "conditions", "curves", "quantiles")
_FALSE_ALARMS = 0.05  # for all of a true model's statistics together


@dataclass(frozen=True)
class Departure:
    """The furthest row of one statistic in one of a check's tables."""

    kind: str
    row: pd.Series


def departures(result: Check, model: str) -> list[Departure]:
    """In the order of `KINDS`. Patterns share the false alarms equally, as do a pattern's rows."""
    patterns = list(_patterns(result, model))
    found = []
    for kind, rows in patterns:
        chance = _FALSE_ALARMS / (2 * len(patterns) * len(rows))
        distance = _distance(rows, result.draws)
        if distance.max() > stats.t.isf(chance, result.draws - 1):
            found.append(Departure(kind, rows.loc[distance.idxmax()]))
    return found


def _patterns(result: Check, model: str) -> Iterator[tuple[str, pd.DataFrame]]:
    for kind in KINDS:
        table = getattr(result, kind).dropna(subset=["observed", "predicted"])
        keys = ["statistic", "factor"] if kind == "contrasts" else ["statistic"]
        for _, rows in table[table["model"] == model].groupby(keys, sort=False):
            yield kind, rows


def _distance(rows: pd.DataFrame, draws: int) -> pd.Series:
    """In SDs of the replications, judged from the longer side of their interval."""
    # Few draws give a narrow interval: this is the share of replications that it leaves out.
    beyond = (1 + TAILS[0] * (draws - 1)) / (draws + 1)
    reach = np.maximum(rows["upper"] - rows["predicted"], rows["predicted"] - rows["lower"])
    distance = (rows["observed"] - rows["predicted"]).abs() * stats.norm.isf(beyond) / reach
    # Counts and shares can be far from normal, so the ranks must agree.
    return distance.where(rows["p_value"].isin([0, 1]), 0)
