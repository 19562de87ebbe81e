"""Trace a card into the graph of one decision, which fitting, latents and simulation all use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.compiling import compiled_once
from zoo.engine.layout import LANES
from zoo.engine.recurrence import Recurrence
from zoo.learning.rule import Trial
from zoo.parameters.widths import narrowed, room_about, widths_of
from zoo.spec import inputs, latent
from zoo.spec.learner import Learner, Read, as_graph, trace_rule
from zoo.spec.named import Parameters, Quantities, State, blamed
from zoo.spec.response import Offer, Response

if TYPE_CHECKING:
    from zoo.spec.card import Card

_MOST_FIXED_INDICES = 8
_QUANTITY = "quantity:"
_QUANTITIES = (
    "It takes (offer, p), and returns a dict of scalars and vectors. If it reads offer.values, the "
    "card needs a rule; if offer.correct, the fit needs `correct=`."
)
_LOGP = "It takes (quantities, trial), and returns one log density, by PyTensor's operations."


class Form(NamedTuple):
    """All that the graph depends on. Data of the same form share their compiled code."""

    card: Card
    response: Response | None  # as it applies to the table; None where nothing is scored
    options: int
    slots: int | None = None  # None where every option is on offer on every trial
    fixed: tuple[tuple[str, float], ...] = ()
    # The parameter of each coefficient, and whether it multiplies a covariate. A parameter that
    # is neither here nor fixed is read from a column.
    coefficients: tuple[tuple[str, bool], ...] = ()
    knows_correct: bool = True
    latents: tuple[tuple[int, str], ...] = ()  # the coefficients that multiply one, and its name

    def applied(self, response: Response) -> Response:
        """The response, made fit for any of its parameters that read the chosen value."""
        reading = {self.coefficients[index][0] for index, x in self.latents if x == latent.CHOSEN}
        if lapses := reading & set(response.nuisance):
            raise ValueError(f"{lapses.pop()} applies where nothing is chosen. Read value_max.")
        own = {each.name for each in response.parameters} - set(self.card.displaced)
        return response.by_choice() if reading & own else response


@dataclass(frozen=True, eq=False)
class Traced:
    form: Form
    recurrence: Recurrence  # with every column read for each trial
    learner: Learner
    quantities: dict[str, Tensor]  # what the response draws from
    readable: tuple[str, ...]  # the latent variables that a formula may read

    @property
    def columns(self) -> list[str]:
        return list(self.recurrence.row)

    @property
    def latent_outputs(self) -> list[str]:
        hidden = {"logp", *self.quantity_outputs}
        return [name for name in self.recurrence.outputs if name not in hidden]

    @property
    def quantity_outputs(self) -> list[str]:
        return [name for name in self.recurrence.outputs if name.startswith(_QUANTITY)]

    def regrouped(self, flat: np.ndarray) -> Quantities:
        """From values of `quantity_outputs`, shaped (agents, outputs)."""
        shapes = [each.type.shape for each in self.quantities.values()]
        parts = np.split(flat, np.cumsum([prod(shape) for shape in shapes])[:-1], axis=1)
        arrays = [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]
        return Quantities(**dict(zip(self.quantities, arrays, strict=True)))

    def read_by(self, graphs: Iterable[Tensor]) -> list[str]:
        used = set(ancestors(graphs))
        return [name for name, each in self.recurrence.row.items() if each in used]


@compiled_once
def trace(form: Form) -> Traced:
    card, columns = form.card, {"weight": pt.dscalar("weight")}

    def read(name: str) -> Tensor:
        return columns.setdefault(name, pt.dscalar(name))

    coefficients = [pt.dscalar(name) for name, _ in form.coefficients]
    stand_ins = {name: latent.stand_in(name) for _, name in form.latents}
    natural = _parameters(form, coefficients, stand_ins, read)
    p = Parameters(**natural)
    menu = _Menu(form, read)
    trial = Trial(menu.chosen, menu.places, lambda name: read(inputs.of_trial(name)))
    learner = Learner()
    if card.rule is not None:
        learner = trace_rule(card.rule, trial, p, read, has_choice=card.has_choice)
    values = learner.values
    if values is not None and card.has_choice:
        values = menu.by_slot(values)

    known = latent.before_responding(learner, values, menu.available if card.has_choice else None)
    meanings = {each: known[name] for name, each in stand_ins.items() if name != latent.CHOSEN}
    latent.require_no_circle(learner, stand_ins)
    if latent.CHOSEN in stand_ins:  # The step comes after the choice.
        chosen = {latent.VALUE_CHOSEN: trial.of_chosen(learner.values)}
        learner = latent.filled_learner(learner, chosen)
    learner = latent.filled_learner(learner, meanings)

    response = form.applied(form.response or card.response)
    offer = Offer(values, menu.available, State(**learner.state), trial, menu.correct)
    displaced = {name: as_graph(np.float64(each)) for name, each in card.displaced.items()}
    p = Parameters(**latent.filled(natural, meanings) | displaced)
    with blamed("The response's `quantities`", _QUANTITIES):
        quantities = {name: as_graph(x) for name, x in response.quantities(offer, p).items()}
    latent.require_no_foresight(quantities)
    latents = _of_learner(learner, values, menu, read)
    latents |= {name: known[name] for name in stand_ins if name not in latents}
    shown = scalars(response.latents(Quantities(**quantities)))
    if "logp" in latents:
        raise ValueError("The rule has an entry called 'logp', which is reserved. Rename it.")
    taken = {"logp", *latents}
    outputs = latents | {f"response_{x}" if x in taken else x: each for x, each in shown.items()}
    outputs |= {_QUANTITY + name: each for name, each in scalars(quantities).items()}
    if form.response is not None:
        outputs = {"logp": _logp(response, quantities, menu, read)} | outputs

    initial, following = list(learner.initial.values()), list(learner.following.values())
    used = set(ancestors([*initial, *following, *outputs.values()]))
    row = {name: each for name, each in columns.items() if each in used or name == "weight"}
    state = list(learner.state.values())
    recurrence = Recurrence(coefficients, {}, row, state, initial, following, outputs)
    readable = (*known, latent.CHOSEN) if values is not None and card.has_choice else tuple(known)
    return Traced(form, recurrence, learner, quantities, readable)


@compiled_once
def probe(card: Card) -> Traced:
    """The card with every parameter free, and the fewest options that it can be traced with."""
    form = Form(card, None, 1, coefficients=tuple((x.name, False) for x in card.parameters))
    if not card.has_choice:
        return trace(form)
    sizes = range(2, _MOST_FIXED_INDICES + 1)
    forms = [form._replace(options=size) for size in sizes]
    if card.task.options is not None:
        declared = form._replace(options=len(card.task.options))
        forms = [declared, *(declared._replace(slots=size) for size in sizes)]
    for each in forms:
        with suppress(ValueError):
            return trace(each)
    return trace(forms[0])  # which raises the plainest error


@compiled_once
def with_constants(
    traced: Traced, names: frozenset[str], lanes: int = LANES, ones: frozenset[str] = frozenset()
) -> Recurrence:
    """The recurrence for data in which these columns never change within a stream."""
    row = traced.recurrence.row
    return replace(
        traced.recurrence,
        lanes=lanes,
        ones=ones,
        constants={name: each for name, each in row.items() if name in names},
        row={name: each for name, each in row.items() if name not in names},
    )


def scalars(graphs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """With each vector's entries as `name_1`, `name_2` and so on."""
    flat = {}
    for name, graph in graphs.items():
        if graph.ndim > 1 or None in graph.type.shape:
            raise ValueError(
                f"The response's {name!r} is shaped {graph.type.shape}. Make it a scalar, or a "
                "vector with an entry for each place on offer, such as offer.values."
            )
        if graph.ndim == 0:
            flat[name] = graph
        else:
            flat |= {f"{name}_{index + 1}": graph[index] for index in range(graph.type.shape[0])}
    return flat


