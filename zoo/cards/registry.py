"""The one registry of models."""

from difflib import get_close_matches

import pandas as pd

from zoo.cards import (
    adaptation,
    ambiguity,
    aversive,
    balloon,
    cambridge,
    delta,
    described,
    detection,
    discounting,
    gambles,
    go_nogo,
    iowa,
    mood,
    peers,
    races,
    reaching,
    restless,
    reversal,
    sorting,
    two_step,
    ultimatum,
    valence,
    variants,
    working_memory,
)
from zoo.cards.cell_means import ANOVA, AnovaCard
from zoo.spec.card import Card
from zoo.spec.task import Task
from zoo.spec.vetting import vet

_BUILT_IN: tuple[Card | AnovaCard, ...] = (
    *valence.CARDS,
    ANOVA,
    *reaching.CARDS,
    *delta.CARDS,
    *iowa.CARDS,
    *reversal.CARDS,
    *restless.CARDS,
    *races.CARDS,
    *discounting.CARDS,
    *gambles.CARDS,
    *balloon.CARDS,
    *two_step.CARDS,
    *go_nogo.CARDS,
    *working_memory.CARDS,
    *adaptation.CARDS,
    *mood.CARDS,
    *ambiguity.CARDS,
    *described.CARDS,
    *peers.CARDS,
    *detection.CARDS,
    *aversive.CARDS,
    *ultimatum.CARDS,
    *sorting.CARDS,
    *cambridge.CARDS,
)
_CARDS = {each.name: each for each in _BUILT_IN}


def card(name: str) -> Card | AnovaCard:
    """A registered model's card, with its parameters, priors, equations and citation.

    >>> zoo.card("rlddm").parameters

    A name such as `"td@reversal"` gives a bandit's model on another task.
    """
    if name not in _CARDS and "@" in str(name):
        model, _, task = name.rpartition("@")
        return variants.on_task(trial_card(model), task)
    if name not in _CARDS:
        close = get_close_matches(str(name), _CARDS, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise ValueError(
            f"No model is called {name!r}. {hint}The models are {', '.join(_CARDS)}. A model of "
            "your own needs zoo.register in each new process."
        )
    return _CARDS[name]


def trial_cards() -> list[Card]:
    """Unlike `models`, this traces none of them."""
    return [each for each in _CARDS.values() if isinstance(each, Card)]


def is_built_in(card: Card) -> bool:
    return card in _BUILT_IN


def trial_card(model: str | Card) -> Card:
    """The card of this name; or this card, once it is registered."""
    found = register(model) if isinstance(model, Card) else card(model)
    if not isinstance(found, Card):
        raise ValueError(f"This needs a model of single trials, and {model!r} models cell means.")
    return found


def models() -> pd.DataFrame:
    """A table of the registered models, indexed by name and grouped by task."""
    rows = {
        name: {
            "description": each.description,
            "task": _task_of(each),
            "parameters": ", ".join(
                parameter.name for parameter in each.parameters if not parameter.optional
            ),
            "columns": ", ".join(each.columns),
        }
        for name, each in _CARDS.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    return table.iloc[pd.factorize(table["task"])[0].argsort(kind="stable")]


def _task_of(card: Card | AnovaCard) -> str:
    if not isinstance(card, Card):
        return "Any"
    # The default task is a bandit only for a model that outcomes teach.
    is_unpaid = card.task.name == Task.name and not card.takes_outcomes
    return "Decisions without learning" if is_unpaid and not card.learns else card.task.name


def register(card: Card) -> Card:
    """Add a model of your own, or replace one that you added. Mistakes in it are raised here.

    >>> zoo.register(zoo.Card("mine", rule, zoo.SOFTMAX))
    >>> zoo.fit("mine", data)
    """
    if not isinstance(card, Card):
        raise TypeError(f"Expected a zoo.Card, not {type(card).__name__}.")
    if is_built_in(card) or _CARDS.get(card.name) is card or variants.recipe_of(card):
        return card
    if card.name in [each.name for each in _BUILT_IN]:
        raise ValueError(f"{card.name!r} is a built-in model. Give yours another name.")
    vet(card)
    _CARDS[card.name] = card
    return card
