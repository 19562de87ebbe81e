"""Cambridge gambling: guessing which colour of box hides a token, and then betting on it."""

from copy import copy
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_amounts, require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people, typical

BETS = np.array([5.0, 25, 50, 75, 95])  # percent of the points held
BOXES = 10
_BLOCKS, _POINTS = 8, 100
_THEIRS = {
    "red_boxes": "n_red_boxes",
    "ascending": "gamble_type",
    "points": "trial_initial_points",
    "choice": "red_chosen",
    "bet": "percentage_staked",
}
_BY_SIDE = {"red_boxes": "n_left_colour_boxes", "choice": "left_colour_chosen"}


def _majority(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """How many boxes the commoner colour has, and whether it was chosen."""
    red, choice = (checks.numbers(table, name) for name in ("red_boxes", "choice"))
    taken = np.select([2 * red > BOXES, 2 * red < BOXES], [choice, 1 - choice], np.nan)
    return np.maximum(red, BOXES - red), taken


def _likelier_colour(table: pd.DataFrame) -> pd.Series:
    boxes, taken = _majority(table)
    return mean_of_people(table, taken, [boxes]).dropna()


def _bets(table: pd.DataFrame) -> pd.Series:
    """The mean bet on the likelier colour."""
    boxes, taken = _majority(table)
    order = np.where(checks.numbers(table, "ascending") == 1, "ascending", "descending")
    bet = np.where(taken == 1, checks.numbers(table, "bet"), np.nan)
    return mean_of_people(table, bet, [order, boxes]).dropna()


class Cambridge(Task):
    """`choice` is 1 for red, and `bet` is a percentage of the `points` held."""

    name = "Cambridge gambling"
    columns = ("red_boxes", "ascending", "points")
    options = (0, 1)
    streams = ("session",)
    signature = MappingProxyType(
        {
            "likelier colour by its boxes": Pattern(
                _likelier_colour, "Proportion choosing it", "Boxes of the likelier colour"
            ),
            "bet by order and boxes": Pattern(
                _bets, "Bet (% of points)", "Boxes of the likelier colour"
            ),
        }
    )
    _opening: np.ndarray  # for each row, the points that its session began with
    _ends_block: np.ndarray

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """Each block has every ratio once. Half of the participants begin with rising bets."""
        ratios = np.arange(1, BOXES)
        table = plain_trials(participants, _BLOCKS * len(ratios))
        block = (table["trial"] - 1) // len(ratios)
        return table.assign(
            block=block + 1,
            red_boxes=rng.permuted(np.tile(ratios, (participants * _BLOCKS, 1)), axis=1).ravel(),
            ascending=(2 * block // _BLOCKS + table["participant"]) % 2,
            points=_POINTS,
        )

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, _THEIRS)
        table, more = with_our_names(table, _BY_SIDE)
        checks.require_columns(table, self.columns, "Cambridge gambling")
        require_codes(table, "choice", (0, 1), "1 for red and 0 for blue")
        require_codes(table, "bet", BETS.tolist(), "the percentage staked: 5, 25, 50, 75 or 95")
        require_codes(table, "ascending", (0, 1), "1 where the bets rose and 0 where they fell")
        require_codes(table, "red_boxes", range(1, BOXES), f"the red boxes' number, of {BOXES}")
        remedy = "Give the points that were held before the bet."
        refuse_rows(table, require_amounts(table, "points") == 0, "points", "is 0", remedy)
        if practice := (checks.numbers(table, "assessment_stage") == 0).sum():
            more.append(f"The {practice:,} trials with an `assessment_stage` of 0 are fitted too.")
        return table, notes + more

    def stakes(self, table: pd.DataFrame) -> float:
        return typical(table, History(table, self.streams).first(checks.numbers(table, "points")))

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        history, points = History(table, self.streams), checks.numbers(table, "points")
        task, block = copy(self), checks.numbers(table, "block")
        task._opening = history.first(points)
        task._ends_block = np.abs(history.after(block) - block) > 0
        if table["choice"].notna().any():
            task._ends_block |= history.after(points) == task._opening
        return task, [
            "Each agent wins and loses its own points, and keeps at least 1. They start again with "
            "each `block`, and wherever the participant's were back at their first value."
        ]

    def start(self, row: Row, rng: np.random.Generator) -> dict[str, Any]:
        return {"points": self._opening[row.positions]}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> dict[str, Any]:
        was_red = rng.random(len(row)) * BOXES < row.red_boxes
        staked = np.round(state.points * np.nan_to_num(response.bet) / 100)
        held = np.maximum(state.points + np.where(was_red == response.choice, staked, -staked), 1)
        ends, opening = self._ends_block[row.positions], self._opening[row.positions]
        return {"points": np.where(ends, opening, held)}
