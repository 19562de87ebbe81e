"""Card sorting: a card goes on one of four piles, by a rule that changes without warning."""

from copy import copy
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_codes, with_wins_as_one
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

DIMENSIONS = ("colour", "form", "number")  # in the order in which each is the rule
# The pile that each card of the standard deck matches, by dimension, as hBayesDM lists them.
_DECK = (
    "2141234123414324131342341341212143234324143213432342124213124312",
    "1314231434213214241423212134234243214243124123413212413431342313",
    "1421414342132134234123234234214134142314134232132413241321324321",
)
_TRIALS, _RUN = 128, 10


def _cards(position: np.ndarray) -> dict[str, np.ndarray]:
    piles = np.array([list(each) for each in _DECK], int)
    return dict(zip(DIMENSIONS, piles[:, position % piles.shape[1]], strict=True))


def _matches(table: pd.DataFrame) -> np.ndarray:
    """Shaped (dimensions, trials): whether the pile taken matches the card. NaN for a miss."""
    choice = checks.numbers(table, "choice")
    return np.array([checks.numbers(table, name) == choice for name in DIMENSIONS]) + 0 * choice


def _keeping(table: pd.DataFrame) -> pd.Series:
    """After a sort that matched one dimension alone, how often the next matches it too."""
    history, matches = History(table, Sorting.streams), _matches(table)
    kept = sum(now * history.before(now) for now in matches)
    outcome = np.where(matches.sum(0) == 1, checks.numbers(table, "outcome"), np.nan)
    labels = pd.Series(history.before(outcome)).map({1: "after right", 0: "after wrong"})
    return mean_of_people(table, kept, [labels])


def _errors(table: pd.DataFrame) -> pd.Series:
    matched = _matches(table).sum(0)
    kinds = {"all": 1 - checks.numbers(table, "outcome"), "no match": 1 - np.sign(matched)}
    return pd.concat(mean_of_people(table, x, [[name] * len(x)]) for name, x in kinds.items())


def _needed(table: pd.DataFrame) -> np.ndarray:
    if "reversal_after" not in table:
        return np.full(len(table), _RUN)
    return checks.numbers(table, "reversal_after", filled=True)


def _advanced(rule: Any, run: Any, right: Any, needed: Any) -> tuple[Any, Any]:
    """The rule in force, and the run of right sorts under it, after one more sort."""
    run = (run + 1) * right
    done = run >= needed
    return (rule + done) % len(DIMENSIONS), run * ~done


class Sorting(Task):
    """`colour`, `form` and `number` are the piles that the card matches in each."""

    name = "Card sorting"
    columns = DIMENSIONS
    observed = ("choice", "outcome")
    options = (1, 2, 3, 4)
    outcomes = (0, 1)
    streams = ("session",)
    signature = MappingProxyType(
        {
            "keeping to a dimension": Pattern(_keeping, "Proportion of repeats"),
            "errors": Pattern(_errors, "Proportion of sorts"),
        }
    )
    _needed: np.ndarray  # for each row, the run that changes the rule

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        table = plain_trials(participants, _TRIALS)
        return table.assign(**_cards(table["trial"].to_numpy() - 1))

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_wins_as_one(table)
        outcome = require_codes(table, "outcome", (0, 1), "1 for a right sort and 0 for a wrong")
        if not table.columns.isin(DIMENSIONS).any():
            table = table.assign(**_cards(History(table, self.streams).position))
            notes.append("The cards were taken to be the standard deck's, in its order.")
        checks.require_columns(table, DIMENSIONS, "card sorting")
        for name in ("choice", *DIMENSIONS):
            require_codes(table, name, self.options, "the piles 1 to 4")
        for name in DIMENSIONS:
            checks.require_filled(table, name)
        matched = _matches(table).sum(0)
        impossible = np.where(outcome == 1, matched == 0, matched + outcome == len(DIMENSIONS))
        remedy = "Give the pile that each card matches in columns `colour`, `form` and `number`."
        refuse_rows(table, impossible, "outcome", "fits no rule for this card and pile", remedy)
        return table, notes

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        task = copy(self)
        task._needed = _needed(table)
        history, matches = History(table, self.streams), _matches(table)
        expected, rule, run = np.empty(len(table)), 0, 0
        for row in history.order:
            rule, run = (rule, run) if history.position[row] else (0, 0)
            expected[row] = matches[rule, row]
            if not np.isnan(expected[row]):
                rule, run = _advanced(rule, run, expected[row], task._needed[row])
        schedule = f"{', '.join(DIMENSIONS)} in turn, each until {_RUN} right sorts in a row"
        refuse_rows(
            table,
            np.abs(checks.numbers(table, "outcome") - expected) == 1,
            "outcome",
            f"does not follow the usual rules: {schedule}",
            "Give another run's length in a column `reversal_after`; or, to predict or check, pass "
            "one_step_ahead=True.",
        )
        return task, [f"Each agent meets the rules {schedule}, or as `reversal_after` says."]

    def start(self, row: Row, rng: np.random.Generator) -> dict[str, Any]:
        return {"rule": 0, "right_run": 0}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> dict[str, Any]:
        right = response.choice + 1 == np.choose(state.rule, [row[name] for name in DIMENSIONS])
        rule, run = _advanced(state.rule, state.right_run, right, self._needed[row.positions])
        run = np.where(response.choice < 0, state.right_run, run)
        return {"outcome": right, "rule": rule, "right_run": run}
