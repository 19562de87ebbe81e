"""The look that all plots share. It is set on each figure, never in Matplotlib's settings."""

import io
import math
from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from zoo.table.factors import as_text, is_factor

# Okabe and Ito's palette, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", ":", "-.")
INK = "#222222"
GUIDE = "#999999"
FONT_SIZE = 9
_FEW_TICKS, _MOST_TICKS = 5, 10
OBSERVED: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 3.5, "linestyle": ""}


class Plot(Figure):
    """A figure that pyplot does not track, so that a notebook shows it once and then frees it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def grid(
    rows: int, columns: int, *, width: float = 2.6, height: float = 2.3, **sharing: Any
) -> tuple[Figure, Any]:
    """A figure and its 2-D array of axes. `width` and `height` are one panel's, in inches."""
    figure = Plot((columns * width + 0.4, rows * height + 0.4), dpi=120, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing)
    for each in axes.flat:
        each.spines[["top", "right"]].set_visible(False)
        each.tick_params(labelsize=FONT_SIZE - 1)
        each.locator_params(axis="x", nbins=5 if width > 2.5 else 4)
        each.xaxis.label.set_size(FONT_SIZE)
        each.yaxis.label.set_size(FONT_SIZE)
    return figure, axes


def panels(count: int, *, across: int = 3, **layout: Any) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, in even rows of at most `across`."""
    rows = math.ceil(count / across)
    figure, axes = grid(rows, math.ceil(count / rows), **layout)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def literal(text: object) -> str:
    """A user's label, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def _room(axes: Any, *, upright: bool = False) -> int:
    """How many letters fit along one panel."""
    figure, layout = axes.figure, axes.get_gridspec()
    if upright:
        return int(11 * (figure.get_figheight() - 0.4) / layout.nrows)
    return int(12.5 * figure.get_figwidth() / layout.ncols)


def _broken(text: object, room: int) -> str:
    """Into lines at spaces, where it would run into the next panel's."""
    text = str(text)
    if len(text) > room and "\n" not in text:
        text = text.replace(" (", "\n(", 1)  # so that a unit stays whole
    lines = [
        fill(line, room, break_long_words=False, break_on_hyphens=False)
        for line in text.splitlines()
    ]
    return literal("\n".join(lines))


def title(axes: Axes, text: object) -> None:
    axes.set_title(_broken(text, _room(axes)), fontsize=FONT_SIZE)


def label(axes: Axes, *, x: str = "", y: str = "") -> None:
    if x:
        axes.set_xlabel(_broken(x, _room(axes)))
    if y:
        axes.set_ylabel(_broken(y, _room(axes, upright=True)))


def named(axes: Axes, places: Any, names: Sequence[str]) -> None:
    """Ticks along x, which are turned if they cannot fit side by side."""
    room = max(_room(axes) // len(names), 1)
    texts = [_broken(name, room) for name in names]
    if any(len(line) > room for text in texts for line in text.splitlines()):
        texts = list(map(literal, names))
        axes.set_xticks(places, texts, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(places, texts)


def positions(places: pd.Series) -> pd.Series:
    """Where a curve's places lie along x. A factor's levels stand at 0, 1 and so on."""
    return places.cat.codes if is_factor(places) else places


def numbered(axes: Axes, places: pd.Series) -> None:
    """Ticks along x that suit a curve's places."""
    if is_factor(places):
        named(axes, range(len(places.cat.categories)), list(map(as_text, places.cat.categories)))
        return
    own = np.unique(places)
    if (
        1 < len(own) <= _MOST_TICKS
        and own[0] > 0
        and own[-1] > max(30 * own[0], 5 * np.median(own))
    ):
        logged(axes.xaxis)  # as for delays, which would crowd at the left
    elif np.ptp(own) >= 5 or (own % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    elif len(own) <= _FEW_TICKS and (own == own.round(2)).all():
        axes.set_xticks(own)


def spans_decades(values: Any) -> bool:
    """Whether a linear axis would crush most of these values against 0."""
    least, middle, most = np.nanquantile(values, [0, 0.5, 1])
    return bool(least > 0 and most > 10 * middle and most > 30 * least)


def logged(axis: Any) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_major_locator(LogLocator(numticks=5))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def zero(axes: Axes) -> None:
    axes.axvline(0, color=GUIDE, linewidth=0.8, zorder=0)


def caption(figure: Figure, text: str) -> None:
    """Say under the panels what the marks mean."""
    figure.supxlabel(literal(text), fontsize=FONT_SIZE - 1, color="#555555", wrap=True)


def legend(figure: Figure, handles: Sequence[Artist], labels: Iterable[object]) -> None:
    """One legend above the panels. It keeps labels such as `_a`, which Matplotlib would drop."""
    texts = list(map(literal, labels))
    # About 14 characters fill an inch, and the key takes the room of 7.
    across = max(1, int(14 * figure.get_figwidth() / (max(map(len, texts)) + 7)))
    rows = math.ceil(len(texts) / across)
    figure.set_figheight(figure.get_figheight() + 0.2 * rows)
    box = figure.legend(
        handles,
        ["-"] * len(texts),
        loc="outside upper center",
        ncols=math.ceil(len(texts) / rows),
        fontsize=FONT_SIZE - 1,
        frameon=False,
    )
    for entry, text in zip(box.get_texts(), texts, strict=True):
        entry.set_text(text)


def series(index: int) -> dict[str, Any]:
    """A line's colour and marker, so that it differs in greyscale too. Dashes follow the 7th."""
    turn, place = divmod(index, len(COLOURS))
    return {
        "color": COLOURS[place],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[turn % len(DASHES)],
        "markersize": 3.5,
        "linewidth": 1.3,
    }


def diagonal(axes: Axes) -> None:
    """Give both axes one range, and draw the line on which they agree."""
    limits = (*axes.get_xlim(), *axes.get_ylim())
    ends = min(limits), max(limits)
    axes.plot(ends, ends, color=GUIDE, linewidth=0.8, zorder=0)
    axes.set(xlim=ends, ylim=ends)


def condition(columns: Iterable[str], levels: Iterable[object]) -> str:
    """A condition's label. A level that is not a word says nothing without its column's name."""
    pairs = zip(columns, levels, strict=True)
    return ", ".join(x if isinstance(x, str) else f"{name} {as_text(x)}" for name, x in pairs)
