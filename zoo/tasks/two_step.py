"""The two-step task: a choice leads by chance to one of two states, whose own choice pays."""

from copy import copy
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import DataError, refuse_rows
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_chances, require_codes, with_our_names, with_wins_as_one
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

_TRIALS = 200
_COMMON = 0.7
_DRIFT, _LEAST, _MOST = 0.025, 0.25, 0.75  # of the chances of a win
_CHANCES = [f"probability_{number}" for number in range(1, 5)]
_PLAIN = 4  # standard errors
_AFTER = np.array(["common win", "rare win", "common loss", "rare loss"])


def stay(table: pd.DataFrame) -> pd.Series:
    """How often the first choice is repeated, by the transition and the outcome before it."""
    history = History(table, TwoStep.streams)
    choice, state, outcome = (checks.numbers(table, x) for x in ("choice", "state_2", "outcome"))
    rare = (choice == state) != (checks.numbers(table, "transition_probability") > 0.5)
    event = history.before(np.where(np.isnan(outcome), np.nan, rare + 2 * (outcome < 0.5)))
    stayed = np.where(np.isnan(outcome), np.nan, choice == history.before(choice))
    means = mean_of_people(table, stayed, [event])
    return means.set_axis(_AFTER[means.index.to_numpy(int)])


class TwoStep(Task):
    """A row's first decision has `reached` 0, and its second the state that was reached."""

    name = "Two-step"
    observed = ("choice", "state_2", "choice_2", "outcome")
    follows = ("common", "rt_2", "level2_choice")
    options = (1, 2)
    outcomes = (0, 1)
    streams = ("session",)
    signature = MappingProxyType(
        {"staying by last trial": Pattern(stay, "Proportion of repeats", "Last trial")}
    )
    _chances: np.ndarray | None = None  # (rows, 4); None where they drift anew

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        table = plain_trials(participants, _TRIALS)
        walks = [rng.uniform(_LEAST, _MOST, (participants, 4))]
        while len(walks) < _TRIALS:
            walks.append(_drifted(walks[-1], rng))
        table[_CHANCES] = np.stack(walks, axis=1).reshape(-1, 4)
        return table.assign(left_option=rng.integers(1, 3, len(table)))

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, {"choice": "level1_choice", "outcome": "reward"})
        if "level2_choice" in table and "choice_2" not in table:
            taken = require_codes(table, "level2_choice", range(1, 5), "1 to 4") - 1
            table = table.assign(state_2=taken // 2 + 1, choice_2=taken % 2 + 1)
            notes.append("'level2_choice' 1 and 2 are state 1's options, and 3 and 4 state 2's.")
        table, recoded = with_wins_as_one(table)
        notes += recoded + _check_stages(table)
        require_codes(table, "left_option", (1, 2), "the option that was on the left, 1 or 2")
        if "transition_probability" not in table:
            chance, said = _transitions(table)
            return table.assign(transition_probability=chance), notes + said
        require_chances(table, "transition_probability")
        return table, notes

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        choice, state, choice_2 = (checks.numbers(table, name) for name in self.observed[:3])
        complete = ~np.isnan(choice + choice_2)
        # 1 where option 2 is on the right, -1 where it is on the left, and 0 where that is unknown.
        table = table.assign(layout=np.nan_to_num(3 - 2 * checks.numbers(table, "left_option")))
        first = table.assign(
            choice=np.where(complete, choice, np.nan), reached=0.0, outcome_shown=0
        )
        return pd.concat([first, table.assign(choice=choice_2, reached=state)[complete]])

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        outcome = checks.numbers(table, "outcome")
        if ((outcome > 0) & (outcome < 1)).any():
            raise DataError(
                "Column 'outcome' is graded, so what the other options would have paid is unknown. "
                "To predict or check, pass one_step_ahead=True."
            )
        if not table.columns.isin(_CHANCES).any():
            return self, [
                "The table has no `probability_1` to `probability_4`, so the chances of a win "
                f"drift anew for each agent, from {_LEAST} to {_MOST} by steps with an SD of "
                f"{_DRIFT}. Add those columns to simulate the task as it was run."
            ]
        task = copy(self)
        task._chances = _recorded_chances(table)
        return task, ["Wins are drawn from the table's `probability_1` to `probability_4`."]

    def start(self, row: Row, rng: np.random.Generator) -> dict[str, Any]:
        if self._chances is not None:
            return {"reached": 0}
        return {"reached": 0, "chances": rng.uniform(_LEAST, _MOST, (len(row), 4))}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> dict[str, Any]:
        place, luck = response.choice, rng.random(len(row))
        first, second = (state.reached == 0) & (place >= 0), state.reached > 0
        reached = np.where(luck < row.transition_probability, 1 + place, 2 - place)
        chances = state.chances if self._chances is None else self._chances[row.positions]
        option = np.where(second, 2 * (state.reached - 1) + place, 0)
        played = {
            "state_2": np.where(first, reached, np.nan),
            "choice_2": np.where(second, place + 1, np.nan),
            "outcome": np.where(second, luck < chances[np.arange(len(row)), option], np.nan),
            "reached": np.where(first, reached, 0),
            "again": first,
        }
        if self._chances is None:
            played["chances"] = np.where(first[:, None], chances, _drifted(chances, rng))
        return played


def _drifted(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One step of a random walk, reflected at its bounds."""
    moved = chances + rng.normal(0, _DRIFT, chances.shape)
    return 2 * np.clip(moved, _LEAST, _MOST) - moved


def _check_stages(table: pd.DataFrame) -> list[str]:
    """Refuse a stage that cannot have happened. Gives a note on the unfinished trials."""
    made = {
        "choice": require_codes(table, "choice", (1, 2), "1 and 2 for the first stage's options"),
        "state_2": require_codes(table, "state_2", (1, 2), "1 and 2 for the second stage's states"),
        "choice_2": require_codes(table, "choice_2", (1, 2), "1 and 2 within each state"),
    }
    if not set(made) <= set(table):
        return []  # A design; or else the missing column is named later.
    first, state, second = (~np.isnan(each) for each in made.values())
    remedy = "Give the state that the first choice led to, or empty `choice_2`."
    refuse_rows(table, second & ~state, "state_2", "is empty before a second choice", remedy)
    if unfinished := (first != second).sum():
        return [f"{unfinished:,} trials with only one of their two choices count as missed."]
    return []


def _transitions(table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """The chance that choice 1 leads to state 1. The usual one, unless the data plainly differ."""
    choice, state = (checks.numbers(table, name) for name in ("choice", "state_2"))
    matched = 1 - 2 * np.abs(choice - state)  # 1 where they have the same number, else -1
    known = ~np.isnan(matched)
    if not known.any():
        return np.full(len(table), _COMMON), []
    history = History(table, TwoStep.streams)
    lead = history.total(matched) / np.sqrt(np.maximum(history.total(known), 1))
    # A run too short to tell goes with the others.
    crossed = np.where(np.abs(lead) > 2, lead < 0, np.nansum(matched) < -2 * np.sqrt(known.sum()))
    share = (np.where(crossed, -matched, matched)[known] > 0).mean()
    common, notes = _COMMON, []
    if abs(share - _COMMON) > _PLAIN * np.sqrt(_COMMON * (1 - _COMMON) / known.sum()):
        common = round(20 * share) / 20
        notes.append(f"Common transitions were taken to have the chance {common:g}, as observed.")
    if crossed.any():
        people = table["participant"][crossed].nunique()
        notes.append(f"For {people:,} participants, choice 1 usually led to state 2.")
    return np.where(crossed, 1 - common, common), notes


def _recorded_chances(table: pd.DataFrame) -> np.ndarray:
    checks.require_columns(table, _CHANCES, "simulating the second stage")
    chances = np.column_stack([require_chances(table, name) for name in _CHANCES])
    option = 2 * checks.numbers(table, "state_2") + checks.numbers(table, "choice_2") - 3
    won = checks.numbers(table, "outcome")
    rows = np.flatnonzero(~np.isnan(option + won))
    chance = chances[rows, option[rows].astype(int)]
    # Under another option's chances, wins are no commoner where the chance is high.
    surprise = ((chance - 0.5) * (won[rows] - chance)).sum()
    error = np.sqrt(((chance - 0.5) ** 2 * chance * (1 - chance)).sum())
    if abs(surprise) > _PLAIN * (error + 0.2):
        raise DataError(
            "Columns 'probability_1' to 'probability_4' disagree with how often the options paid. "
            "They are state 1's two options, and then state 2's. Correct them, or remove them."
        )
    return chances
