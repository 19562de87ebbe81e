"""What a rule is: the options' values on a trial, and how a trial changes what is known."""

from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from pytensor.tensor import TensorVariable as Tensor

from zoo.parameters.parameter import Parameter

type Start = float | str | None


class _Unsaid(dict[str, Start]):
    """`per_option` where the user gave none."""


class Trial:
    """One trial, as a rule or a response sees it. Outcomes are divided by the outcome scale.

    Attributes:
        offered: For each option, 1 if it is on offer, else 0.
        chosen: For each option, 1 if it was taken, else 0.
        unchosen: For each option, 1 if it was on offer but not taken, else 0.
        answered: 1 where there was a response, else 0.
        outcome: What the chosen option paid.
        outcome_unchosen: What the other option paid; 0 where that was not shown.
        shown: 1 where `outcome_unchosen` was shown, else 0.
        hit: 1 where the choice paid off, else 0.
        initial_value: The fit's starting value.
        initial_context: 0 or, where 0 lies outside the outcomes, their midpoint.
        outcome_scale: The outcomes' divisor, for amounts that the rule reads from other columns.

    Any other attribute, or `trial["name"]`, reads the numeric column of that name.
    """

    def __init__(
        self, chosen: Tensor, places: Sequence[Tensor], read: Callable[[str], Tensor]
    ) -> None:
        self._places, self._read = places, read
        self.chosen = chosen
        self.offered = sum(places[1:], places[0])
        self.unchosen = self.offered - chosen

    def __getattr__(self, name: str) -> Tensor:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._read(name)

    def __getitem__(self, name: str) -> Tensor:
        return self._read(name)

    def of_chosen(self, values: Tensor) -> Tensor:
        """The chosen option's entry of a per-option vector."""
        return (self.chosen * values).sum()

    def of_unchosen(self, values: Tensor) -> Tensor:
        """The sum of the entries of the options that were passed over."""
        return (self.unchosen * values).sum()

    def per_option(self, value: Any) -> Tensor:
        """A vector that holds this value for every option."""
        return value * np.ones(self.chosen.type.shape)

    def in_place(self, place: int) -> Tensor:
        """For each option, 1 if it is in this place, counted from 0, else 0."""
        return self._places[place]

    def by_place(self, values: Sequence[Any]) -> Tensor:
        """A per-option vector, from a value for `option_1`, one for `option_2`, and so on."""
        placed = [place * value for place, value in zip(self._places, values, strict=True)]
        return sum(placed[1:], placed[0])


@dataclass(frozen=True, eq=False)
class Rule:
    """How options get their values. With a `step` the rule learns.

    >>> def step(state, trial, p):
    ...     error = trial.outcome - trial.of_chosen(state.value)
    ...     return {"value": state.value + trial.chosen * p.alpha * error, "error": error}
    >>> rule = zoo.Rule([zoo.Parameter("alpha", "probit", zoo.Prior(-0.8, 0.8))], step)

    Attributes:
        parameters: Available by name, in natural units, as `p`.
        step: (state, trial, p) -> every entry of the state after the trial. Further scalar
            entries are reported by `zoo.latents`. It is skipped on trials that teach nothing.
        per_option: The state's vectors over options, each with its start: a number, a parameter's
            name, or None for `initial_value`. By default `{"value": None}`, if there is a step
            and a choice, and no `start`.
        shared: The state's scalars, likewise.
        values: (state, p) or (state, p, trial) -> the values that drive the response: one for
            each option, or any shape where there is no choice. By default `state.value`.
        without_outcome: The entries of the state that are updated even where no outcome was shown.
        starts_at_zero: Whether `initial_value` defaults to 0, not to the outcomes' midpoint.
        equations: LaTeX, one line each, for the model's page.
        start: (trial, p) -> further entries of the state, of any fixed shape, from a stream's
            first trial.
        without_response: The entries of the state that are updated even on missed trials.
    """

    parameters: Sequence[Parameter]
    step: Callable[[Any, Trial, Any], Mapping[str, Any]] | None = None
    per_option: Mapping[str, Start] = field(default_factory=lambda: _Unsaid(value=None))
    shared: Mapping[str, Start] = field(default_factory=dict)
    values: Callable[..., Any] = lambda state, p: state.value
    without_outcome: Sequence[str] = ()
    starts_at_zero: bool = False
    equations: Sequence[str] = ()
    start: Callable[[Trial, Any], Mapping[str, Any]] | None = None
    without_response: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_parameters(self.parameters, "rule")
        for name in ("step", "values", "start"):
            given = getattr(self, name)
            if not callable(given) and (given is not None or name == "values"):
                raise ValueError(f"The rule's `{name}` must be a function, not {given!r}.")
        for starts in (self.per_option, self.shared):
            if not isinstance(starts, Mapping) or not all(map(self._is_start, starts.values())):
                raise ValueError(
                    "The rule's `per_option` and `shared` are dicts of names and starting values: "
                    "a number, the name of one of its parameters, or None. For anything else, "
                    "give it `start`."
                )
        if self.step is None and (self.vectors(has_choice=True) or self.shared or self.start):
            raise ValueError(
                "The rule has a state but no `step` to change it. Add the step, or compute "
                "everything in `values`."
            )

    def vectors(self, *, has_choice: bool) -> Mapping[str, Start]:
        """`per_option`, less its default where that makes no sense."""
        wants_default = has_choice and self.step is not None and self.start is None
        return {} if isinstance(self.per_option, _Unsaid) and not wants_default else self.per_option

    def values_on(self, state: Any, p: Any, trial: Trial) -> Any:
        """A third argument with a default, as in `lambda state, p, k=2`, is not the trial."""
        # The user's annotations may name what they import only for a type checker.
        arguments = signature(self.values, annotation_format=Format.FORWARDREF).parameters
        further = list(arguments.values())[2:3]
        if any(each.default is each.empty or each.name == "trial" for each in further):
            return self.values(state, p, trial)
        return self.values(state, p)

    def _is_start(self, start: Any) -> bool:
        if isinstance(start, str):
            return start in [each.name for each in self.parameters]
        return start is None or isinstance(start, Real)


def start_value(start: Start, trial: Trial, p: Any) -> Any:
    if start is None:
        return trial.initial_value
    return p[start] if isinstance(start, str) else np.float64(start)


def require_parameters(parameters: Any, part: str) -> None:
    listed = isinstance(parameters, Sequence)
    if not listed or not all(isinstance(each, Parameter) for each in parameters):
        raise ValueError(
            f"The {part}'s `parameters` must be a list of zoo.Parameter(name, link, prior), "
            f"not {parameters!r}."
        )
