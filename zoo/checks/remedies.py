"""What a fit's model could still be given, as the options of `zoo.fit` that do it."""

import json
from collections.abc import Iterable

from zoo.cards.registry import trial_card
from zoo.cards.variants import ADDITIONS
from zoo.problem.problem import Problem


def untried(problem: Problem, names: Iterable[str]) -> list[str]:
    """Those of these parameters that the model has or can take, and did not estimate."""
    card, free = problem.setup.card, {each.name for each in problem.free}

    def can_take(name: str) -> bool:
        if any(each.name == name for each in card.parameters):
            return True
        if name not in ADDITIONS:
            return False
        try:
            ADDITIONS[name](card)
        except ValueError:
            return False
        return True

    return [name for name in names if name not in free and can_take(name)]


def freeing(problem: Problem, name: str) -> str:
    """The `free=` that adds this parameter to those that the fit had asked for."""
    own = {each.name for each in trial_card(problem.setup.card.name).parameters}
    asked = {*resting(problem), *(set(ADDITIONS) - own)}
    return f"free={json.dumps([*(x.name for x in problem.free if x.name in asked), name])}"


def resting(problem: Problem) -> list[str]:
    """The parameters that have a default, unless somebody frees them."""
    return [each.name for each in problem.setup.card.parameters if each.default is not None]
