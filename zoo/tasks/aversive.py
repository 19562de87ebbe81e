"""Aversive learning: one of two options brings its stated loss, and which is likelier changes."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import DataError
from zoo.reading import names
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_amounts, require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, banded, mean_of_people, typical

_STABLE, _VOLATILE, _PERIOD = 90, 90, 20  # trials
_NEARLY_ALL = 0.95


def _avoiding(table: pd.DataFrame) -> pd.Series:
    """How often the option that was punished on the last trial is passed over."""
    history = History(table, Aversive.streams)
    choice, punished = (checks.numbers(table, name) for name in ("choice", "punished"))
    labels = pd.Series(history.before(np.abs(choice - punished)))
    labels = labels.map({0: "after a loss", 1: "after none"})
    return mean_of_people(table, np.abs(choice - history.before(punished)), [labels])


def _choices_by_loss(table: pd.DataFrame) -> pd.Series:
    gap = checks.numbers(table, "loss_2") - checks.numbers(table, "loss_1")
    return mean_of_people(table, checks.numbers(table, "choice") - 1, [banded(gap)])


class Aversive(Task):
    """`punished` is the option that would have brought its loss, whichever was taken."""

    name = "Aversive learning"
    columns = ("loss_1", "loss_2", "punished")
    options = (1, 2)
    signature = MappingProxyType(
        {
            "avoiding the option last punished": Pattern(_avoiding, "Proportion avoiding"),
            "choices of option 2 by its extra loss": Pattern(
                _choices_by_loss, "Proportion choosing option 2", "Option 2's loss less option 1's"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """One option is punished on 75% of a stable block. Then 80% changes sides repeatedly."""
        table = plain_trials(participants, _STABLE + _VOLATILE)
        later = table["trial"].to_numpy() - 1 - _STABLE
        chance = np.where(later < 0, 0.75, np.where(later // _PERIOD % 2, 0.8, 0.2))
        return table.assign(
            phase=pd.Categorical.from_codes((later >= 0).astype(int), ["stable", "volatile"]),
            loss_1=rng.integers(1, 100, len(table)),
            loss_2=rng.integers(1, 100, len(table)),
            punished=np.where(rng.random(len(table)) < chance, 1, 2),
        )

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        is_theirs = names.find("bluePunish", table) and "punished" not in table
        table, notes = with_our_names(table, {"loss_1": "bluePunish", "loss_2": "orangePunish"})
        choice = require_codes(table, "choice", (1, 2), "1 and 2 for the two options")
        if is_theirs:
            punished, note = _punished(table, choice)
            table, notes = table.assign(punished=punished), [*notes, note]
        require_codes(table, "punished", (1, 2), "the option that would have brought its loss")
        for name in ("loss_1", "loss_2"):
            require_amounts(table, name)
        return table, notes

    def stakes(self, table: pd.DataFrame) -> float:
        return typical(
            table, (checks.numbers(table, "loss_1") + checks.numbers(table, "loss_2")) / 2
        )


def _punished(table: pd.DataFrame, choice: np.ndarray) -> tuple[np.ndarray, str]:
    """hBayesDM's two models read `outcome` differently. A schedule that people share tells."""
    checks.require_columns(table, ["choice", "outcome"], "hBayesDM's layout")
    outcome = require_codes(table, "outcome", (0, 1), "1 for a punishment and 0 for none")
    readings = {
        "option 1": 2 - outcome,
        "the option taken": np.where(outcome == 1, choice, 3 - choice + 0 * outcome),
    }
    position = History(table, Aversive.streams).position
    shared = [
        subject
        for subject, punished in readings.items()
        if (pd.Series(punished).groupby(position).nunique() <= 1).mean() >= _NEARLY_ALL
    ]
    if len(shared) != 1:
        raise DataError(
            "Column 'outcome' may say that option 1 was punished, or that the option taken was. "
            "Add a column `punished`, with the option that would have brought its loss: 1 or 2."
        )
    note = f"An `outcome` of 1 means that {shared[0]} was punished, as the shared schedule shows."
    return readings[shared[0]], note
