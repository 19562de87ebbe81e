"""The ultimatum game: accepting a share of a pot, or leaving both players with nothing."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.reading import names
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_amounts, require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, banded, mean_of_people

_POT, _BLOCK, _SD = 20, 30, 1.5
_MEANS = np.array([(4, 8), (12, 8), (8, 4), (8, 12)])  # of offers, by group and block


def _shares(table: pd.DataFrame) -> np.ndarray:
    return checks.numbers(table, "offer") / checks.numbers(table, "pot")


def _accepting(table: pd.DataFrame) -> pd.Series:
    return mean_of_people(table, checks.numbers(table, "choice"), [banded(_shares(table))])


def _accepting_by_history(table: pd.DataFrame) -> pd.Series:
    """The same offer is refused more often by someone who is used to better ones."""
    history, share = History(table, Ultimatum.streams), _shares(table)
    so_far = pd.Series(history.before(history.so_far(share) / (history.position + 1)))
    better = np.sign(so_far - so_far.groupby(banded(share)).transform("median"))
    labels = better.map({-1: "after worse offers", 1: "after better offers"})
    return mean_of_people(table, checks.numbers(table, "choice"), [labels, banded(share)])


class Ultimatum(Task):
    """`choice` is 1 for accepting the `offer`, which is the participant's part of the `pot`."""

    name = "Ultimatum game"
    columns = ("offer", "pot")
    options = (0, 1)
    signature = MappingProxyType(
        {
            "accepting by share offered": Pattern(
                _accepting, "Proportion accepted", "Share offered"
            ),
            "accepting by earlier offers and share": Pattern(
                _accepting_by_history, "Proportion accepted", "Share offered"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """The usual offer changes halfway: up for some participants, and down for others."""
        table = plain_trials(participants, 2 * _BLOCK)
        mean = _MEANS[table["participant"] % len(_MEANS), (table["trial"] - 1) // _BLOCK]
        return table.assign(offer=rng.normal(mean, _SD).round().clip(0, _POT), pot=_POT)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        is_theirs = names.find("accept", table) and "pot" not in table
        table, notes = with_our_names(table, {"choice": "accept"})
        if is_theirs:
            table = table.assign(pot=_POT)
            notes.append(f"The pot is {_POT}, as hBayesDM assumes. A `pot` column gives another.")
        checks.require_columns(table, self.columns, "the ultimatum game")
        require_codes(table, "choice", (0, 1), "1 for accepting and 0 for rejecting")
        offer, pot = require_amounts(table, "offer"), checks.numbers(table, "pot", filled=True)
        remedy = "Give `pot` as the amount to be split, in the units of `offer`."
        refuse_rows(table, pot <= 0, "pot", "is not positive", remedy)
        refuse_rows(table, offer > pot, "offer", "is more than the pot", remedy)
        return table, notes
