"""What each trial of some behaviour counts as: correct or risky, slow or fast, or missed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.checks.answers import Answers, played_accuracy
from zoo.problem.problem import Problem
from zoo.simulation.behaviour import Behaviour
from zoo.table.decisions import Decisions
from zoo.table.factors import as_text
from zoo.table.streams import option_columns

OPPOSITES = {"accuracy": ("correct", "wrong"), "risky": ("risky", "safe")}


@dataclass(frozen=True)
class Scoring:
    """Values are shaped (replications, rows), with NaN for the trials that do not count."""

    problem: Problem
    answers: Answers
    correct: str | None  # the user's column
    known: frozenset[str]  # the columns that are both observed and simulated
    played: bool  # whether the task said what was correct for each agent
    history: Behaviour | None = None  # the observed trials, where predictions follow those

    def by_trial(self, behaviour: Behaviour) -> Iterator[tuple[str, np.ndarray]]:
        """What is averaged, by the statistic's name."""
        shares = self._judged(behaviour)
        if not shares and "choice" in self.known:
            places = self._places(behaviour)
            if len(places) == 2:  # The first only mirrors the second.
                del places[next(iter(places))]
            prefix = "" if self._has_named_places else "chose "
            shares = {prefix + name: values for name, values in places.items()}
        yield from shares.items()
        yield from self.measured(behaviour).items()

    def responses(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        """For each kind of response, 1 where it was made and 0 where another was."""
        kinds: dict[str, np.ndarray] = {}
        for name, values in self._judged(behaviour).items():
            kinds |= dict(zip(OPPOSITES[name], (values, 1 - values), strict=True))
        if not kinds and "choice" in self.known:
            return self._places(behaviour)
        return kinds

    def missed(self, behaviour: Behaviour) -> np.ndarray:
        return self._counts & (behaviour["choice"] < 0)

    @property
    def _rows(self) -> Decisions:
        return self.problem.setup.decisions.firsts

    @property
    def _counts(self) -> np.ndarray:
        """Forced trials do not."""
        return self._rows.menu.is_free | ("choice" not in self.known)

    @property
    def _has_named_places(self) -> bool:
        return bool(self.problem.response.place_names) and self._rows.menu.names in ([], [0, 1])

    def _took(self, behaviour: Behaviour, target: Any) -> np.ndarray:
        choice = behaviour["choice"]
        return np.where(self._counts & (choice >= 0) & (target >= 0), choice == target, np.nan)

    def _judged(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        if self.played:
            shared = {name: behaviour[name] for name in self.known}
            accuracy = played_accuracy(self.problem.setup, shared, self.correct)
            return (
                {} if accuracy is None else {"accuracy": np.where(self._counts, accuracy, np.nan)}
            )
        targets = {"accuracy": self.answers.correct, "risky": self.answers.risky}
        return {name: self._took(behaviour, x) for name, x in targets.items() if (x >= 0).any()}

    def _places(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        names = list(map(as_text, self._rows.menu.names)) or option_columns(self._rows.table)
        if self._has_named_places:
            names = list(self.problem.response.place_names)
        return {name: self._took(behaviour, slot) for slot, name in enumerate(names)}

    def measured(self, behaviour: Behaviour) -> dict[str, np.ndarray]:
        """The response's numbers or, where the table holds none of them, the task's."""
        names = [name for name in self.problem.response.observed if name in self.known]
        names = names or list(self.problem.setup.card.observed)
        return {x: np.where(self._counts, behaviour[x], np.nan) for x in names if x != "choice"}
