"""A card, a checked table and options, settled into everything that a fit needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from zoo.cards.variants import extended
from zoo.engine.recurrence import Recurrence
from zoo.errors import DataError, refuse_rows
from zoo.hierarchy.building import structure_of
from zoo.hierarchy.structure import Structure
from zoo.learning.units import Units
from zoo.parameters.parameter import Parameter
from zoo.problem import options as user
from zoo.problem import statements
from zoo.problem.learning import informed_columns, learning_of
from zoo.problem.likelihood import Likelihood, Streams, recurrence_for, short_streams
from zoo.problem.setup import Setup, setup_of
from zoo.spec import inputs
from zoo.spec.card import Card
from zoo.spec.options import Options
from zoo.spec.response import Response
from zoo.spec.trace import Form, Traced, trace
from zoo.table import checks


@dataclass(frozen=True)
class Problem:
    setup: Setup
    response: Response  # the card's, as it applies to this table
    free: list[Parameter]
    structure: Structure
    form: Form
    units: Units
    columns: dict[str, np.ndarray]  # one number for each decision; "weight" is 1 if it is scored
    options: dict[str, Any]  # plain data, from which `prepare` makes this same problem
    notes: list[str]
    statements: list[str]  # the methods' sentences on the rule and the response

    @property
    def traced(self) -> Traced:
        return trace(self.form)

    @property
    def measure(self) -> str:
        return self.response.measure

    @cached_property
    def scored(self) -> np.ndarray:
        """For each row of the table."""
        return np.bincount(self.setup.decisions.row, self.columns["weight"]) > 0

    @cached_property
    def streams(self) -> Streams:
        decisions = self.setup.decisions
        if self.setup.card.learns:
            return Streams(decisions.stream, decisions.position)
        kinds = (inputs.COVARIATE, inputs.CORRECT)
        covariates = [x for name, x in self.columns.items() if name.startswith(kinds)]
        return short_streams(decisions.people.owner, covariates)

    @cached_property
    def recurrence(self) -> Recurrence:
        return recurrence_for(self.traced, self.columns, self.streams.stream)

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._owned_by(self.setup.decisions.people.owner)

    def likelihood_of(self, participants: np.ndarray) -> Likelihood:
        """For some participants, by index. It takes their coefficients only, in this order."""
        if np.array_equal(participants, np.arange(len(self.setup.people.ids))):
            return self.likelihood
        return self._owned_by(self._numbered(participants))

    def copies_of(self, participants: np.ndarray, count: int) -> Likelihood:
        """As `likelihood_of`, with all of these participants `count` times over."""
        owner = self._numbered(participants)
        theirs = np.flatnonzero(owner >= 0)
        copy, rows = np.arange(count).repeat(len(theirs)), np.tile(theirs, count)
        return Likelihood(
            self.recurrence,
            {name: each[rows] for name, each in self.columns.items()},
            Streams(self.streams.stream[rows] * count + copy, self.streams.position[rows]),
            owner[rows] + copy * len(participants),
            self.setup.decisions.row[rows],
        )

    def _owned_by(self, owner: np.ndarray) -> Likelihood:
        row = self.setup.decisions.row
        return Likelihood(self.recurrence, self.columns, self.streams, owner, row)

    def _numbered(self, participants: np.ndarray) -> np.ndarray:
        """For each decision, its owner's place among these participants, or -1."""
        number = np.full(len(self.setup.people.ids), -1)
        number[participants] = np.arange(len(participants))
        return number[self.setup.decisions.people.owner]

    @cached_property
    def start_ranges(self) -> dict[str, np.ndarray]:
        """For each parameter that has a `start`, its two ends: (participants, 2), natural units."""
        starts = {each.name: each.start for each in self.free if each.start is not None}
        if not starts:
            return {}
        decisions = self.setup.decisions
        settings = {x: self.columns[inputs.RESPONSE + x] for x in self.response.settings}
        people = decisions.table.assign(**settings).groupby(decisions.people.owner)
        return {
            name: np.array([np.broadcast_to(start(own), 2) for _, own in people], float)
            for name, start in starts.items()
        }

    def scoring(self, mask: np.ndarray) -> Problem:
        """With only these rows scored. The others still teach."""
        weight = self.columns["weight"] & mask[self.setup.decisions.row]
        return replace(self, columns=self.columns | {"weight": weight})

    def on_choices(self) -> Problem:
        """Scoring the choices of the answered trials, and nothing else."""
        response = self.response.on_choices()
        if response is self.response:
            return self
        weight = self.columns["weight"] & (self.columns[inputs.SLOT] >= 0)
        return replace(
            self,
            response=response,
            form=self.form._replace(response=response),
            columns=self.columns | {"weight": weight},
        )


