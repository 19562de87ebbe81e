"""Observed behaviour on the bands that one or more fits predict."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from zoo import record
from zoo.api.checking import check, conditions_of
from zoo.checks.groups import between_participants, for_each_group
from zoo.checks.reduction import OwnStatistics
from zoo.checks.result import VALUES, Check
from zoo.plots import style, words
from zoo.plots.statistics import band, observed, statistics_figure
from zoo.reading.reader import read
from zoo.simulation.study import card_of
from zoo.spec.card import Card
from zoo.table import checks
from zoo.table.factors import is_factor

KINDS = ("curves", "quantiles", "conditions", "contrasts", "statistics")
_MOST_CONDITIONS = 24
_ERRORS = "mean and standard error over participants."


def predictive(fits: Any, kind: str | None = None, **options: Any) -> Figure:
    """The data as points, on each model's mean and central 95% of replications.

    >>> zoo.plots.predictive({"rlddm": fit, "q_ddm": other}, seed=1)
    >>> zoo.plots.predictive(zoo.check(fit), "quantiles")

    Args:
        fits: A result of `zoo.check`; or a fit, or several, to check now.
        kind: Which table of the check: `"curves"`, `"quantiles"`, `"conditions"`, `"contrasts"`
            or `"statistics"`. By default a task's signature; or else curves, if the model learns
            or `along` is given; or else quantiles of RT, or conditions.
        **options: Those of `zoo.check`, with fits.
    """
    if kind not in (None, *KINDS):
        raise ValueError(f"`kind` is one of {KINDS}, not {kind!r}.")
    if isinstance(fits, Check) and options:
        raise ValueError(f"`{next(iter(options))}` cannot change a finished check; see zoo.check.")
    result = fits if isinstance(fits, Check) else check(fits, **options)
    kind = kind or result.display.kind
    table = getattr(result, kind)
    if table.empty:
        filled = [each for each in KINDS if len(getattr(result, each))]
        raise ValueError(f"This check has no {kind}, only {', '.join(filled)}.")

    models = {name: style.series(index) for index, name in enumerate(result.notes)}
    if kind == "statistics":
        figure = statistics_figure(table, models, result.display.axes)
    else:
        figure = _by_condition(table, models, kind, result)
    shown = {name: look for name, look in models.items() if (table["model"] == name).any()}
    keys = [
        Line2D([], [], color=look["color"], linestyle=look["linestyle"]) for look in shown.values()
    ]
    style.legend(figure, [Line2D([], [], **style.OBSERVED), *keys], ["Observed", *shown])
    bars = f"Observed: {_ERRORS}\n" if table["observed_se"].notna().any() else ""
    style.caption(figure, f"{bars}Models: mean and central 95% of simulated data sets.")
    return figure


def signature(data: Any, model: str | Card | None = None, *, by: str | None = None) -> Figure:
    """The patterns by which the field judges a task's data, which need no fit.

    >>> zoo.plots.signature(data, "two_step")

    Args:
        data: A fit, or anything that `zoo.read` takes.
        model: Any model of the task. By default the fit's own.
        by: A column, such as a group, with one value for each participant.
    """
    is_fit = isinstance(data, xr.DataTree)
    if model is None and not is_fit:
        raise ValueError("Name a model of the task, as in signature(data, 'two_step').")
    card = card_of(model or data)
    table, _ = card.task.adopt(record.trials(data) if is_fit else read(data))
    checks.require_columns(table, ["participant", *card.columns], f"the model {card.name!r}")
    groups = conditions_of([] if by is None else by, table, {})
    if between_participants(table, groups) != groups:
        raise ValueError(f"`by` must have one value for each participant, unlike {by!r}.")
    own = OwnStatistics(for_each_group(card.task.signature, groups))
    own.add(table)
    if not (parts := list(own.observed())):
        raise ValueError("This task has no signature in these trials. Use learning_curves.")
    figure = statistics_figure(pd.concat(parts), {}, own.axes)
    if own.errors:
        style.caption(figure, words.sentence(_ERRORS))
    return figure


def _by_condition(table: pd.DataFrame, models: dict[str, Any], kind: str, result: Check) -> Figure:
    points = table[["model", *VALUES]].assign(label=_labels(table, kind, list(result.by)))
    axis = [words.statistic(name) for name in table["statistic"]]
    if kind == "curves":
        across = words.readable(result.along) if result.along else result.display.position
        return _bands(
            points.assign(axis=axis, place=table[result.along or "trial"]), models, across
        )
    if kind == "quantiles":
        responses = ["" if x == "all" else f"\n{words.response(x)}" for x in table["response"]]
        axis = [name + response for name, response in zip(axis, responses, strict=True)]
        return _bands(points.assign(axis=axis, place=table["quantile"]), models, "Quantile")
    if kind == "contrasts":
        axis = [f"{name}, difference" for name in axis]
    return _intervals(points.assign(axis=axis), models, kind)


def _labels(table: pd.DataFrame, kind: str, by: list[str]) -> list[str]:
    if kind == "contrasts":
        return (table["factor"] + ": " + table["contrast"]).tolist()
    if not by:
        return ["All trials"] * len(table)
    return [style.condition(by, levels) for levels in table[by].itertuples(index=False)]


def _bands(points: pd.DataFrame, models: dict[str, Any], x: str) -> Figure:
    """A row of panels for each statistic, and a column for each condition."""
    conditions = list(points["label"].unique())
    statistics = list(points["axis"].unique())
    if len(conditions) > _MOST_CONDITIONS:
        raise ValueError(
            f"There are {len(conditions)} conditions, and a figure holds {_MOST_CONDITIONS}. "
            "Choose fewer columns with `by`."
        )
    places = points["place"]
    points = points.assign(place=style.positions(places))
    depth = math.ceil(len(conditions) / 4)
    across = math.ceil(len(conditions) / depth)
    down = depth * len(statistics)
    height = (2.6 if down == 1 else 2.0) + 0.4 * is_factor(places)
    figure, grid = style.grid(
        down, across, width=max(1.9, 4.4 / across), height=height, sharex=True
    )
    for name, block in zip(statistics, grid.reshape(len(statistics), -1), strict=True):
        for spare in block[len(conditions) :]:
            spare.remove()
        for index, (condition, axes) in enumerate(zip(conditions, block, strict=False)):
            if index:
                axes.sharey(block[0])
            rows = points[(points["axis"] == name) & (points["label"] == condition)]
            band(axes, rows, models)
            style.numbered(axes, places)
            style.title(axes, condition)
            axes.tick_params(labelleft=not index % across, labelbottom=True)
            style.label(axes, y="" if index % across else name)
            if name == statistics[-1] and index >= len(conditions) - across:
                style.label(axes, x=x)
    return figure


def _intervals(points: pd.DataFrame, models: dict[str, Any], kind: str) -> Figure:
    """A panel for each statistic, and in it a row for each label."""
    groups = list(points.groupby("axis", sort=False))
    labels = pd.Index(points["label"].unique())
    longest = points["label"].str.len().max()
    figure, panels = style.panels(
        len(groups),
        width=max(2.3, 3.5 / len(groups)) + 0.06 * longest / min(len(groups), 3),
        height=0.9 + len(labels) * (0.2 + 0.1 * len(models)),
        sharey=True,
    )
    offsets = dict(
        zip(models, np.arange(1, len(models) + 1) * 0.6 / (len(models) + 1), strict=True)
    )
    for axes, (name, rows) in zip(panels, groups, strict=True):
        rows = rows.assign(place=labels.get_indexer(rows["label"]) - 0.15)
        for model, own in rows.groupby("model", sort=False):
            look = models[str(model)]
            place = own["place"] + offsets[str(model)]
            axes.hlines(place, own["lower"], own["upper"], color=look["color"])
            axes.plot(own["predicted"], place, "|", color=look["color"])
        observed(axes, rows, sideways=True)
        if kind == "contrasts":
            style.zero(axes)
        axes.set_yticks(range(len(labels)), [style.literal(label) for label in labels])
        axes.set_ylim(len(labels) - 0.4, -0.5)
        style.label(axes, x=str(name))
    return figure
