"""A model is a card: a task, a rule and a response, with what to call and cite."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from zoo.learning.rule import Rule, require_parameters
from zoo.parameters.parameter import Parameter
from zoo.spec import inputs
from zoo.spec.response import Response
from zoo.spec.task import Task
from zoo.spec.trace import Traced, probe


@dataclass(frozen=True, eq=False)
class Card:
    """A model of trial-by-trial behaviour.

    >>> zoo.register(zoo.Card("gating_ddm", zoo.card("gating").rule, zoo.DIFFUSION))

    Attributes:
        rule: How options get their values; None where the response needs none.
        response: How values become behaviour, such as `zoo.SOFTMAX` or `zoo.DIFFUSION`.
        factors: Columns whose full crossing enters every free parameter, unless `factors=` or a
            formula says otherwise.
        caveat: Where the model departs from its source.
        task: The experiment; by default a bandit.
    """

    name: str
    rule: Rule | None
    response: Response
    description: str = ""
    citation: str = ""
    factors: Sequence[str] = ()
    caveat: str = ""
    task: Task = field(default_factory=Task)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise ValueError("A card begins with its name: zoo.Card('mine', rule, response).")
        if self.rule is not None:
            _require_part("rule", self.rule, Rule, "zoo.Rule(parameters, step), or None")
        _require_part("response", self.response, Response, "zoo.SOFTMAX, or zoo.Timed(race)")
        _require_part("task", self.task, Task, "zoo.Task(), or one of its subclasses")
        require_parameters(self.response.parameters, "response")
        for method in ("quantities", "logp", "draw"):
            if getattr(type(self.response), method) is getattr(Response, method):
                raise ValueError(f"The response lacks `{method}`. Write it; see zoo.Response.")
        _require_names("response", "observed", self.response.observed, fewest=1)
        for attribute in ("columns", "observed", "streams"):
            _require_names("task", attribute, getattr(self.task, attribute), fewest=0)

    def __repr__(self) -> str:
        names = ", ".join(each.name for each in self.parameters)
        return f"<Card {self.name!r}: {self.description or 'no description'}. Parameters: {names}>"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """The rule's parameters, then the response's."""
        own = [each for each in self.response.parameters if each.name not in self.displaced]
        return (*(self.rule.parameters if self.rule else ()), *own)

    @property
    def displaced(self) -> dict[str, float | None]:
        """The defaults of the response's optional parameters whose names the rule has taken."""
        taken = {each.name for each in self.rule.parameters} if self.rule else set()
        optional = [each for each in self.response.parameters if each.optional]
        return {x.name: x.default for x in optional if x.name in taken or x.width_of in taken}

    @property
    def equations(self) -> tuple[str, ...]:
        """LaTeX, one line each."""
        return (*(self.rule.equations if self.rule else ()), *self.response.equations)

    @property
    def has_choice(self) -> bool:
        return "choice" in self.response.observed

    @property
    def learns(self) -> bool:
        return self.rule is not None and self.rule.step is not None

    @property
    def is_sequential(self) -> bool:
        """Whether a trial depends on those before it."""
        return self.learns or self.task.plays

    @property
    def sketch(self) -> Traced:
        """Its graph before any table is known, which shows what it reads."""
        return probe(self)

    @property
    def takes_outcomes(self) -> bool:
        return not inputs.OF_OUTCOMES.isdisjoint(self.sketch.columns)

    @property
    def observed(self) -> tuple[str, ...]:
        """The columns of behaviour that a table must have."""
        if self.task.observed:
            return tuple(self.task.observed)
        return (*self.response.observed, *(["outcome"] if self.takes_outcomes else []))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a table must have."""
        names = ["participant", *self.observed, *self.task.columns, *self.factors]
        if not self.task.prepares:  # Otherwise the task may derive them.
            names += inputs.own_columns(self.sketch.columns)
        return tuple(dict.fromkeys(names))


def _require_part(part: str, given: object, kind: type, example: str) -> None:
    if isinstance(given, type) and issubclass(given, kind):
        raise ValueError(f"The card's {part} is a class. Pass an instance: {given.__name__}().")
    if not isinstance(given, kind):
        raise ValueError(
            f"The card's {part} must be a zoo.{kind.__name__}, not {type(given).__name__}. "
            f"Pass, for example, {example}."
        )


def _require_names(part: str, attribute: str, names: object, fewest: int) -> None:
    listed = isinstance(names, tuple | list) and len(names) >= fewest
    if not listed or not all(isinstance(name, str) for name in names):  # type: ignore[attr-defined]
        raise ValueError(
            f"The {part}'s `{attribute}` must be a list of column names, such as ['choice'], "
            f"not {names!r}."
        )
