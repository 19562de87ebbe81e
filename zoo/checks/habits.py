"""Patterns that curves and means hide: what follows the last trial, and a favoured place."""

from collections.abc import Iterator

import numpy as np

from zoo.checks.scoring import Scoring
from zoo.simulation.behaviour import Behaviour
from zoo.spec.response import Misfit
from zoo.table import checks
from zoo.table.streams import option_columns


class Habits:
    """Each is pooled over all trials, and has a value for each replication."""

    def __init__(self, scoring: Scoring) -> None:
        self.scoring, self.card = scoring, scoring.problem.setup.card
        self.rows = rows = scoring.problem.setup.decisions.firsts
        order = np.lexsort((rows.position, rows.stream))
        follows = np.diff(rows.stream[order]) == 0
        self.last, self.now = order[:-1][follows], order[1:][follows]

    def of(self, behaviour: Behaviour) -> Iterator[tuple[Misfit, np.ndarray]]:
        history = self.scoring.history or behaviour
        if "choice" not in self.scoring.known:
            if self.card.learns and not self.card.has_choice:
                name = self.card.response.observed[0]
                change = behaviour[name][:, self.now] - history[name][:, self.last]
                yield Misfit.CHANGE, _mean(np.abs(change), ~np.isnan(change))
            return
        choice, correct = behaviour["choice"], self.scoring.answers.correct
        # Where one place is always the correct one, a taste for it is only accuracy.
        if self.rows.menu.offered.shape[1] == 2 and len(np.unique(correct[correct >= 0])) != 1:
            yield Misfit.SIDE, _mean(choice == 0, self.rows.menu.is_free & (choice >= 0))
        offers_vary = any(name in behaviour for name in option_columns(self.rows.table))
        if self.card.learns and self.card.takes_outcomes and not offers_vary:
            yield from self._staying(behaviour, history)

    def _staying(
        self, behaviour: Behaviour, history: Behaviour
    ) -> Iterator[tuple[Misfit, np.ndarray]]:
        before, now = self._option(history, self.last), self._option(behaviour, self.now)
        on_offer = (self.rows.menu.offered[self.now] == before[..., None]).any(-1)
        counts = on_offer & (before >= 0) & (now >= 0) & self.rows.menu.is_free[self.now]
        yield Misfit.STAYING, _mean(now == before, counts)
        if "outcome" in self.rows.table:
            # One step ahead, the outcomes are the recorded ones.
            recorded = checks.numbers(self.rows.table, "outcome")[None]
            surplus = self._less_its_streams_mean(history.get("outcome", recorded))[:, self.last]
            better, worse = (_mean(now == before, counts & x) for x in (surplus > 0, surplus < 0))
            yield Misfit.WIN_STAY, better - worse

    def _option(self, behaviour: Behaviour, trials: np.ndarray) -> np.ndarray:
        """The option taken, wherever it was placed; or -1."""
        slot = behaviour["choice"][:, trials].astype(int)
        return np.where(slot >= 0, self.rows.menu.offered[trials, slot], -1)

    def _less_its_streams_mean(self, outcomes: np.ndarray) -> np.ndarray:
        stream = self.rows.stream
        means = [
            np.bincount(stream, np.nan_to_num(each)) / np.bincount(stream, ~np.isnan(each)).clip(1)
            for each in outcomes
        ]
        return outcomes - np.array(means)[:, stream]


def _mean(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(counts, values, 0).sum(1) / counts.sum(1)
