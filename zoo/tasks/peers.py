"""Peer influence: a safe or a risky gamble, chosen alone or after seeing what others chose."""

from itertools import product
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

_PEERS = ("none", "safe", "mixed", "risky")  # in the order of hBayesDM's codes
_AMOUNTS = {
    "safe_high": "safe_Hpayoff",
    "safe_low": "safe_Lpayoff",
    "risky_high": "risky_Hpayoff",
    "risky_low": "risky_Lpayoff",
}
_MENUS = ((20, 16, 38, 1), (26, 24, 50, 2), (30, 22, 56, 4), (33, 27, 60, 2))
_CHANCES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def _risky_by_peers(table: pd.DataFrame) -> pd.Series:
    peers = pd.Categorical(table["peers"], _PEERS)
    return mean_of_people(table, checks.numbers(table, "choice"), [peers])


def _risky_by_probability(table: pd.DataFrame) -> pd.Series:
    chance = banded(checks.numbers(table, "probability"))
    return mean_of_people(table, checks.numbers(table, "choice"), [chance])


class Peers(Task):
    """`choice` is 1 for the risky gamble. Either pays its high amount with `probability`."""

    name = "Peer influence"
    columns = (*_AMOUNTS, "probability", "peers")
    options = (0, 1)
    signature = MappingProxyType(
        {
            "risky choices by peers' choices": Pattern(
                _risky_by_peers, "Proportion risky", "Peers' choices"
            ),
            "risky choices by probability": Pattern(
                _risky_by_probability, "Proportion risky", "Chance of the higher amount"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        offers = [(*menu, *rest) for menu, *rest in product(_MENUS, _CHANCES, _PEERS)]
        return shuffled(offers, self.columns, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        is_theirs = names.find("p_gamble", table) and "condition" in table and "peers" not in table
        table, notes = with_our_names(table, _AMOUNTS | {"probability": "p_gamble"})
        if is_theirs:
            meaning = f"0 to 3 for peers who chose {', '.join(_PEERS)}"
            codes = pd.Series(require_codes(table, "condition", range(4), meaning), table.index)
            table = table.assign(peers=codes.map(dict(enumerate(_PEERS))))
            notes.append(f"`condition` is {meaning}.")
        checks.require_columns(table, self.columns, "a task of peer influence")
        require_codes(table, "choice", (0, 1), "1 for the risky gamble and 0 for the safe one")
        unknown = ~table["peers"].isin(_PEERS)
        remedy = f"Use one of {names.listing(_PEERS)}."
        refuse_rows(table, unknown, "peers", "does not say what the others chose", remedy)
        require_chances(table, "probability", filled=False)
        safe_high, safe_low, high, low = (require_amounts(table, name) for name in _AMOUNTS)
        safer = np.abs(high - low) < np.abs(safe_high - safe_low)
        remedy = "The risky gamble is the one whose amounts lie further apart."
        refuse_rows(table, safer, "risky_high", "belongs to the safer gamble", remedy)
        return table, notes

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        peers = table["peers"].to_numpy(object)
        return table.assign(
            peers_safe=1.0 * (peers == "safe"), peers_risky=1.0 * (peers == "risky")
        )

    def stakes(self, table: pd.DataFrame) -> float:
        return typical(table, checks.numbers(table, "safe_high"))
