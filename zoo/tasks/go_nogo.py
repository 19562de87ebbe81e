"""Go/no-go learning: a cue promises a win or threatens a loss, and calls for acting or not."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

_SHOWINGS, _USUALLY, _DEADLINE = 45, 0.8, 1.5
_CLEAR = 2.5  # standard errors
_KINDS = [f"{act} to {aim}" for aim in ("win", "avoid") for act in ("go", "no-go", "either")]


def _kind_numbers(table: pd.DataFrame) -> np.ndarray:
    numbers = pd.Index(_KINDS).get_indexer(table["cue_kind"])
    return np.where(numbers < 0, np.nan, numbers)


def _by_kind(table: pd.DataFrame, values: np.ndarray) -> pd.Series:
    means = mean_of_people(table, values, [_kind_numbers(table)]).dropna()
    return means.set_axis([_KINDS[int(number)] for number in means.index])


def accuracy(table: pd.DataFrame) -> pd.Series:
    """For each kind of cue that has a better action, how often it was taken."""
    go, act = checks.numbers(table, "choice"), _kind_numbers(table) % 3
    return _by_kind(table, np.select([act == 0, act == 1], [go, 1 - go], np.nan))


def going(table: pd.DataFrame) -> pd.Series:
    """The share of go responses to each kind of cue."""
    return _by_kind(table, checks.numbers(table, "choice"))


class GoNoGo(Task):
    """A bandit for each cue. Slot 1 is the no-go, and slot 2 the go."""

    name = "Go/no-go"
    columns = ("context",)
    options = (0, 1)
    signature = MappingProxyType(
        {
            "accuracy by cue": Pattern(accuracy, "Proportion correct", "Cue"),
            "go by cue": Pattern(going, "Proportion of go responses", "Cue"),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        table = plain_trials(participants, 4 * _SHOWINGS)
        order = np.tile(np.arange(4).repeat(_SHOWINGS), (participants, 1))
        cue = rng.permuted(order, axis=1).ravel()
        avoid, go_pays = cue // 2, np.where(cue % 2, 1 - _USUALLY, _USUALLY)
        table["context"] = np.array(["go_win", "nogo_win", "go_avoid", "nogo_avoid"])[cue]
        for slot, chance in ((1, 1 - go_pays), (2, go_pays)):
            table[f"probability_{slot}"] = chance.round(2)
            table[f"payoff_{slot}"], table[f"baseline_{slot}"] = 1 - avoid, -avoid
        return table.assign(deadline=_DEADLINE)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, {"choice": "keyPressed", "context": "cue"})
        go = require_codes(table, "choice", (0, 1), "1 for a go and 0 for a no-go")
        if "context" not in table:
            return table, notes
        if {"payoff_1", "payoff_2"} <= set(table):
            return table.assign(cue_kind=_named(_planned_kinds(table))), notes
        return table.assign(cue_kind=_named(_observed_kinds(table, go))), notes

    def payoffs(self, table: pd.DataFrame) -> tuple[pd.DataFrame, str] | None:
        columns = _schedule(table, checks.numbers(table, "choice"), _kind_numbers(table))
        if not columns:
            return None
        return pd.DataFrame(columns, table.index), (
            "Each action pays as often as it did for the same cue and kind of cue, over all "
            "participants, taking that as constant over trials."
        )


def _kinds(lead: np.ndarray, least: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Places in `_KINDS`, from the go's advantage and the range of the cue's outcomes."""
    act = np.select([lead > 0, lead < 0, lead == 0], [0, 1, 2], np.nan)
    aim = np.select([(least >= 0) & (most > 0), (least < 0) & (most <= 0)], [0, 3], np.nan)
    return act + aim


def _named(kinds: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(np.nan_to_num(kinds, nan=-1).astype(int), _KINDS)


def _planned_kinds(table: pd.DataFrame) -> np.ndarray:
    means, paid = [], []
    for slot in (1, 2):
        chance = np.nan_to_num(checks.numbers(table, f"probability_{slot}"), nan=1)
        payoff = checks.numbers(table, f"payoff_{slot}")
        baseline = np.nan_to_num(checks.numbers(table, f"baseline_{slot}"))
        means.append(baseline + chance * (payoff - baseline))
        paid += [payoff, baseline]
    return _kinds(np.round(means[1] - means[0], 9), np.min(paid, 0), np.max(paid, 0))


def _observed_kinds(table: pd.DataFrame, go: np.ndarray) -> np.ndarray:
    """Each participant's own, since cues are often counterbalanced. NaN where it is unclear."""
    history = History(table, GoNoGo.streams)
    outcome, side = _shown(table, go), 2 * go - 1
    by_run = pd.Series(outcome).groupby(history.run)
    least, most = (by_run.transform(end).to_numpy() for end in ("min", "max"))
    right = checks.flags(table, "accuracy")
    if not np.isnan(right).all():
        votes = side * (2 * right - 1)
        lead = history.total(votes)
        steady = np.abs(lead) == history.total(np.abs(votes))
        return _kinds(np.where(steady, lead, np.nan), least, most)

    good = np.where(least < 0, outcome >= 0, outcome > 0)
    votes = np.where(np.isnan(outcome), np.nan, side * (2 * good - 1))
    lead = history.total(votes)
    clear = np.abs(lead) > _CLEAR * np.sqrt(history.total(np.abs(votes)))
    kinds = pd.Series(_kinds(np.where(clear, lead, np.nan), least, most))
    # A cue that plainly meant one thing to most people, and nothing else to any, meant it to all.
    by_cue = kinds.groupby(table["context"].to_numpy())
    usual = by_cue.transform("count") > 0.75 * by_cue.transform("size")
    agreed = usual & (by_cue.transform("nunique") == 1)
    return kinds.fillna(by_cue.transform("max").where(agreed)).to_numpy()


def _shown(table: pd.DataFrame, go: np.ndarray) -> np.ndarray:
    hidden = np.isnan(go) | (checks.flags(table, "outcome_shown") == 0)
    return np.where(hidden, np.nan, checks.numbers(table, "outcome"))


def _schedule(table: pd.DataFrame, go: np.ndarray, kinds: np.ndarray) -> dict[str, np.ndarray]:
    """Empty, unless every cue is of a known kind, has two outcomes, and met both actions."""
    if np.isnan(kinds).any():
        return {}
    cues = [table[name].to_numpy() for name in ("experiment", "context") if name in table]
    keys, outcome = [*cues, kinds], pd.Series(_shown(table, go))
    by_cue = outcome.groupby(keys)
    if (by_cue.nunique() != 2).any():
        return {}
    worst, best = by_cue.transform("min"), by_cue.transform("max")
    good = (outcome - worst) / (best - worst)
    columns: dict[str, np.ndarray] = {}
    for slot in (1, 2):
        counts = (go == slot - 1) | (kinds % 3 == 2)
        chance = good.where(counts).groupby(keys).transform("mean")
        if chance.isna().any():
            return {}
        gamble = {"probability": chance, "payoff": best, "baseline": worst}
        columns |= {f"{name}_{slot}": each.to_numpy() for name, each in gamble.items()}
    return columns
