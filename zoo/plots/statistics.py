"""A check's statistics, such as a task's signature: a panel for each, laid out by its labels."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.plots import style
from zoo.plots.words import sentence

type Looks = dict[str, dict[str, Any]]

_FEW_TICKS = 5


def statistics_figure(
    table: pd.DataFrame, models: Looks, axis_labels: Mapping[str, tuple[str, str]]
) -> Figure:
    """A label such as "win, common" is a group and a place in it. Numbers are joined by lines."""
    parts = list(_panels(table))
    figure, panels = style.panels(len(parts), width=3.4 if len(parts) < 4 else 2.9, height=2.7)
    first: dict[str, Axes] = {}
    for axes, (name, group, rows) in zip(panels, parts, strict=True):
        if first.setdefault(name, axes) is not axes:
            axes.sharey(first[name])
        if "place" in rows:
            band(axes, rows, models)
            style.numbered(axes, rows["place"])
        else:
            _points(axes, rows, models)
        title = sentence(name) if name in axis_labels else name
        style.title(axes, f"{title}\n{group}".strip())
        up, across = axis_labels.get(name, ("", ""))
        style.label(axes, x=across, y=up)
    return figure


def _panels(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each one's statistic, group and rows, which have a `place` where the labels are numbers."""
    for name, rows in table.groupby("statistic", sort=False):
        parts = rows["label"].str.rpartition(", ")
        rows = rows.assign(group=parts[0], tick=parts[2])
        numbers = _numbers(rows["tick"])
        if not (np.isfinite(numbers).all() and numbers.nunique() > 1):
            yield str(name), "", rows
            continue
        # The bands of several curves would hide each other.
        for group, own in rows.assign(place=numbers).groupby("group", sort=False):
            yield str(name), str(group), own


def _numbers(ticks: pd.Series) -> pd.Series:
    """Many labels that count one thing, from "showing 1" on, are numbers too."""
    parts = ticks.str.rpartition(" ")
    counts = parts[0].nunique() == 1 and ticks.nunique() > _FEW_TICKS
    return pd.to_numeric(parts[2] if counts else ticks, errors="coerce")


def band(axes: Axes, rows: pd.DataFrame, models: Looks) -> None:
    """Each model's line and band over `place`, and the observed points."""
    rows = rows.sort_values("place")
    for name, look in models.items():
        own = rows[rows["model"] == name]
        ends = own["lower"], own["upper"]
        if len(own) == 1:  # A band through one point has no width.
            axes.vlines(own["place"], *ends, color=look["color"], alpha=0.3, linewidth=6)
        else:
            axes.fill_between(own["place"], *ends, color=look["color"], alpha=0.2, linewidth=0)
        line: dict[str, Any] = look | {"marker": "_" if len(own) == 1 else ""}
        axes.plot(own["place"], own["predicted"], **line)
    observed(axes, rows, linestyle="" if models else "-")


def observed(axes: Axes, rows: pd.DataFrame, *, sideways: bool = False, **look: Any) -> None:
    """The data with their standard errors: once, unless the models disagree on what is correct."""
    seen, marks = rows.drop_duplicates(["place", "observed"]), style.OBSERVED | look
    place, value, error = seen["place"], seen["observed"], seen["observed_se"]
    bars = axes.hlines if sideways else axes.vlines
    bars(place, value - error, value + error, color=marks["color"], linewidth=0.8)
    axes.plot(*((value, place) if sideways else (place, value)), **marks)


def _points(axes: Axes, rows: pd.DataFrame, models: Looks) -> None:
    """Each model's interval stands beside the observed point, and a gap parts the groups."""
    ticks = rows.drop_duplicates("label").set_index("label")
    ticks = ticks.assign(order=pd.factorize(ticks["group"])[0]).sort_values("order", kind="stable")
    ticks["place"] = np.arange(len(ticks)) + 0.6 * ticks["order"]
    step = 0.16 if len(models) < 5 else 0.7 / len(models)
    rows = rows.assign(place=rows["label"].map(ticks["place"]) - step * len(models) / 2)
    for index, (name, look) in enumerate(models.items(), start=1):
        own = rows[rows["model"] == name]
        place = own["place"] + step * index
        axes.vlines(place, own["lower"], own["upper"], color=look["color"])
        axes.plot(place, own["predicted"], "_", color=look["color"])
    observed(axes, rows)

    style.named(axes, ticks["place"], ticks["tick"].tolist())
    axes.set_xlim(-0.6, ticks["place"].max() + 0.6)
    if (ticks["group"] != "").any():
        middles = ticks.groupby("group", sort=False)["place"].mean()
        above = axes.secondary_xaxis("top")
        above.set_xticks(middles, [style.literal(group) for group in middles.index])
        above.tick_params(length=0, labelsize=style.FONT_SIZE - 1)
        above.spines["top"].set_visible(False)
