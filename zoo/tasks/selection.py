"""Probabilistic selection: pairs are learned with feedback, and then recombined without it."""

from itertools import permutations
from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import DataError, refuse_rows
from zoo.reading import names
from zoo.spec.task import Task
from zoo.table import checks
from zoo.table.factors import levels_of
from zoo.table.streams import people_of
from zoo.tasks.designs import plain_trials
from zoo.tasks.summaries import Pattern, mean_of_people

_CHANCES = {"A": 0.8, "B": 0.2, "C": 0.7, "D": 0.3, "E": 0.6, "F": 0.4}
_SHOWINGS, _TEST_SHOWINGS = 30, 2  # of each pair, on each side
_PLACES = ["option_1", "option_2"]
_PLAIN_LEAD = 4  # standard errors
_ORDER = (
    "Label the options so that, sorted, they pair up from the easiest pair to the hardest, each "
    "with its better option first: A to F, or 1 to 6."
)


def accuracy(table: pd.DataFrame) -> pd.Series:
    labels, trials = _ranked(table)
    learning = trials[~trials["test"]]
    shares = mean_of_people(learning, learning["first"], [learning["low"]])
    return shares.rename(lambda low: f"{labels[low]} against {labels[low + 1]}")


def transfer(table: pd.DataFrame) -> pd.Series:
    """In the test's new pairs, how often the best option is chosen and the worst avoided."""
    labels, trials = _ranked(table)
    new = trials[trials["test"] & (trials["low"] < 2) & (trials["high"] >= 2)]
    right = new["first"].where(new["low"] == 0, 1 - new["first"])
    shares = mean_of_people(new, right, [new["low"]])
    return shares.rename({0: f"choose {labels[0]}", 1: f"avoid {labels[1]}"})


class Selection(Task):
    """Test trials have an `outcome_shown` of 0."""

    name = "Probabilistic selection"
    signature = MappingProxyType(
        {
            "accuracy in learning": Pattern(accuracy, "Proportion correct", "Pair"),
            "accuracy in the test": Pattern(transfer, "Proportion correct"),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        test = list(permutations(_CHANCES, 2))
        learning = [pair for pair in test if "".join(sorted(pair)) in ("AB", "CD", "EF")]
        phases = learning * _SHOWINGS, test * _TEST_SHOWINGS
        pairs = np.vstack([rng.permutation(each) for _ in range(participants) for each in phases])
        table = plain_trials(participants, len(pairs) // participants)
        table[_PLACES] = pairs
        table["outcome_shown"] = (table["trial"] <= len(phases[0])).astype(int)
        for slot, name in enumerate(_PLACES, start=1):
            table[f"payoff_{slot}"] = 1.0
            table[f"probability_{slot}"] = table[name].map(_CHANCES)
        return table

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = _from_types(table)
        checks.require_columns(table, ["participant", *_PLACES], "the selection task")
        if "option_3" in table:
            raise DataError("Column 'option_3' does not apply: the selection task offers pairs.")
        for name in _PLACES:
            checks.require_filled(table, name)
        _, trials = _ranked(table.assign(choice=table.get("choice", np.nan)))
        unpaired = (trials["low"] % 2 == 1) | (trials["high"] != trials["low"] + 1)
        remedy = f"On test trials, set `outcome_shown` to 0. {_ORDER}"
        strange = (unpaired & ~trials["test"]).to_numpy()
        refuse_rows(table, strange, "option_2", "is not option_1's partner in learning", remedy)
        _require_order(table, trials)
        return table, notes


def _from_types(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """In hBayesDM's table, `type` 34 offers 3 and 4, a `choice` of 1 takes the 3, and `reward`."""
    notes = []
    if "outcome" not in table and (reward := names.find("reward", table)):
        table = table.assign(outcome=table[reward])
        notes.append(f"{reward!r} is the outcome.")
    if names.option_columns(table) or not (kind := names.find("type", table)):
        return table, notes
    checks.require_columns(table, ["choice"], "the selection task")
    first, second = np.divmod(checks.numbers(table, kind, filled=True).astype(int), 10)
    took_first = checks.flags(table, "choice")
    choice = np.where(np.isnan(took_first), np.nan, np.where(took_first == 1, first, second))
    if "context" in table and table["context"].equals(table[kind]):
        table = table.drop(columns="context")
    note = f"The digits of {kind!r} are option_2 and option_1, which are learned in one stream."
    return table.assign(option_1=second, option_2=first, choice=choice), [*notes, note]


def _ranked(table: pd.DataFrame) -> tuple[list, pd.DataFrame]:
    """The sorted labels, and each trial's by rank. `first` says whether the `low` one was taken."""
    shown = table[_PLACES].to_numpy(object)
    labels = levels_of(pd.Series(pd.unique(shown.ravel()), dtype=object))
    ranks = pd.Index(labels, dtype=object).get_indexer(shown.ravel()).reshape(shown.shape)
    taken = pd.Index(labels, dtype=object).get_indexer(table["choice"].astype(object))
    trials = {
        "participant": people_of(table).owner,
        "low": ranks.min(1),
        "high": ranks.max(1),
        "taken": taken,
        "first": np.where(taken < 0, np.nan, taken == ranks.min(1)),
        "test": checks.flags(table, "outcome_shown") == 0,
    }
    return labels, pd.DataFrame(trials)


def _require_order(table: pd.DataFrame, trials: pd.DataFrame) -> None:
    outcome = pd.Series(checks.numbers(table, "outcome"))[~trials["test"] & (trials["taken"] >= 0)]
    paid = outcome.groupby(trials["taken"]).agg(["mean", "sem"])
    order = [*range(0, trials["high"].max(), 2), *range(trials["high"].max(), 0, -2)]
    paid = paid.reindex(order).dropna()
    error = np.hypot(paid["sem"], paid["sem"].shift())
    if (paid["mean"].diff() > _PLAIN_LEAD * error).any():
        raise DataError(
            f"Column 'option_1' has labels whose order is not that of what they pay. {_ORDER}"
        )
