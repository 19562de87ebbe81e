"""Participants' parameters against a score, or against their own retest."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo import record
from zoo.families.lookup import family_of
from zoo.inference.stored import coefficient_draws, spaced_draws
from zoo.inference.verdict import diagnose
from zoo.intervals import central_interval
from zoo.plots import labels, people, style
from zoo.plots.words import Words, name_and_term, readable, sentence, with_unit
from zoo.results import correlations, statistics
from zoo.results.rebuilt import uncompiled_problem
from zoo.results.reliability import level_weights, reliability
from zoo.table.factors import as_text, is_factor

_DRAWS = 1000
_SHRUNK = "Points: estimates, with 95% intervals. They are shrunk, so do not correlate them."


def score(
    fit: xr.DataTree,
    column: str,
    parameters: str | Sequence[str] | None = None,
    *,
    by: str | None = None,
) -> Figure:
    """Each participant's value against their score, with the r of `zoo.correlations`.

    >>> zoo.plots.score(fit, "anxiety", "alpha", by="group")

    Args:
        fit: A fit of a trial model.
        column: A number for each participant.
        parameters: Which to show. By default those with the score in their formula, or else all.
        by: A column that colours the participants.
    """
    family, words = family_of(fit), Words.of(fit)
    table, scores, groups = (
        family.estimates(fit),
        people.attribute(fit, column),
        people.groups(fit, by),
    )
    if is_factor(scores):
        raise ValueError(
            f"Column {column!r} holds no numbers. Use zoo.plots.participants with `by`."
        )
    sampled, found = record.is_sampled(fit), {}
    if sampled:
        rows, draws = correlations.correlation_draws(fit, uncompiled_problem(fit))
        for place in np.flatnonzero(rows["second"] == column):
            found[rows["first"][place]] = statistics.of_draws(draws[:, [place]]).iloc[0]
    free = [name for name in family.summary(fit).index if name in table]
    modelled = list(dict.fromkeys(label.partition("[")[0] for label in found))
    names = labels.chosen(
        parameters or modelled or labels.of_everyone(table, free), free, "parameters"
    )
    figure, panels = style.panels(len(names), width=3.4, height=2.8)
    for axes, name in zip(panels, names, strict=True):
        if sampled:
            ends = table[f"{name}_lower"], table[f"{name}_upper"]
            axes.vlines(scores, *ends, color=people.colours(groups), alpha=0.25, linewidth=1)
        _points(axes, scores.to_numpy(), table[name].to_numpy(), groups)
        style.label(axes, x=readable(column), y=words.natural(name))
        if words.is_logged(name) and style.spans_decades(table[name]):
            style.logged(axes.yaxis)
        own = [
            _stated("r" if label == name else f"{sentence(name_and_term(label)[1])}: r", each)
            for label, each in found.items()
            if label.partition("[")[0] == name
        ]
        style.title(axes, "\n".join(own))
    people.legend(figure, groups, by)
    style.caption(figure, (_SHRUNK if sampled else "Estimates.") + labels.caution(diagnose(fit)))
    return figure


def retest(
    fit: xr.DataTree,
    factor: str,
    parameters: str | Sequence[str] | None = None,
    *,
    levels: Sequence[Any] | None = None,
    by: str | None = None,
) -> Figure:
    """Each participant's value at one visit against the next, with the r of `zoo.reliability`.

    >>> zoo.plots.retest(fit, "visit")

    Args:
        fit: A sampled fit.
        factor: As in `zoo.reliability`, as are the next two.
        parameters: Which to show.
        levels: Which visits to show. Each gets a panel against the one before.
        by: A column that colours the participants.
    """
    reliability(fit, factor, parameters, levels=levels)  # which refuses a wrong fit
    problem, words, groups = uncompiled_problem(fit), Words.of(fit), people.groups(fit, by)
    weights = level_weights(problem, factor, parameters, levels)
    coefficients = coefficient_draws(problem, fit, spaced_draws(fit, _DRAWS))
    shown = [(each, pair) for each in problem.free for pair in pairwise(weights.get(each.name, ()))]
    figure, panels = style.panels(len(shown), width=3.0, height=3.0)
    for axes, (parameter, pair) in zip(panels, shown, strict=True):
        name = parameter.name
        first, second = (
            parameter.transform.to_natural((coefficients * weights[name][x]).sum(-1)) for x in pair
        )
        bars: dict[str, Any] = {"color": people.colours(groups), "alpha": 0.2, "linewidth": 1}
        before, after = np.split(statistics.own_centres(np.hstack([first, second])[None]), 2)
        axes.hlines(after, *central_interval(first), **bars)
        axes.vlines(before, *central_interval(second), **bars)
        _points(axes, before, after, groups)
        style.diagonal(axes)
        unit = "share of its room" if parameter.width_of else words.unit(name)
        along, up = (with_unit(f"{readable(factor)}: {as_text(x)}", unit) for x in pair)
        style.label(axes, x=along, y=up)
        found = reliability(fit, factor, name, levels=pair).iloc[0]
        style.title(axes, f"{words.name(name)}\n{_stated('Reliability', found)}")
    people.legend(figure, groups, by)
    style.caption(figure, _SHRUNK + labels.caution(diagnose(fit)))
    return figure


def _points(axes: Axes, along: np.ndarray, up: np.ndarray, groups: pd.Categorical) -> None:
    for number in range(len(groups.categories)):
        members = groups.codes == number
        axes.plot(along[members], up[members], **people.look(number))


def _stated(name: str, row: pd.Series) -> str:
    return f"{name} = {row['mean']:.2f} [{row['lower']:.2f}, {row['upper']:.2f}]"
