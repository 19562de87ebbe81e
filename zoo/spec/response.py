"""What a response is: from values to a distribution over behaviour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable as Tensor

from zoo.errors import refuse_rows
from zoo.learning.rule import Trial
from zoo.parameters.parameter import Parameter
from zoo.spec.named import Parameters, Quantities, Row, State
from zoo.spec.options import Options
from zoo.table import checks
from zoo.table.decisions import Decisions
from zoo.table.suspects import refuse_false_options


class Offer(NamedTuple):
    """What the agent knows before responding.

    Attributes:
        values: The rule's values, one for each place on offer.
        available: For each place, whether it holds an option on this trial.
        state: The rule's state.
        trial: The trial's columns.
        correct: For each place, 1 if `correct=` names its option, else 0. None without `correct=`.
    """

    values: Tensor
    available: Tensor
    state: State
    trial: Trial
    correct: Tensor | None = None


class Misfit(Enum):
    """What `zoo.check` looks for: the first three in a timed model, and the rest in any."""

    EXCESS_MISSES = auto()
    SLOW_ERRORS = auto()
    FAST_ERRORS = auto()
    STAYING = auto()
    WIN_STAY = auto()
    SIDE = auto()
    CHANGE = auto()


@dataclass(frozen=True)
class Observations:
    """A table's behaviour, as one response scores it. Arrays have an entry for each decision."""

    response: Response  # as it applies to this table
    columns: dict[str, np.ndarray]  # what `logp` and `draw` read, with no empty cell
    answered: np.ndarray
    scored: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)  # to record, with defaults filled in
    idle: dict[str, str] = field(default_factory=dict)  # parameters held at 0, and why
    notes: Sequence[str] = ()
    statements: Sequence[str] = ()  # for the methods


class Response:
    """How values become behaviour. A subclass writes `quantities`, `logp` and `draw`.

    Attributes:
        parameters: Available by name, in natural units, as `p`.
        observed: The columns that it explains, such as `("choice", "rt")` or `("hand_angle",)`.
            `choice` is always the place of the option taken, from 0.
        equations: LaTeX, one line each, for the model's page.
    """

    parameters: Sequence[Parameter] = ()
    observed: Sequence[str] = ("choice",)
    equations: Sequence[str] = ()

    # The rest is for responses that, as `Timed` does, read a table in their own way.
    settings: Sequence[str] = ()  # the columns that `observe` adds to the observed ones
    options: Sequence[str] = ()  # those of `zoo.fit` that it takes
    nuisance: Sequence[str] = ()  # parameters that describe lapses, not the decision
    place_names: Sequence[str] = ()  # what to call the choices 0 and 1
    can_miss: bool = False  # whether `draw` decides which trials are missed
    remedies: Mapping[Misfit, Sequence[str]] = {}  # the parameters to free, the likeliest first

    def quantities(self, offer: Offer, p: Parameters) -> Mapping[str, Any]:
        """What the distribution depends on: scalars, or vectors with an entry for each place."""
        raise NotImplementedError

    def logp(self, quantities: Quantities, trial: Trial) -> Tensor:
        """The log density of the trial's observed columns, such as `trial.hand_angle`."""
        raise NotImplementedError

    def draw(
        self, quantities: Quantities, trial: Row, rng: np.random.Generator
    ) -> Mapping[str, np.ndarray]:
        """Each observed column, for many agents at once. Quantities are arrays, a row an agent."""
        raise NotImplementedError

    def latents(self, quantities: Quantities) -> Mapping[str, Tensor]:
        """What `zoo.latents` reports."""
        return {name: x for name, x in vars(quantities).items() if name not in self.nuisance}

    @property
    def measure(self) -> str:
        """What is scored, in words. Scores are on one scale only if this is the same."""
        return " and ".join("choices" if name == "choice" else name for name in self.observed)

    def on_choices(self) -> Response:
        """The response that scores the choice alone."""
        if tuple(self.observed) != ("choice",):
            raise ValueError(f"A model of {self.measure} gives no probability of a choice alone.")
        return self

    def by_choice(self) -> Response:
        """The response for parameters that depend on the value of the option chosen."""
        raise ValueError(
            "value_chosen is not known until the response, so this response's parameters cannot "
            "read it. Read value_max, value_sum or value_gap, which are."
        )

    def observe(self, decisions: Decisions, options: Options, *, alone: bool) -> Observations:
        """Read the behaviour. `alone` says that each participant is fitted by themselves."""
        table, place = decisions.table, decisions.menu.response
        values = {name: checks.numbers(table, name) for name in self.observed if name != "choice"}
        present = {name: ~np.isnan(each) for name, each in values.items()}
        scored = np.ones(len(table), bool)
        if "choice" in self.observed:
            present["choice"], scored = place >= 0, decisions.menu.is_free
        answered = np.any(list(present.values()), axis=0)
        for name, filled in present.items():
            remedy = f"Give all of {', '.join(self.observed)}, or none for a missed trial."
            refuse_rows(table, answered & ~filled, name, "is empty", remedy)
        columns = {name: checks.filled(each) for name, each in values.items()}
        notes = []
        if missed := len(np.unique(decisions.row[scored & ~answered])):
            notes.append(f"{missed:,} missed trials of {len(decisions.first):,} were not scored.")
        return Observations(
            self, columns | {"choice": place}, answered, scored & answered, {}, {}, notes, notes
        )

    def question(self, decisions: Decisions, options: Options) -> list[str]:
        """Refuse a user's table that is probably not what they meant. Gives what to warn of."""
        if "choice" in self.observed:
            refuse_false_options(decisions)
        return []
