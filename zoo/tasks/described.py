"""Described gambles: two options, each with two amounts whose chances are stated."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_chances, require_codes, with_our_names
from zoo.tasks.designs import shuffled
from zoo.tasks.summaries import Pattern, banded, mean_of_people, typical

_THEIRS = {
    f"{ours}_{option}": f"opt{option}{theirs}"
    for option in (1, 2)
    for ours, theirs in (("payoff", "hval"), ("probability", "hprob"), ("baseline", "lval"))
}
_CHANCES = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
_GAMBLES = ((40, 0), (100, 0), (0, -40), (0, -100), (60, -30))
_PREMIUMS = (-0.2, -0.07, 0.07, 0.2)  # of the sure amount, as shares of the gamble's range


def _gambles(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The better amount, its chance and the worse amount, each shaped (options, trials)."""
    payoff, chance, baseline = (
        np.array([checks.numbers(table, f"{name}_{option}") for option in (1, 2)])
        for name in ("payoff", "probability", "baseline")
    )
    chance = np.where(payoff >= baseline, chance, 1 - chance)
    return np.maximum(payoff, baseline), chance, np.minimum(payoff, baseline)


def _riskier_taken(table: pd.DataFrame) -> pd.Series:
    """By whether it can win or lose, and by the chance of its better amount."""
    better, chance, worse = _gambles(table)
    variance = chance * (1 - chance) * (better - worse) ** 2
    riskier = variance.argmax(0), np.arange(len(table))
    kind = np.select([worse[riskier] >= 0, better[riskier] <= 0], ["gains", "losses"], "mixed")
    choice = checks.numbers(table, "choice")
    unknown = np.isnan(choice) | np.isclose(*variance)
    taken = np.where(unknown, np.nan, choice == riskier[0] + 1)
    return mean_of_people(table, taken, [kind, banded(chance[riskier].round(9))]).dropna()


class Described(Task):
    """Option k pays `payoff_k` with `probability_k`, and otherwise `baseline_k`."""

    name = "Described gambles"
    columns = tuple(_THEIRS)
    options = (1, 2)
    signature = MappingProxyType(
        {
            "riskier gambles taken by chance": Pattern(
                _riskier_taken, "Proportion riskier", "Chance of its better amount"
            )
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """Each gamble meets four sure amounts around its expected value, within its range."""
        offers = []
        for high, low in _GAMBLES:
            for chance in _CHANCES:
                shares = chance + np.array(_PREMIUMS) * 2 * np.sqrt(chance * (1 - chance))
                sure = np.round(low + np.clip(shares, 0.01, 0.99) * (high - low), 1)
                offers += [(amount, 1, 0, high, chance, low) for amount in sure]
        return shuffled(offers, self.columns, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, _THEIRS)
        checks.require_columns(table, self.columns, "a task of described gambles")
        require_codes(table, "choice", (1, 2), "1 and 2 for the two gambles")
        for option in (1, 2):
            require_chances(table, f"probability_{option}", filled=False)
        return table, notes

    def stakes(self, table: pd.DataFrame) -> float:
        better, _, worse = _gambles(table)
        return typical(table, np.abs([*better, *worse]).max(0))
