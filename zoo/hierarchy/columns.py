"""From terms to labelled columns of numbers.

A part is a variable or a call that `formulae` has evaluated: a factor, or numbers.
"""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from formulae.contrasts import pick_contrasts
from formulae.utils import get_interaction_matrix

from zoo.hierarchy.syntax import Term


@dataclass(frozen=True)
class Column:
    term: str
    contrast: str  # which levels it compares, in words
    values: np.ndarray


class Block(NamedTuple):
    """A product of coded parts. With no parts, it is the intercept."""

    parts: list[Any]
    values: np.ndarray  # (trials, columns)
    term: Term = ()


def is_categorical(part: Any) -> bool:
    return part.kind == "categoric"


def lower_terms_first(terms: list[Term]) -> list[Term]:
    """In the order given, but with no term before one that it contains."""
    by_degree = sorted(terms, key=len)
    contained = [lower for term in terms for lower in by_degree if set(lower) <= set(term)]
    return list(dict.fromkeys(contained))


def blocks_of(terms: list[Term], parts: Mapping[str, Any], rows: int) -> list[Block]:
    """Code each factor so that a term adds just what the terms before it leave out."""
    # Only terms that multiply the same covariates can overlap.
    families: dict[frozenset[str], dict[Term, list[str]]] = {}
    for term in lower_terms_first(terms):
        factors = [name for name in term if is_categorical(parts[name])]
        families.setdefault(frozenset(term).difference(factors), {})[term] = factors
    codings: dict[Term, list[dict[str, bool]]] = {}
    for family in families.values():
        codings |= pick_contrasts(family)

    blocks = []
    for term in terms:
        for every_level in codings[term]:
            names = [x for x in term if x in every_level or not is_categorical(parts[x])]
            coded = [copy(parts[name]) for name in names]
            for part in coded:
                part.set_data(every_level.get(part.name, False))
                if not part.value.size:
                    raise ValueError(f"{part.name} has a single level here, so it has no effect.")
            values = reduce(get_interaction_matrix, [x.value for x in coded], np.ones((rows, 1)))
            blocks.append(Block(coded, values, term))
    return blocks


def labelled(blocks: list[Block]) -> list[Column]:
    if not blocks:
        raise ValueError("it has no population term. To hold a parameter still, use `fixed=`.")
    columns: list[Column] = []
    references: dict[str, Any] = {}
    for parts, values, _ in blocks:
        factors = [part for part in parts if is_categorical(part)]
        references |= {part.name: _reference(part) for part in factors}
        if values.shape[1] == 1:
            labels = [":".join(part.name for part in parts) or "Intercept"]
        else:
            labels = [":".join(each) for each in product(*(part.labels for part in parts))]
        contrasts = [", ".join(each) for each in product(*map(_contrasts, factors))]
        if len(contrasts) != len(labels):
            contrasts = [""] * len(labels)
        if held := _held(parts, blocks):
            contrasts = [f"{each}, at {held}".removeprefix(", ") for each in contrasts]
        columns += map(Column, labels, contrasts, np.ascontiguousarray(values.T), strict=True)
    at = ", ".join(f"{name} = {level}" for name, level in references.items() if level is not None)
    if at and columns[0].term == "Intercept":
        columns[0] = Column("Intercept", f"at {at}", columns[0].values)
    return columns


def _held(parts: list[Any], blocks: list[Block]) -> str:
    """Under an interaction, a lower term is the effect where the other variables are at 0."""
    own = {part.name for part in parts}
    held: dict[str, Any] = {}
    for other in blocks:
        if own and own < {part.name for part in other.parts}:
            held |= {x.name: _reference(x) if is_categorical(x) else 0 for x in other.parts}
    return ", ".join(f"{x} = {at}" for x, at in held.items() if x not in own and at is not None)


def _reference(part: Any) -> Any:
    rows = zip(part.levels, part.contrast_matrix.matrix, strict=True)
    return next((level for level, row in rows if not row.any()), None)


def _contrasts(part: Any) -> list[str]:
    reference = _reference(part)
    if reference is None and part.contrast_matrix.matrix.min() < 0:
        reference = "the mean"
    suffix = "" if reference is None else f" vs {reference}"
    return [f"{label}{suffix}" for label in part.contrast_matrix.labels]
