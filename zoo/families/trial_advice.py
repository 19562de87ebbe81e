"""What to try when a model of trials misses its data in no known way."""

import json
from collections.abc import Iterator, Sequence

from zoo.cards.registry import trial_cards
from zoo.checks.remedies import resting, untried
from zoo.problem.problem import Problem
from zoo.reading.notes import in_words
from zoo.results.rebuilt import evaluated
from zoo.spec.card import Card
from zoo.table.factors import is_factor

_MOST_RIVALS = 5


def on_factor(problem: Problem, factor: str, statistic: str) -> str:
    """A formula that lets a parameter follow this column."""
    response, formulas = problem.setup.card.response, problem.options["formulas"]
    # The response's own parameters set its times, and the rule's what is chosen.
    own = [each.name for each in response.parameters] if statistic == "rt" else None
    names = [x.name for x in problem.free if x.name not in response.nuisance and x.default is None]
    names = [name for name in names if own is None or name in own]
    terms, _ = evaluated(problem, names)
    names = [name for name, each in zip(names, terms, strict=True) if factor not in each.data]
    if not names:
        return ""
    term = factor if factor.isidentifier() else f"`{factor}`"
    term = term if is_factor(problem.setup.table[factor]) else f"C({term})"
    added = {names[0]: f"{formulas.get(names[0], '1')} + {term}"}
    call = json.dumps(formulas | added, ensure_ascii=False)
    return f"Try letting {in_words(names, 'or')} depend on {factor}, as in formulas={call}."


def in_general(problem: Problem, notes: Sequence[str]) -> str:
    """The fit's `notes` say which parameters were fixed because the data cannot inform them."""
    return f"You could try {in_words(list(_changes(problem, notes)), 'or', separator='; ')}."


def _changes(problem: Problem, notes: Sequence[str]) -> Iterator[str]:
    unasked = {note.partition(" is fixed at ")[0] for note in notes} | set(resting(problem))
    if held := [name for name in problem.options["fixed"] if name not in unasked]:
        yield f"estimating {in_words(held, 'or')}, which you fixed"
    if names := untried(problem, resting(problem)):
        yield f"adding {in_words(names, 'or')} to `free=`"
    rivals = _rivals(problem)
    if len(rivals) > _MOST_RIVALS:
        yield "another model of this task from zoo.models()"
    else:
        yield f"the model {in_words(rivals, 'or')}" if rivals else "another kind of model"


def _rivals(problem: Problem) -> list[str]:
    """The other models of the same task and the same behaviour."""

    def kind(card: Card) -> tuple[object, ...]:
        return card.task.name, tuple(card.response.observed), card.learns, tuple(card.factors)

    own = problem.setup.card
    return [x.name for x in trial_cards() if x.name != own.name and kind(x) == kind(own)]