class _Menu:
    """Between vectors over options, which a rule keeps, and over slots, which a response sees."""

    def __init__(self, form: Form, read: Read) -> None:
        numbers = np.arange(form.options, dtype=float)
        self.has_choice, self.steady = form.card.has_choice, form.slots is None
        self.options = form.options
        self.chosen = pt.eq(numbers, read("option")).astype("float64")
        if form.slots is None:
            self.places = [pt.constant(each) for each in np.eye(form.options)]
            self.available = pt.constant(np.ones(form.options))
        else:
            offered = [read(f"{inputs.OFFERED}{slot}") for slot in range(form.slots)]
            self.places = [pt.eq(numbers, each).astype("float64") for each in offered]
            self.available = pt.stack([(each >= 0).astype("float64") for each in offered])
        self.correct = None
        if form.knows_correct:
            slots = np.arange(len(self.places), dtype=float)
            self.correct = pt.eq(slots, read(inputs.CORRECT)).astype("float64")

    def by_slot(self, values: Tensor) -> Tensor:
        return values if self.steady else pt.stack([(x * values).sum() for x in self.places])


def _parameters(
    form: Form, coefficients: list[Tensor], stand_ins: Mapping[str, Tensor], read: Read
) -> dict[str, Tensor]:
    """Each on this trial, in natural units."""
    fixed, latent_of = dict(form.fixed), dict(form.latents)
    values = {name: pt.constant(np.float64(each)) for name, each in fixed.items()}
    terms: dict[str, list[Tensor]] = {}
    for index, (name, multiplies) in enumerate(form.coefficients):
        term = coefficients[index]
        term = term * read(f"{inputs.COVARIATE}{index}") if multiplies else term
        if index in latent_of:
            term = term * stand_ins[latent_of[index]]
        terms.setdefault(name, []).append(term)
    for parameter in narrowed(form.card.parameters, fixed).values():
        if own := terms.get(parameter.name):
            values[parameter.name] = parameter.transform.to_natural_graph(sum(own[1:], own[0]))
        elif parameter.name not in fixed:
            values[parameter.name] = read(inputs.PARAMETER + parameter.name)
    for width, centre in widths_of(form.card.parameters):
        if width.name in terms and centre.name in terms:
            values[width.name] *= room_about(values[centre.name], *centre.transform.natural_range)
    return {each.name: values[each.name] for each in form.card.parameters}


