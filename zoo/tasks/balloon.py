"""The balloon analogue risk task. A row is a balloon, and each pump is a decision."""

from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.bursting import MOST_PUMPS, Bursting, bursting_of
from zoo.tasks.columns import require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, banded, mean_of_people, typical

_BALLOONS, _LIMIT = 30, 32
_SHARE_PUMPED = 0.3  # of the limit, by most people


def usual_pumps(table: pd.DataFrame) -> float:
    """About how many pumps a balloon gets, which is the task's unit."""
    if "max_pumps" in table:
        return max(_SHARE_PUMPED * typical(table, checks.numbers(table, "max_pumps")), 1)
    if "burst_at" in table:
        return max(2 * _SHARE_PUMPED * typical(table, checks.numbers(table, "burst_at")), 1)
    return typical(table, checks.numbers(table, "pumps"))


def _cashed(table: pd.DataFrame) -> np.ndarray:
    return np.where(checks.numbers(table, "exploded") == 0, checks.numbers(table, "pumps"), np.nan)


def _cashed_by_last_balloon(table: pd.DataFrame) -> pd.Series:
    last = History(table, Balloon.streams).before(checks.numbers(table, "exploded"))
    labels = pd.Series(last).map({0: "after cashing", 1: "after a burst"})
    cashed = _cashed(table)
    overall = mean_of_people(table, cashed, [np.full(len(table), "all")])
    return pd.concat([overall, mean_of_people(table, cashed, [labels])])


def _cashed_by_balloon(table: pd.DataFrame) -> pd.Series:
    number = History(table, Balloon.streams).position + 1
    return mean_of_people(table, _cashed(table), [banded(number)])


class Balloon(Task):
    """`pumps` counts the one that burst the balloon, where `exploded` is 1.

    A decision has `pump`, the number of the pump in question; `choice`, 1 to pump and 0 to cash;
    and `burst`, 1 where this pump burst the balloon.
    """

    name = "Balloon"
    observed = ("pumps", "exploded")
    options = (0, 1)
    rows_stand_alone = True
    signature = MappingProxyType(
        {
            "pumps when cashing": Pattern(_cashed_by_last_balloon, "Pumps"),
            "pumps when cashing by balloon": Pattern(_cashed_by_balloon, "Pumps", "Balloon"),
        }
    )

    def __init__(self, bursting: Bursting | None = None) -> None:
        self.bursting = bursting

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """30 balloons, each of which bursts at one of 32 pumps."""
        return plain_trials(participants, _BALLOONS).assign(max_pumps=_LIMIT)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, {"exploded": "explosion"})
        if "max_pumps" not in table and "burst_at" not in table:
            purpose = "a balloon task without `max_pumps` or `burst_at`"
            checks.require_columns(table, self.observed, purpose)
        exploded = require_codes(table, "exploded", (0, 1), "1 for a burst and 0 for cashing")
        pumps = _count(table, "pumps", 0, "leave both it and `exploded` empty for a missed balloon")
        if "pumps" in table and "exploded" in table:
            remedy = "Give both `pumps` and `exploded`, or neither for a missed balloon."
            refuse_rows(table, np.isnan(pumps) > np.isnan(exploded), "pumps", "is empty", remedy)
            refuse_rows(table, np.isnan(pumps) < np.isnan(exploded), "exploded", "is empty", remedy)
        remedy = "Count the pump that burst the balloon, on every row with a burst."
        refuse_rows(table, (pumps == 0) & (exploded == 1), "pumps", "is 0 before a burst", remedy)

        for name in [each for each in ("max_pumps", "burst_at") if each in table]:
            checks.require_filled(table, name)
            limit = _count(table, name, 1, "remove the column")
            impossible = pumps - exploded >= limit
            if name == "burst_at":
                impossible |= (exploded == 1) & (pumps < limit)
            remedy = (
                f"A balloon bursts {'at' if name == 'burst_at' else 'by'} this pump, and `pumps` "
                "counts the one that burst it. Correct the row, or remove the column."
            )
            refuse_rows(table, impossible, name, "contradicts `pumps` and `exploded`", remedy)
        return table, notes

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        bursting, note = bursting_of(table)
        return Balloon(bursting), [note]

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        pumps, exploded = checks.numbers(table, "pumps"), checks.numbers(table, "exploded")
        counts = np.nan_to_num(pumps + 1 - exploded, nan=1).astype(int)
        row = np.arange(len(table)).repeat(counts)
        pump = np.arange(len(row)) - (counts.cumsum() - counts)[row] + 1
        return table.iloc[row].assign(
            pump=pump,
            choice=np.where(np.isnan(pumps[row]), np.nan, pump <= pumps[row]),
            burst=(pump == pumps[row]) * exploded[row],
        )

    def start(self, row: Row, rng: np.random.Generator) -> dict[str, Any]:
        return {"pump": 1}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        if self.bursting is None:
            raise ValueError("the balloons are unknown until the task is `arranged` on a table")
        chance = self.bursting.chances[self.bursting.kind[row.positions], state.pump - 1]
        pumped, missed = response.choice == 1, response.choice < 0
        burst = pumped & (rng.random(len(row)) < chance)
        again = pumped & ~burst
        return {
            "pump": np.where(again, state.pump + 1, 1),
            "again": again,
            "burst": burst,
            "pumps": np.where(missed, np.nan, state.pump - 1 + pumped),
            "exploded": np.where(missed, np.nan, burst),
        }


def _count(table: pd.DataFrame, name: str, least: int, otherwise: str) -> np.ndarray:
    values = checks.numbers(table, name)
    wrong = (values < least) | (values > MOST_PUMPS) | (values % 1 > 0)
    problem = f"is not a whole number from {least} to {MOST_PUMPS:,}"
    refuse_rows(table, wrong, name, problem, f"Correct it, or {otherwise}.")
    return values
