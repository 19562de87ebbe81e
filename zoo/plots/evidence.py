"""The answers to a study's questions: contrasts, correlations and Bayes factors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from zoo.api import tables
from zoo.families.lookup import describe
from zoo.inference.verdict import diagnose
from zoo.plots import labels, style
from zoo.plots.forest import forest
from zoo.plots.words import Words, with_unit
from zoo.record import is_sampled
from zoo.results.bayes_factors import LOWER_BOUND
from zoo.results.correlations import correlations as correlation_table

_MOST_ROWS = 30
_WEAK = np.log(3)
_LINEAR = 10  # how far from 0 the axis of log Bayes factors is linear


def contrasts(
    fit: xr.DataTree, factor: str | None = None, *, by: str | Sequence[str] = ()
) -> Figure:
    """The differences of `zoo.contrasts`, whose arguments it takes, in natural units.

    >>> zoo.plots.contrasts(fit, "valence", by="feedback")
    """
    table, words, description = tables.contrasts(fit, factor, by=by), Words.of(fit), describe(fit)
    table["axis"] = [
        with_unit(f"{words.name(name)}, difference", description.unit(name))
        for name in table["parameter"]
    ]
    table["row"] = (table["factor"] + ": " + table["contrast"] + "\n" + table["given"]).str.strip()
    figure, panels = forest(table)
    for axes in panels:
        style.zero(axes)
    medians = "Medians of participants' differences, and their 95% intervals."
    style.caption(figure, (labels.POSTERIOR if is_sampled(fit) else medians) + _caution(fit))
    return figure


def correlations(fit: xr.DataTree) -> Figure:
    """The population's correlations, from `zoo.correlations`.

    >>> zoo.plots.correlations(zoo.fit("td", data, correlate=True))
    """
    table, words = correlation_table(fit), Words.of(fit)
    rows = table["first"].map(words.name) + "\nwith " + table["second"].map(words.name)
    figure, [axes] = forest(table.assign(axis="Correlation across participants", row=rows))
    axes.set_xlim(-1, 1)
    style.zero(axes)
    style.caption(figure, labels.POSTERIOR + _caution(fit))
    return figure


def bayes_factors(tested: xr.DataTree | pd.DataFrame) -> Figure:
    """The evidence for each effect of a fit, or for each model or term of an ANOVA.

    >>> zoo.plots.bayes_factors(fit)
    >>> zoo.plots.bayes_factors(zoo.inclusion_bayes_factors(anova))

    Args:
        tested: A sampled fit, for the Bayes factors of `zoo.effects`; or a table from
            `zoo.bayes_factors`, `zoo.inclusion_bayes_factors` or `zoo.two_step_selection`.
    """
    if isinstance(tested, xr.DataTree):
        table, words, caution = tables.effects(tested), Words.of(tested), _caution(tested)
    else:
        table, words, caution = pd.DataFrame(tested), Words({}), ""
    if "log_bf" not in table or table["log_bf"].isna().all():
        raise ValueError("There is no Bayes factor here. That needs a sampled fit with an effect.")
    table = table.dropna(subset="log_bf")
    shown = table[:_MOST_ROWS]
    margin = 2 * shown["error" if "error" in shown else "log_bf_error"]
    ends = {"lower": shown["log_bf"] - margin, "upper": shown["log_bf"] + margin}
    rows = shown.assign(axis="Log Bayes factor", row=_rows(shown, words), mean=shown["log_bf"])
    figure, [axes] = forest(rows.assign(**ends))
    figure.set_figwidth(figure.get_figwidth() + 1)
    axes.axvspan(-_WEAK, _WEAK, color=style.GUIDE, alpha=0.2, linewidth=0, zorder=0)
    style.zero(axes)
    if shown["log_bf"].abs().max() > 5 * _LINEAR:
        axes.set_xscale("symlog", linthresh=_LINEAR)
    beside = axes.secondary_yaxis("right")
    bounds = shown["note"] == LOWER_BOUND if "note" in shown else [False] * len(shown)
    beside.set_yticks(range(len(shown)), list(map(_odds, shown["log_bf"], bounds, strict=True)))
    beside.tick_params(length=0, labelsize=style.FONT_SIZE - 1)
    beside.spines["right"].set_visible(False)
    meaning = "Above 0 favours the row. Shaded: odds within 3 to 1. Bars: 2 numerical errors."
    cut = f" The first {len(shown)} of {len(table)} rows." if len(shown) < len(table) else ""
    style.caption(figure, meaning + cut + caution)
    return figure


def _rows(table: pd.DataFrame, words: Words) -> pd.Series:
    if "parameter" in table:
        names = (table["parameter"] + "[" + table["term"] + "]").map(words.name)
        return (names + "\n" + table.get("contrast", "")).str.strip()
    if "term" not in table and "terms" not in table:
        raise TypeError("For the result of zoo.compare, use zoo.plots.comparison.")
    names = table["term" if "term" in table else "terms"]
    return "Step " + table["step"].astype(str) + ": " + names if "step" in table else names


def _odds(log_bf: float, is_bound: bool) -> str:
    """A large one is written from its logarithm, since it can overflow."""
    exponent, rest = divmod(log_bf / np.log(10), 1)
    size = f"{np.exp(log_bf):.3g}" if -3 <= exponent < 3 else f"{10**rest:.1f}e{exponent:.0f}"
    return f"BF {'>' if is_bound else '='} {size}"


def _caution(fit: xr.DataTree) -> str:
    return labels.caution(diagnose(fit))
