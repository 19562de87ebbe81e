"""What a problem says about how its rule was set up, for a fit's notes and its methods."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pytensor.compile import Mode
from pytensor.graph import graph_replace
from pytensor.graph.traversal import explicit_graph_inputs

from zoo.engine.compiling import compiling
from zoo.learning.rule import Rule, Start
from zoo.learning.units import Units
from zoo.parameters.parameter import Parameter
from zoo.parameters.widths import widths_of
from zoo.problem.setup import Setup
from zoo.reading.notes import count, in_words
from zoo.spec.card import Card
from zoo.spec.trace import Form, Traced
from zoo.table.factors import as_text


def of_rule(setup: Setup, units: Units) -> Iterator[str]:
    card, decisions = setup.card, setup.decisions
    forced = (~decisions.menu.is_free).sum()
    if card.has_choice and forced:
        fate = "learned from but not scored" if card.learns else "not scored"
        yield f"{forced:,} forced trials were {fate}."
    if card.rule is None:
        return
    if card.has_choice:
        menu = decisions.menu
        if not menu.recombines:
            yield f"The options were coded {in_words(list(map(as_text, menu.names)))}."
        elif not menu.declared:
            yield "The options on offer were those in the option columns."
    if card.learns:
        within = [name for name in card.task.streams if name in decisions.table]
        streams = count(decisions.stream.max() + 1, "sequence")
        each = in_words(["participant", *within])
        yield f"Learning began afresh for each {each} ({streams} of trials)."
    if units.outcome_scale == 1:
        yield "Outcomes kept their own units."
    elif units.outcome_scale is not None:
        yield f"Outcomes were divided by {units.outcome_scale:g}."
    if card.learns:
        starts = [*_starts(setup, card.rule, units), *_first_value(card.sketch, units)]
        yield f"Before learning, {'; '.join(starts)}."


def of_widths(card: Card, free: list[Parameter]) -> Iterator[str]:
    """The scale on which a width, or its centre, has its prior and its effects."""
    named = {each.name: each for each in free}
    for width, centre in widths_of(card.parameters):
        if width.name in named:
            yield (
                f"The prior and effects of {width.name} were on its share of the widest range "
                f"that {centre.name} allowed; its values are the width itself."
            )
        elif centre.name in named and named[centre.name].valid != centre.valid:
            yield (
                f"The prior and effects of {centre.name} were on the part of its range that left "
                f"room for {width.name}."
            )


def of_latents(form: Form) -> Iterator[str]:
    if read := list(dict.fromkeys(name for _, name in form.latents)):
        yield (
            f"The formulas read {' and '.join(read)} from the rule, before each trial's outcome "
            "and in scaled units; intercepts and summaries are at a value of zero."
        )
    if form.applied(form.card.response) is not form.card.response:
        yield (
            "Each choice's density took the parameters for that option's value, and the densities "
            "were divided by their total."
        )


def _starts(setup: Setup, rule: Rule, units: Units) -> Iterator[str]:
    initial = "the table's initial_value"
    if units.initial_value is not None:
        initial = f"{units.initial_value:g}"
        initial += " in the outcomes' units" if setup.card.takes_outcomes else ""

    def described(start: Start) -> str:
        if start is None:
            return initial
        return f"the parameter {start}" if isinstance(start, str) else f"{start:g}"

    declared = {**rule.vectors(has_choice=setup.card.has_choice), **rule.shared}
    sketch, alike = setup.card.sketch, defaultdict(list)
    for name, graph in sketch.learner.initial.items():
        if graph.name == "initial_context":
            start = f"{units.initial_context:g} in the outcomes' units"
        elif name in declared:
            start = described(declared[name])
        elif "initial_value" in sketch.read_by([graph]):
            start = f"set by the rule from a starting value of {initial}"
        else:
            start = "set by the rule"
        alike[start].append(name)
    for start, names in alike.items():
        yield f"{in_words(names)} {'were' if len(names) > 1 else 'was'} {start}"


@compiling()
def _first_value(sketch: Traced, units: Units) -> list[str]:
    """Where values are worked out from the state, they need not start where it does."""
    learner, initial = sketch.learner, sketch.recurrence.row.get("initial_value")
    if learner.values is None or learner.values in learner.state.values():
        return []
    starts = {learner.state[name]: each for name, each in learner.initial.items()}
    first = graph_replace(learner.values, starts, strict=False)
    if units.initial_value is not None and list(explicit_graph_inputs(first)) == [initial]:
        values = first.eval({initial: units.scaled(units.initial_value)}, mode=Mode("py", None))
        if np.ptp(values) == 0:
            return [f"so each option's value was {values.flat[0] * (units.outcome_scale or 1):g}"]
    return []
