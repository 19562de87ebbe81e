"""Learning each stimulus's correct action, in blocks with few or many stimuli."""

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
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

_SET_SIZES = (2, 2, 3, 3, 4, 4, 5, 5, 6, 6)
_SHOWINGS = 9
_BLOCK, _STIMULUS = ("session",), ("session", "context")


def learning_curves(table: pd.DataFrame) -> pd.Series:
    """How often the action paid, by set size and by the showing of the stimulus."""
    showing = History(table, _STIMULUS).position + 1
    by = [checks.numbers(table, "set_size"), np.where(showing <= _SHOWINGS, showing, np.nan)]
    means = mean_of_people(table, checks.numbers(table, "outcome"), by)
    return means.set_axis([f"set size {size:g}, showing {n:g}" for size, n in means.index])


class WorkingMemory(Task):
    """Each stimulus is a stream, which knows the time in its block and the block's last choice."""

    name = "Learning with working memory"
    columns = ("session", "context", "set_size")
    observed = ("choice", "outcome")
    options: tuple[int, ...] = (1, 2, 3)
    outcomes = (0, 1)
    streams = _STIMULUS
    episodes = _BLOCK
    signature = MappingProxyType(
        {
            "accuracy by set size": Pattern(
                learning_curves, "Proportion correct", "Showing of the stimulus"
            )
        }
    )
    _correct: np.ndarray  # for each row, the place of the action that pays

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        blocks = []
        for participant in range(1, participants + 1):
            for session, size in enumerate(rng.permutation(_SET_SIZES), start=1):
                stimulus = rng.permutation(np.arange(size).repeat(_SHOWINGS))
                block = {
                    "participant": participant,
                    "session": session,
                    "trial": np.arange(len(stimulus)) + 1,
                    "context": stimulus + 1,
                    "set_size": size,
                    "correct_choice": rng.choice(self.options, size)[stimulus],
                }
                blocks.append(pd.DataFrame(block))
        return pd.concat(blocks, ignore_index=True)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        checks.require_columns(table, _STIMULUS, "telling blocks and stimuli apart")
        table, notes = with_wins_as_one(table)
        for name in ("choice", "correct_choice"):
            require_codes(table, name, self.options, f"the actions {list(self.options)}")
        blocks = History(table, _BLOCK)
        stimuli = table["context"].groupby(blocks.run).transform("nunique").to_numpy()
        if "set_size" not in table:
            notes.append("`set_size` was taken as the number of contexts in each session.")
            return table.assign(set_size=stimuli), notes
        size = checks.numbers(table, "set_size", filled=True)
        remedy = "Let `session` be the block, `context` the stimulus, and `set_size` their number."
        refuse_rows(table, size < stimuli, "set_size", "is below its block's stimuli", remedy)
        varies = size != blocks.first(size)
        refuse_rows(table, varies, "set_size", "varies within a session", remedy)
        return table, notes

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        history = History(table, _BLOCK)
        place = self._places(table, "choice")
        last = np.nan_to_num(history.latest(place), nan=-1)
        return table.assign(block_time=history.position + 1, last_place=last)

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        place, outcome = self._places(table, "choice"), checks.numbers(table, "outcome")
        if "correct_choice" in table or np.isnan(place).all():
            checks.require_columns(table, ["correct_choice"], "simulating this task")
            checks.require_filled(table, "correct_choice")
            correct = self._places(table, "correct_choice")
            note = "The action in `correct_choice` pays 1, and the others 0."
        else:
            correct = self._implied(table, place, outcome)
            note = (
                "The action that was rewarded for a stimulus pays 1, and the others 0. Where none "
                "was, it is the one tried least."
            )
        disagrees = ~np.isnan(place + outcome) & (outcome != (place == correct))
        problem = "is not 1 for exactly the correct action, so the others' outcomes are unknown"
        remedy = "Correct it; or, to predict or check, pass one_step_ahead=True."
        refuse_rows(table, disagrees, "outcome", problem, remedy)
        task = copy(self)
        task._correct = correct
        return task, [note]

    def start(self, row: Row, rng: np.random.Generator) -> dict[str, Any]:
        return {"last_place": -1}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> dict[str, Any]:
        place = response.choice
        return {
            "outcome": place == self._correct[row.positions],
            "last_place": np.where(place < 0, state.last_place, place),
        }

    def _places(self, table: pd.DataFrame, name: str) -> np.ndarray:
        places = pd.Index(self.options, dtype=float).get_indexer(checks.numbers(table, name))
        return np.where(places < 0, np.nan, places)

    def _implied(self, table: pd.DataFrame, place: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        history = History(table, _STIMULUS)
        votes = [history.total((place == x) * (2 * outcome - 1)) for x in range(len(self.options))]
        return np.argmax(votes, axis=0)
