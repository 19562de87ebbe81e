"""The result of `zoo.compare`: how far each model trails the best, and for whom."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.comparison.differences import critical_ratio
from zoo.comparison.result import Comparison
from zoo.intervals import t_margin
from zoo.plots import style


def comparison(result: Comparison) -> Figure:
    """Each model's difference from the best, in total and for each participant.

    >>> zoo.plots.comparison(zoo.compare({"gating": gating, "td": td}))

    BIC and AIC have a third panel, of protected exceedance probabilities. The evidence has only
    the total.
    """
    if not isinstance(result, Comparison):
        raise TypeError("Give the result of zoo.compare itself, not a table derived from it.")
    if result.criterion == "evidence":
        return _odds(result)
    measure = result.measure
    values = result.pointwise[measure]
    place = np.arange(len(result))
    names = _names(result)
    figure, grid = style.grid(
        1,
        2 if measure == "elpd" else 3,
        width=3.2 + 0.03 * max(map(len, names)),
        height=1.2 + 0.35 * len(result),
        sharey=True,
    )
    total, each, *rest = grid[0]
    margin = critical_ratio(values) * result["se_diff"]
    _totals(total, names, result[f"{measure}_diff"], margin)
    style.title(total, "Total, with 95% interval")

    personal = (values - values[0]).groupby("participant").sum()
    offsets = np.linspace(-0.25, 0.25, personal.sizes["participant"])
    for row, name in enumerate(result.index[1:], start=1):
        each.plot(personal.sel(model=name), row + offsets, ".", color=style.COLOURS[0], alpha=0.6)
    style.title(each, "Each participant")
    for axes in (total, each):
        style.zero(axes)
        score = "Log predictive density" if measure == "elpd" else measure.upper()
        style.label(axes, x=f"{score} less the best model's")
    for axes in rest:
        axes.barh(place, result["protected_exceedance"], 0.6, color=style.COLOURS[0])
        axes.set(xlim=(0, 1), xlabel="Protected exceedance probability")
        style.title(axes, "The most common model")

    better = "Higher" if measure == "elpd" else "Lower"
    criterion = "K-fold" if result.criterion == "kfold" else result.criterion.upper()
    style.caption(figure, f"{criterion} by {result.unit}. {better} is better. {_winner(result)}.")
    return figure


def _odds(result: Comparison) -> Figure:
    names = _names(result)
    width = 4.2 + 0.06 * max(map(len, names))
    figure, [axes] = style.panels(1, width=width, height=1.2 + 0.35 * len(result))
    _totals(axes, names, result["log_bf"], t_margin(np.inf) * result["log_bf_error"])
    style.zero(axes)
    axes.set_xlabel("Log Bayes factor against the best model")
    style.caption(figure, f"Bars: 95% numerical error. Higher is better. {_winner(result)}.")
    return figure


def _totals(axes: Axes, names: list[str], difference: pd.Series, margin: pd.Series) -> None:
    place = np.arange(len(names))
    axes.hlines(place, difference - margin, difference + margin, color=style.COLOURS[0])
    axes.plot(difference, place, "o", color=style.COLOURS[0], markersize=4)
    axes.set_yticks(place, names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _names(result: Comparison) -> list[str]:
    return [style.literal(x) + ("" if ok else " (failed)") for x, ok in result["ok"].items()]


def _winner(result: Comparison) -> str:
    return f"Clear winner: {result.index[0]}" if result.clear else "No clear winner"
