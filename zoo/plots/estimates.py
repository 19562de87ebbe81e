"""Interval plots of a fit's effects and of its participants."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from zoo.families.lookup import describe, family_of
from zoo.inference.verdict import Verdict, diagnose
from zoo.plots import labels, people, style
from zoo.plots.forest import forest
from zoo.plots.words import Words, with_unit
from zoo.record import is_sampled

_MOST_NAMED = 40


def effects(
    fit: xr.DataTree,
    parameters: str | Sequence[str] | None = None,
    *,
    intercepts: bool | None = None,
) -> Figure:
    """The estimates and 95% intervals of `zoo.effects`, in a panel for each parameter.

    >>> zoo.plots.effects(fit, ["drift", "ndt"])

    Args:
        fit: Any fit.
        parameters: Which to show.
        intercepts: Whether to show them on the link scale, where they would dwarf the effects.
            By default, a fit with no other term shows its parameters in natural units.
    """
    return effects_figure(fit, diagnose(fit), parameters, intercepts)


def effects_figure(
    fit: xr.DataTree,
    verdict: Verdict,
    parameters: str | Sequence[str] | None = None,
    intercepts: bool | None = None,
) -> Figure:
    table = family_of(fit).effects(fit, "population")
    reference = labels.reference_note(table)
    names = labels.chosen(parameters, table["parameter"].unique(), "parameters")
    table = table[table["parameter"].isin(names)]
    slope = table["term"] != "Intercept"
    if intercepts is None and not slope.any():
        return _levels(fit, verdict, names)
    if intercepts is None and parameters is not None:
        # A parameter that was asked for is shown, even if it has only an intercept.
        has_slope = slope.groupby(table["parameter"]).transform("any")
        table = table[slope | ~has_slope]
    elif not intercepts:
        table = table[slope]
    if table.empty:
        raise ValueError("These parameters have only intercepts. Leave out `intercepts`.")

    words, description = Words.of(fit), describe(fit)
    table = table.sort_values("parameter", key=lambda own: own.map(names.index), kind="stable")
    scales = {x: with_unit(words.name(x), description.effect_unit(x)) for x in names}
    figure, panels = forest(table.assign(axis=table["parameter"].map(scales), row=_terms(table)))
    for axes, (_, own) in zip(panels, table.groupby("parameter", sort=False), strict=True):
        if (own["term"] != "Intercept").any():
            style.zero(axes)
    meaning = (
        labels.POSTERIOR if is_sampled(fit) else "Means over participants and 95% t intervals."
    )
    style.caption(figure, meaning + reference + labels.caution(verdict))
    return figure


def _levels(fit: xr.DataTree, verdict: Verdict, names: list[str]) -> Figure:
    """The population's values above the participants', which give their intervals a scale."""
    family, words = family_of(fit), Words.of(fit)
    table, each = family.summary(fit).loc[names], family.estimates(fit)
    figure, panels = forest(table.assign(axis=list(map(words.natural, names)), row=""))
    heights = np.linspace(0.55, 1.2, len(each))
    for axes, name in zip(panels, names, strict=True):
        axes.plot(each[name], heights, ".", color=style.GUIDE, markersize=4)
        axes.set(yticks=[], ylim=(1.45, -0.4))
        axes.spines["left"].set_visible(False)
        if words.is_logged(name) and style.spans_decades(each[name]):
            style.logged(axes.xaxis)
    whose = "The population's value" if is_sampled(fit) else "The median estimate"
    meaning = f"{whose} and its 95% interval. Grey: each participant."
    style.caption(figure, meaning + labels.caution(verdict))
    return figure


def _terms(table: pd.DataFrame) -> list[str]:
    contrasts = table["contrast"] if "contrast" in table else [""] * len(table)
    pairs = zip(table["term"], contrasts, strict=True)
    return [f"{term}\n{contrast}" if contrast else term for term, contrast in pairs]


def participants(
    fit: xr.DataTree, parameters: str | Sequence[str] | None = None, *, by: str | None = None
) -> Figure:
    """Each participant's values from `zoo.estimates`, beside the population's from `zoo.summary`.

    >>> zoo.plots.participants(fit, "alpha_chosen")

    Up to 40 participants are named, in the same order in every panel. More are ranked by value.
    An optimiser's estimate at a bound is a cross. `by` names a column, such as a group, that
    colours and orders the participants.
    """
    return participants_figure(fit, diagnose(fit), parameters, by)


def participants_figure(
    fit: xr.DataTree,
    verdict: Verdict,
    parameters: str | Sequence[str] | None = None,
    by: str | None = None,
) -> Figure:
    family = family_of(fit)
    table = family.estimates(fit)
    population = family.summary(fit)
    words = Words.of(fit)
    free = [name for name in population.index if name in table]
    asked = labels.of_everyone(table, free) if parameters is None else parameters
    names = labels.chosen(asked, free, "parameters")
    groups = people.groups(fit, by)
    named = len(table) <= _MOST_NAMED
    sampled = is_sampled(fit)
    height = max(1.6, 0.7 + 0.13 * len(table)) if named else 2.6
    figure, panels = style.panels(len(names), width=2.3, height=height, sharey=True)
    place = np.arange(1, len(table) + 1)
    crosses = False
    for axes, name in zip(panels, names, strict=True):
        order = np.lexsort([np.zeros(len(table)) if named else table[name], groups.codes])
        own, colours = table.iloc[order], people.colours(groups)[order]
        bounded = np.zeros(len(own), bool)
        if sampled:
            ends = own[f"{name}_lower"], own[f"{name}_upper"]
            axes.hlines(place, *ends, color=colours, linewidth=1, alpha=1 if named else 0.3)
        else:
            terms = own["at_bound"].str.split(", ")
            bounded = np.array([any(x.partition("[")[0] == name for x in row) for row in terms])
        for number in range(len(groups.categories)):
            for rows, marker in ((~bounded, None), (bounded, "x")):
                shown = rows & (groups.codes[order] == number)
                axes.plot(own[name][shown], place[shown], **people.look(number, marker))
        crosses |= bool(bounded.any())
        mean, lower, upper = population.loc[name, ["mean", "lower", "upper"]]
        axes.axvline(mean, color=style.INK, linewidth=0.8, zorder=0)
        if np.isfinite(lower):
            axes.axvspan(lower, upper, color=style.GUIDE, alpha=0.2, linewidth=0, zorder=0)
        style.label(axes, x=words.natural(name))
        if words.is_logged(name) and style.spans_decades(table[name]):
            style.logged(axes.xaxis)
        if named:
            axes.set_yticks(place, [style.literal(each) for each in own.index])
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("Participant" if named else "Participant's rank")
    panels[0].set_ylim(len(table) + 0.7, 0.3)
    meaning = (
        f"{labels.POSTERIOR} Line and band: the population."
        if sampled
        else "Estimates. Line and band: their median and its 95% interval."
    )
    people.legend(figure, groups, by)
    if crosses:
        meaning += " Crosses: at a bound."
    style.caption(figure, meaning + labels.median_note(table, names) + labels.caution(verdict))
    return figure