def prepare(
    card: Card,
    table: pd.DataFrame,
    *,
    alone: bool = False,
    is_design: bool = False,
    supplied: Mapping[str, np.ndarray] | None = None,
    **given: Any,
) -> Problem:
    """Check what must hold for the numbers to be computed, and compile nothing.

    Args:
        card: The model.
        table: As `zoo.read` gives it.
        alone: Whether each participant will be fitted by themselves.
        is_design: Whether the table is one from `as_design`.
        supplied: For a simulation, each row's value of every parameter that is not at its default.
        **given: Fields of `Options`.
    """
    options = Options(**given)
    card = extended(card, [*options.named, *(supplied or {})])
    table = user.with_factors(table, user.factors_of(card, options))
    setup = setup_of(card, table, is_design=is_design, correct=options.correct)
    decisions, menu = setup.decisions, setup.decisions.menu
    seen = card.response.observe(decisions, options, alone=alone)
    if not is_design and not (seen.scored & seen.answered).any():
        raise DataError(
            f"Column {card.observed[0]!r} holds no free response: every trial is missed or forced."
        )
    learning = learning_of(setup, options, seen.answered)
    columns = {inputs.RESPONSE + name: each for name, each in seen.columns.items()}
    columns |= {"weight": seen.scored, **learning.columns}
    columns |= {f"{inputs.OFFERED}{slot}": each for slot, each in enumerate(menu.offered.T)}
    if menu.correct is not None:
        columns[inputs.CORRECT] = menu.correct
    unused = ~seen.scored & ~columns["answered"] & (not is_design)
    if card.rule is not None and card.rule.without_response:
        unused[:] = False

    if supplied is None:
        settled = user.settle(
            card, options, table, idle=seen.idle, informed=informed_columns(setup)
        )
        constants = dict.fromkeys(seen.idle, 0.0) | settled.fixed | settled.resting
    else:
        settled = user.Settled([], {}, {}, {}, [])
        constants = {x.name: x.resting_on(table) for x in card.parameters if x.name not in supplied}
        columns |= {inputs.PARAMETER + name: each[decisions.row] for name, each in supplied.items()}
    unused_rows = np.bincount(decisions.row, ~unused) == 0
    filled = filled_where_unused(table, unused_rows, " ".join(settled.formulas.values()))
    correlated = (
        user.correlated(options, settled.free, len(setup.people.ids)) if settled.free else []
    )
    structure = structure_of(
        settled.free, settled.formulas, filled, setup.people, card.sketch.readable, correlated
    )
    for index, covariate in enumerate(structure.covariates):
        columns[f"{inputs.COVARIATE}{index}"] = covariate[decisions.row]
    multiplies = [not (each == 1).all() for each in structure.covariates]
    form = Form(
        card,
        response=None if is_design else seen.response,
        options=menu.count,
        slots=menu.offered.shape[1] if menu.recombines else None,
        fixed=tuple(sorted(constants.items())),
        coefficients=tuple(zip(structure.coefficients["parameter"], multiplies, strict=True)),
        knows_correct=menu.correct is not None,
        latents=tuple((i, x) for i, x in enumerate(structure.coefficients["latent"]) if x),
    )
    if not is_design:
        columns |= _own_columns(setup, trace(form), unused)
        for name in [each for each in trace(form).columns if each.startswith(inputs.FIRST)]:
            columns[name] = columns[name.removeprefix(inputs.FIRST)][decisions.opening]

    recorded = {name: x for name, x in vars(learning.units).items() if x is not None}
    recorded |= seen.options | settled.as_options()
    if correlated:
        recorded["correlate"] = correlated
    if card.factors:
        recorded["factors"] = user.factors_of(card, options)
    said = list(statements.of_rule(setup, learning.units))
    if options.correct is not None:
        recorded["correct"] = options.correct
        said.append(f"Each trial's correct option was that in the column {options.correct}.")
    said += statements.of_widths(card, settled.free)
    said += statements.of_latents(form)
    return Problem(
        setup=setup,
        response=form.applied(seen.response),
        free=settled.free,
        structure=structure,
        form=form,
        units=learning.units,
        columns=columns,
        options=recorded,
        notes=[*said, *seen.notes, *learning.notes, *settled.notes],
        statements=[*said, *seen.statements],
    )


def _own_columns(setup: Setup, traced: Traced, unused: np.ndarray) -> dict[str, np.ndarray]:
    """The user's columns that the card reads."""
    table, columns = setup.decisions.table, {}
    names = inputs.own_columns(traced.columns)
    checks.require_columns(table, names, f"the model {setup.card.name!r}")
    for name in names:
        values = checks.numbers(table, name)
        if name not in setup.card.response.observed:
            empty = np.isnan(values) & ~unused
            refuse_rows(table, empty, name, "is empty", "The model needs a value.")
        columns[inputs.OWN + name] = checks.filled(values)
    return columns


def filled_where_unused(table: pd.DataFrame, unused: np.ndarray, formulas: str) -> pd.DataFrame:
    """A trial that is neither scored nor learned from may borrow a neighbour's covariates."""
    gaps = [name for name in table if name in formulas and table[name][unused].isna().any()]
    if not gaps:
        return table
    people = table["participant"].to_numpy()
    borrowed = table[gaps].groupby(people).ffill().groupby(people).bfill()
    return table.assign(**{x: table[x].mask(unused, borrowed[x].to_numpy()) for x in gaps})
