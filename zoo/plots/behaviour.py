"""Plots of the data alone: learning curves and response times."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from zoo import record
from zoo.api.checking import usual_conditions
from zoo.checks.course import Along, column_along, course_of, left_out, position_label
from zoo.checks.distributions import without_unplaced
from zoo.checks.measures import Cells, StandardErrors
from zoo.errors import DataError, require_count
from zoo.plots import style, words
from zoo.reading.notes import count
from zoo.reading.reader import read
from zoo.simulation.study import card_of
from zoo.table import checks, streams
from zoo.table.correct import correct_places
from zoo.table.factors import as_text

_MOST_CONDITIONS = 24
_MOST_OPTIONS = 9
_IN_VIEW = 0.99  # of RTs, where the rest would take more than half of the axis


@dataclass(frozen=True)
class Trials:
    table: pd.DataFrame
    owner: np.ndarray
    position: np.ndarray
    menu: streams.Menu  # with one option, always taken, where there is no choice

    @property
    def answered(self) -> np.ndarray:
        return self.menu.response >= 0

    @property
    def places(self) -> dict[str, np.ndarray]:
        """For each option, whether it was taken."""
        names = list(map(as_text, self.menu.names)) or streams.option_columns(self.table)
        return {name: self.menu.response == slot for slot, name in enumerate(names)}

    @property
    def shares(self) -> dict[str, np.ndarray]:
        """Those that are worth following. The first of two only mirrors the second."""
        places = list(self.places.items())
        return {f"chose {name}": taken for name, taken in places[len(places) == 2 :]}

    @property
    def rt(self) -> np.ndarray:
        return checks.response_times(self.table, self.answered, self.owner)

    def accuracy(self, correct: str | None) -> np.ndarray | None:
        """None unless that column, or an `accuracy` column, says what was right."""
        if correct is not None:
            places = correct_places(self.table, self.menu, correct)
            return np.where(places >= 0, self.menu.response == places, np.nan)
        if "accuracy" not in self.table or self.table["accuracy"].isna().all():
            return None
        try:
            return checks.flags(self.table, "accuracy")
        except DataError:  # It holds something else, such as a score.
            return None


def learning_curves(
    data: Any,
    measures: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    along: Along = None,
    bins: int = 12,
    correct: str | None = None,
) -> Figure:
    """Behaviour against the trial's position in its session and context, or against any column.

    >>> zoo.plots.learning_curves(data, by=["valence", "feedback"])
    >>> zoo.plots.learning_curves(data, along="since_reversal", correct="better_option")

    Each participant counts once. Bands are one standard error over participants. Missed trials
    keep their position, and have no value.

    Args:
        data: A fit, or anything that `zoo.read` takes.
        measures: `"choice"`, `"accuracy"`, `"rt"` or any numeric column, a panel each. `"choice"`
            is the share of the second of two options, or of each of several, without forced
            trials. By default accuracy if it is known, or else choice; RT; and whatever else a
            fit explains.
        by: The columns that define a condition, with the default of `zoo.check`. `[]` pools all
            trials.
        along: A column, or a named Series with the table's index, for the horizontal axis.
        bins: The most points on a curve. Each has about as many trials.
        correct: A column with the label of each trial's correct option. By default the fit's own.
    """
    trials = trials_of(data)
    table, correct = trials.table, correct or _own_correct(data)
    column = column_along(table, along)
    course = course_of(trials.position, column, require_count("bins", bins))
    names = _usual_measures(data, trials, correct) if measures is None else _listed(measures)
    curves = [curve for name in names for curve in _curves(trials, name, correct).items()]
    conditions = _conditions(data, table, by, column)
    keys = pd.DataFrame({"condition": conditions.codes, "bin": course.bin})
    cells, errors = Cells(keys, trials.owner), StandardErrors(keys, trials.owner)
    middles = course.places(course.bin).iloc[:, -1]
    points = cells.labels.astype(int).join(middles.rename("place"), on="bin")

    figure, panels = style.panels(len(curves), width=3.3, height=2.6)
    for axes, (label, values) in zip(panels, curves, strict=True):
        found = points.assign(mean=cells.means(values[None])[0], se=errors.means(values[None])[0])
        found, lines = without_unplaced(found).dropna(subset="mean"), []
        for index in range(len(conditions.categories)):
            own, look = found[found["condition"] == index], style.series(index)
            place = style.positions(own["place"])
            lines += axes.plot(place, own["mean"], **look)
            ends = own["mean"] - own["se"], own["mean"] + own["se"]
            axes.fill_between(place, *ends, color=look["color"], alpha=0.18, linewidth=0)
        across = position_label(table) if column is None else words.readable(column.name)
        style.label(axes, x=across, y=label)
        style.numbered(axes, middles.dropna())
    shares = [x for x, (label, _) in zip(panels, curves, strict=True) if " choosing " in label]
    for axes in shares[1:]:
        axes.sharey(shares[0])
        axes.autoscale(axis="y")
    if conditions.categories.tolist() != [""]:
        style.legend(figure, lines, conditions.categories)
    sentences = ["Mean and standard error over participants.", *left_out(column)]
    style.caption(figure, " ".join(sentences))
    return figure


def rt_distributions(
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    bins: int = 40,
    correct: str | None = None,
) -> Figure:
    """Histograms of each response's times, pooled over participants, in a panel for each condition.

    >>> zoo.plots.rt_distributions(data, by="valence")

    The area under a response's histogram is its share of the panel's trials, those without an RT
    included. The caption counts any outliers that lie beyond the axis.

    Args:
        data: A fit, or anything that `zoo.read` takes.
        by: As in `learning_curves`.
        bins: How many, from 0 to the end of the axis.
        correct: As in `learning_curves`. The responses are then correct and wrong ones.
    """
    require_count("bins", bins)
    trials = trials_of(data)
    checks.require_columns(trials.table, ["rt"], "a plot of response times")
    rt, responses = trials.rt, _responses(trials, correct or _own_correct(data))
    if np.isnan(rt).all():
        raise ValueError("No trial has both a choice and an `rt`.")
    conditions = _conditions(data, trials.table, by)
    most, longest = np.nanquantile(rt, [_IN_VIEW, 1])
    edges = np.linspace(0, longest if longest <= 2 * most else 1.2 * most, bins + 1)
    names = conditions.categories
    figure, panels = style.panels(
        len(names), across=4, width=max(2.0, 4 / len(names)), sharex=True, sharey=True
    )
    for axes, condition in zip(panels, names, strict=True):
        rows, steps = conditions == condition, []
        for index, made in enumerate(responses.values()):
            own = rt[rows & made & ~np.isnan(rt)]
            density = np.histogram(own, edges)[0] / rows.sum() / edges[1]
            look = style.series(len(responses) - 1 - index)
            axes.stairs(density, edges, fill=True, color=look["color"], alpha=0.15)
            steps.append(axes.stairs(density, edges, color=look["color"], linewidth=1.2))
        note = f"{rows.sum():,} trials, {np.isnan(rt[rows]).mean():.1%} no RT"
        style.title(axes, f"{condition}\n{note}".strip())
        axes.set_xlabel("RT (s)")
        axes.tick_params(labelbottom=True)
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("Density (1/s)")
    style.legend(figure, steps, responses)
    if beyond := int((rt > edges[-1]).sum()):
        style.caption(figure, f"Beyond the axis: {count(beyond, 'RT')}, up to {longest:,.1f} s.")
    return figure


def trials_of(data: Any) -> Trials:
    table = record.trials(data) if _is_fit(data) else read(data)
    owner = streams.people_of(table).owner
    _, position = streams.streams_of(table, owner, ("session", "context"), order_matters=False)
    menu = streams.menu_of(table, None) if "choice" in table else streams.no_menu(len(table))
    return Trials(table, owner, position, menu)


def _own_correct(data: Any) -> str | None:
    return record.recorded(data, "options").get("correct") if _is_fit(data) else None


def _is_fit(data: Any) -> bool:
    return isinstance(data, xr.DataTree)


def _responses(trials: Trials, correct: str | None) -> dict[str, np.ndarray]:
    if "choice" not in trials.table:
        return {"All responses": trials.answered}
    if (right := trials.accuracy(correct)) is None:
        return {f"Choice {name}": taken for name, taken in trials.places.items()}
    unknown = np.isnan(right) & trials.answered
    kinds = {"Neither": unknown} if unknown.any() else {}
    return kinds | {"Wrong": right == 0, "Correct": right == 1}


def _usual_measures(data: Any, trials: Trials, correct: str | None) -> list[str]:
    table = trials.table
    names = dict.fromkeys(["choice", "rt", *(_explained(data, table) if _is_fit(data) else [])])
    present = [name for name in names if name in table and table[name].notna().any()]
    if not present:
        raise ValueError("No trial has a `choice` or an `rt`. Name a numeric column in `measures`.")
    judged = trials.accuracy(correct) is not None
    return ["accuracy" if judged and name == "choice" else name for name in present]


def _explained(fit: xr.DataTree, table: pd.DataFrame) -> list[str]:
    if response := record.recorded(fit, "options").get("response"):
        return [response]
    scored = [str(name) for name in fit["observed_data"].data_vars if name in table]
    return scored or list(card_of(fit).observed[:1])  # as where a row holds many decisions


def _curves(trials: Trials, name: str, correct: str | None) -> dict[str, np.ndarray]:
    """By axis label, a value for each trial, which is NaN on a missed one."""
    if name == "accuracy" and (right := trials.accuracy(correct)) is not None:
        shares = {name: right}
    else:
        checks.require_columns(trials.table, [name], "a learning curve")
        if name == "rt":
            return {"Mean RT (s)": trials.rt}
        if name != "choice":
            values = checks.numbers(trials.table, name)
            return {words.readable(name): np.where(trials.answered, values, np.nan)}
        shares = trials.shares
    if len(shares) > _MOST_OPTIONS:
        raise ValueError(
            f"There are {len(shares)} options, and a figure holds {_MOST_OPTIONS}. Add a column "
            "that is 1 for the choices of interest and otherwise 0, and name it in `measures`."
        )
    counts = trials.answered & (trials.menu.is_free | ("choice" not in trials.table))
    return {words.statistic(x): np.where(counts, each, np.nan) for x, each in shares.items()}


def _conditions(
    data: Any, table: pd.DataFrame, by: str | Sequence[str] | None, along: pd.Series | None = None
) -> pd.Categorical:
    """Each trial's, by its label."""
    names = usual_conditions(table, [data] * _is_fit(data), along) if by is None else _listed(by)
    checks.require_columns(table, names, "`by`")
    for name in names:
        checks.require_filled(table, name)
    cells = Cells(table[names], np.zeros(len(table), int))
    if len(cells.labels) > _MOST_CONDITIONS:
        raise ValueError(
            f"{', '.join(names)} give {len(cells.labels)} conditions, and a figure holds "
            f"{_MOST_CONDITIONS}. Choose other columns with `by`."
        )
    labels = [style.condition(names, levels) for levels in cells.labels.to_numpy(object)]
    return pd.Categorical.from_codes(cells.number, labels)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
