"""Risk and ambiguity: a lottery whose chance may be partly hidden, against a steady reference."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.reading import names
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_amounts, require_chances, require_codes, with_our_names
from zoo.tasks.designs import shuffled
from zoo.tasks.summaries import Pattern, banded, mean_of_people, typical

_AMOUNTS = (5, 7, 9.5, 13, 18, 25, 34, 48, 65)
_LOTTERIES = ((0.13, 0), (0.25, 0), (0.38, 0), (0.5, 0.25), (0.5, 0.5), (0.5, 0.75))
_THEIRS = {
    "probability": "prob",
    "ambiguity": "ambig",
    "amount": "reward_var",
    "reference_amount": "reward_fix",
}


def _taken_under_risk(table: pd.DataFrame) -> pd.Series:
    chance = checks.numbers(table, "probability")
    chance[checks.numbers(table, "ambiguity") > 0] = np.nan
    return mean_of_people(table, checks.numbers(table, "choice"), [banded(chance)])


def _taken_under_ambiguity(table: pd.DataFrame) -> pd.Series:
    hidden = checks.numbers(table, "ambiguity")
    hidden[hidden == 0] = np.nan
    return mean_of_people(table, checks.numbers(table, "choice"), [banded(hidden)])


class Ambiguity(Task):
    """`choice` is 1 for the lottery, whose chance lies within `probability` ± `ambiguity` / 2."""

    name = "Risk and ambiguity"
    columns = (*_THEIRS, "reference_probability")
    options = (0, 1)
    signature = MappingProxyType(
        {
            "risky lotteries taken by probability": Pattern(
                _taken_under_risk, "Proportion of lotteries taken", "Chance of winning"
            ),
            "ambiguous lotteries taken by ambiguity": Pattern(
                _taken_under_ambiguity, "Proportion of lotteries taken", "Ambiguity"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        offers = [(*lottery, amount, 5, 0.5) for lottery in _LOTTERIES for amount in _AMOUNTS]
        return shuffled(2 * offers, self.columns, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        is_theirs = names.find("reward_fix", table) and "reference_probability" not in table
        table, notes = with_our_names(table, _THEIRS)
        if is_theirs:
            table = table.assign(reference_probability=0.5)
            notes.append("The reference pays half of the time, as hBayesDM assumes.")
        checks.require_columns(table, self.columns, "a task of risk and ambiguity")
        require_codes(table, "choice", (0, 1), "1 for the lottery and 0 for the reference")
        for name in ("amount", "reference_amount"):
            require_amounts(table, name)
        chance, hidden, _ = (
            require_chances(table, name, filled=False)
            for name in ("probability", "ambiguity", "reference_probability")
        )
        remedy = "Give `probability` as the middle of the range that is hidden, usually 0.5."
        beyond = hidden / 2 > np.minimum(chance, 1 - chance) + 1e-9
        refuse_rows(table, beyond, "ambiguity", "reaches a chance outside 0 to 1", remedy)
        return table, notes

    def stakes(self, table: pd.DataFrame) -> float:
        return typical(table, checks.numbers(table, "reference_amount"))
