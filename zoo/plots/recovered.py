"""The results of parameter recovery, of model recovery and of a power study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.plots import labels, style
from zoo.plots.words import Words, with_unit
from zoo.recovery.models import ModelRecovery
from zoo.recovery.parameters import Recovery
from zoo.recovery.power import Power

_MOST_INTERVALS = 200
_LEVELS = {
    "participant": "Participants' values",
    "population": "The population's values",
    "participant_sd": "SDs over participants",
    "experiment_sd": "SDs over experiments",
    "participant_correlation": "Correlations over participants",
}


def recovery(
    result: Recovery, parameters: str | Sequence[str] | None = None, *, level: str = "participant"
) -> Figure:
    """Estimated against true values, with the correlation and coverage from `result.summary`.

    >>> zoo.plots.recovery(zoo.recover("gating", design))

    Args:
        result: From `zoo.recover`.
        parameters: Which to show.
        level: `"participant"`, in natural units; or `"population"`, `"participant_sd"` or
            `"experiment_sd"`, on the link scale, with a panel for each term; or
            `"participant_correlation"`.
    """
    if not isinstance(result, Recovery):
        raise TypeError(f"Expected the result of zoo.recover, not {type(result).__name__}.")
    labels.chosen([level], result.estimates["level"].unique(), "level")
    table = result.estimates[result.estimates["level"] == level]
    names = labels.chosen(parameters, table["parameter"].unique(), "parameters")
    groups = list(table[table["parameter"].isin(names)].groupby(["parameter", "term"], sort=False))
    summary = result.summary.set_index(["level", "parameter", "term"]).to_dict("index")
    figure, panels = style.panels(len(groups), width=2.4, height=2.5)
    bars, words = False, Words(result.parameters)
    for axes, ((name, term), rows) in zip(panels, groups, strict=True):
        colour = style.COLOURS[0]
        few = len(rows) <= _MOST_INTERVALS
        if few and rows["lower"].notna().any():
            axes.vlines(rows["true"], rows["lower"], rows["upper"], color=colour, alpha=0.25)
            bars = True
        axes.plot(rows["true"], rows["estimate"], ".", color=colour, alpha=0.8 if few else 0.3)
        natural = level == "participant"
        if natural and words.is_logged(name) and style.spans_decades(rows[["true", "estimate"]]):
            style.logged(axes.xaxis)
            style.logged(axes.yaxis)
        style.diagonal(axes)
        unit = words.unit(name) if natural else "link scale"
        unit = "correlation" if level == "participant_correlation" else unit
        style.label(axes, x=with_unit("True", unit), y=with_unit("Estimated", unit))
        own = summary[level, name, term]
        forms = {"pooled_correlation": "r = {:.2f}"}
        forms |= {"correlation": ", within {:.2f}"} if natural else {}
        forms |= {"coverage": "\ncoverage {:.0%}"}
        figures = "".join(form.format(own[x]) for x, form in forms.items() if pd.notna(own[x]))
        subject = name if term in ("", "Intercept") else f"{name}[{term}]"
        style.title(axes, f"{words.name(subject)}\n{figures.strip()}")
    ok = result.verdicts["ok"]
    sentences = {
        f"{_LEVELS[level]} in {len(ok)} simulated data sets.": True,
        "Within: r inside a data set.": level == "participant",
        "Bars: 95% intervals.": bars,
    }
    _caption(figure, result, sentences)
    return figure


def power(result: Power, parameters: str | Sequence[str] | None = None) -> Figure:
    """How often each effect was found, against the number of participants.

    >>> zoo.plots.power(zoo.power(pilot, participants=[20, 40, 80]))
    """
    if not isinstance(result, Power):
        raise TypeError(f"Expected the result of zoo.power, not {type(result).__name__}.")
    table = result.summary
    names = labels.chosen(parameters, table["parameter"].unique(), "parameters")
    groups = list(table[table["parameter"].isin(names)].groupby(["parameter", "term"], sort=False))
    figure, panels = style.panels(len(groups), width=3.2, sharey=True)
    for axes, ((name, term), rows) in zip(panels, groups, strict=True):
        sizes, true = rows["participants"], rows["true"].iloc[0]
        axes.vlines(sizes, rows["lower"], rows["upper"], color=style.COLOURS[0], alpha=0.4)
        axes.plot(sizes, rows["power"], **style.series(0), clip_on=False)
        axes.axhline(0.8 if true else 0.05, color=style.GUIDE, linewidth=0.8, zorder=0)
        axes.set(ylim=(0, 1), xticks=sizes, xlabel="Participants")
        axes.set_ylabel("Power" if true else "False alarms")
        style.title(
            axes, f"{Words(result.parameters).name(f'{name}[{term}]')}\nTrue effect {true:.3g}"
        )
    meaning = "Share of simulated studies whose 95% interval excludes 0. Bars: its 95% interval."
    _caption(figure, result, {meaning: True})
    return figure


def _caption(figure: Figure, result: Recovery | Power, sentences: dict[str, bool]) -> None:
    ok = result.verdicts["ok"]
    sentences[f"{(~ok).sum()} failed the verdict, and are included."] = not ok.all()
    sentences[f"{len(result.failures)} more gave no fit."] = bool(result.failures)
    style.caption(figure, " ".join(text for text, applies in sentences.items() if applies))


def confusion(result: ModelRecovery, *, group: bool = False) -> Figure:
    """The confusion matrix and its inverse.

    >>> zoo.plots.confusion(zoo.recover_models(["td", "gating"], design))

    Args:
        result: From `zoo.recover_models`.
        group: Whether a model wins a whole data set, and not one participant at a time.
    """
    if not isinstance(result, ModelRecovery):
        raise TypeError(f"Expected the result of zoo.recover_models, not {type(result).__name__}.")
    matrices = {
        "P(best | simulated): rows sum to 1": result.group_confusion if group else result.confusion,
        "P(simulated | best): columns sum to 1": result.group_inverse if group else result.inverse,
    }
    side = 1.7 + 0.4 * len(result.confusion) + 0.04 * max(map(len, result.confusion.index))
    figure, panels = style.panels(2, width=side + 0.3, height=side)
    for axes, (meaning, matrix) in zip(panels, matrices.items(), strict=True):
        _matrix(axes, matrix)
        style.title(axes, meaning)
    unit = "whole simulated data sets" if group else "simulated participants"
    lost = f" {len(result.failures)} data sets gave no fit." if result.failures else ""
    style.caption(figure, f"Shares of {unit}.{lost}")
    return figure


def _matrix(axes: Axes, matrix: pd.DataFrame) -> None:
    shades = colormaps["Blues"].with_extremes(bad="#dddddd")
    axes.imshow(matrix, cmap=shades, vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(matrix.to_numpy()):
        axes.text(
            column,
            row,
            "none" if np.isnan(share) else f"{share:.2f}",
            color="white" if share > 0.6 else style.INK,
            fontsize=style.FONT_SIZE - 1,
            ha="center",
            va="center",
        )
    names = [style.literal(name) for name in matrix.index]
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set(xlabel="Best-fitting model", ylabel="Simulated model")
    axes.spines[:].set_visible(False)
