"""Parameters, statistics and columns as a reader would name them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import xarray as xr

from zoo.cards import registry
from zoo.checks.scoring import OPPOSITES
from zoo.parameters.parameter import Parameter
from zoo.results.rebuilt import uncompiled_problem
from zoo.spec.card import Card

# By meaning, for parameters whose names are not plain words. A name alone could mean anything.
LABELS = {
    "Curvature of utility; above 1 seeks risk": "Utility curvature",
    "Distance between the evidence under signal and under noise": "Sensitivity, d'",
    "Effect of context value on log non-decision time": "Context on non-decision time",
    "Full width of a uniform non-decision time about `ndt`": "Non-decision time, range",
    "Full width of a uniform start about `bias`, as a share of the threshold": (
        "Starting point, range"
    ),
    "How far an easy choice lowers the threshold": "Conflict on threshold",
    "How far the cue's value adds to the go": "Pavlovian bias",
    "How fast the norm adapts": "Learning rate",
    "Learning rate": "Learning rate",
    "Learning rate for gains": "Learning rate, gains",
    "Learning rate for hits": "Learning rate, hits",
    "Learning rate for losses": "Learning rate, losses",
    "Learning rate for misses of the target": "Learning rate, misses",
    "Learning rate for negative ones": "Learning rate, negative errors",
    "Learning rate for news against the choice made": "Learning rate, disconfirming",
    "Learning rate for news that favours the choice made": "Learning rate, confirming",
    "Learning rate for positive prediction errors": "Learning rate, positive errors",
    "Learning rate for the chosen deck": "Learning rate",
    "Learning rate for the chosen option": "Learning rate, chosen",
    "Learning rate for the context value": "Learning rate, context",
    "Learning rate for the hit probability": "Learning rate, probability",
    "Learning rate for the option taken": "Learning rate",
    "Learning rate for the payoff of a hit": "Learning rate, payoff",
    "Learning rate for the unchosen option": "Learning rate, unchosen",
    "Non-decision time": "Non-decision time",
    "Rate of reinforcement learning": "Learning rate",
    "Share of the threshold lost each second of the decision": "Collapse of the threshold",
    "Share of trials not attempted": "Omission rate",
    "Shift after a right sort": "Attention shift, right sorts",
    "Shift after a wrong sort": "Attention shift, wrong sorts",
    "Start, as a share of the threshold": "Starting point",
    "The odds of the second stage's learning rate over the first's": (
        "Second-stage learning, odds ratio"
    ),
    "Weight of planning": "Model-based weight",
}
_ABBREVIATIONS = {"rt": "RT", "sd": "SD"}
_STATISTICS = {
    "accuracy": "Proportion correct",
    "risky": "Proportion risky",
    "upper": "Proportion of upper responses",
    "rt": "RT (s)",
    "misses": "Missed trials (count)",
}
_SHORT_MEANING = 32  # letters
_CODE_NAME = re.compile(r"[a-z][a-z0-9]+(_[a-z0-9]+)*")


def readable(name: object) -> str:
    """`hand_angle` becomes "Hand angle". What is not such a name, as `pH` is not, stays."""
    if not _CODE_NAME.fullmatch(str(name)):
        return str(name)
    return sentence(" ".join(_ABBREVIATIONS.get(word, word) for word in str(name).split("_")))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def statistic(name: str) -> str:
    """One of a check's."""
    if name.startswith("chose "):
        return f"Proportion choosing {name.removeprefix('chose ')}"
    return _STATISTICS.get(name, readable(name))


def response(name: str) -> str:
    """One of a check's kinds of response."""
    judged = any(name in pair for pair in OPPOSITES.values())
    return f"{name} responses" if judged else f"choice {name}"


def name_and_term(label: str) -> tuple[str, str]:
    """`alpha[visit[first]]` gives "alpha" and "visit first"."""
    name, _, term = label.removesuffix("]").partition("[")
    return name, re.sub(r"\[([^][]*)\]", r" \1", term)


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


@dataclass(frozen=True)
class Words:
    """For one model's parameters. A name that it lacks is only made readable."""

    parameters: Mapping[str, Parameter]

    @classmethod
    def of(cls, fit: xr.DataTree) -> Words:
        try:
            problem = uncompiled_problem(fit)
        except ValueError:  # an ANOVA, or a card that is not registered
            return cls({})
        return cls({each.name: each for each in (*problem.setup.card.parameters, *problem.free)})

    def name(self, label: str) -> str:
        """Of a parameter, or of one of its terms, as in `alpha[group]`."""
        name, term = name_and_term(label)
        meaning = self.parameters[name].meaning if name in self.parameters else ""
        is_ours = any((name, meaning) == (each.name, each.meaning) for each in built_in())
        plain = meaning if 0 < len(meaning) <= _SHORT_MEANING and not is_ours else readable(name)
        words = LABELS.get(meaning, plain)
        return f"{words}: {term}" if term else words

    def unit(self, name: str) -> str:
        return self.parameters[name].unit if name in self.parameters else ""

    def natural(self, name: str) -> str:
        return with_unit(self.name(name), self.unit(name))

    def is_logged(self, name: str) -> bool:
        return name in self.parameters and self.parameters[name].link == "log"


def usual_unit(name: str) -> str:
    """The unit of the built-in parameters of this name, if they agree on it."""
    units = {each.unit for each in built_in() if each.name == name}
    return units.pop() if len(units) == 1 else ""


@cache
def built_in() -> list[Parameter]:
    cards = map(registry.card, registry.models().index)
    ours = [each for each in cards if isinstance(each, Card) and registry.is_built_in(each)]
    return [each for card in ours for each in card.parameters]