def _of_learner(
    learner: Learner, values: Tensor | None, menu: _Menu, read: Read
) -> dict[str, Tensor]:
    """What `zoo.latents` reports of a rule. Entries with more than one axis are left out."""
    if values is None:
        return {}
    entries = {name: each for name, each in learner.state.items() if each.ndim < 2}
    if not menu.has_choice:
        return scalars(entries | ({"value": values} if values.ndim < 2 else {})) | learner.reported

    vectors = {name: each for name, each in entries.items() if each.type.shape == (menu.options,)}
    by_slot = {name: menu.by_slot(each) for name, each in vectors.items()} | {"value": values}
    latents = scalars({name: pt.switch(menu.available, x, np.nan) for name, x in by_slot.items()})
    taken = pt.eq(np.arange(values.type.shape[0]), read(inputs.SLOT))
    latents["value_chosen"] = pt.switch(taken.any(), (taken * values).sum(), np.nan)
    rest = {name: each for name, each in entries.items() if name not in vectors}
    return latents | scalars(rest) | learner.reported


def _logp(response: Response, quantities: dict[str, Tensor], menu: _Menu, read: Read) -> Tensor:
    def column(name: str) -> Tensor:
        if name == "available":
            return menu.available
        own = name in (*response.observed, *response.settings)
        return read(inputs.RESPONSE + name if own else inputs.of_trial(name))

    with blamed("The response's `logp`", _LOGP):
        trial = Trial(menu.chosen, menu.places, column)
        logp = as_graph(response.logp(Quantities(**quantities), trial))
    if logp.ndim:
        raise ValueError(f"The response's `logp` is shaped {logp.type.shape}. {_LOGP}")
    return logp
