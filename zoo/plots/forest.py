"""Estimates with their intervals, a row each, in panels that have their own scales."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.plots import style

_SHORT = 15  # letters in a row's label, with which panels fit side by side


def forest(table: pd.DataFrame) -> tuple[Figure, list[Axes]]:
    """`table` has `axis` and `row`, which are labels, and `mean`, `lower` and `upper`."""
    groups = list(table.groupby("axis", sort=False))
    longest = max((len(line) for text in table["row"] for line in text.splitlines()), default=0)
    abreast = longest < _SHORT and len(groups) > 1
    figure, panels = style.panels(
        len(groups),
        across=3 if abreast else 1 if len(groups) < 4 else 2,
        width=(2.4 if abreast else 3.2) + 0.06 * longest,
        height=0.8 + 0.32 * max(len(own) for _, own in groups),
    )
    for axes, (label, own) in zip(panels, groups, strict=True):
        place = np.arange(len(own))
        axes.hlines(place, own["lower"], own["upper"], color=style.COLOURS[0])
        axes.plot(own["mean"], place, "o", color=style.COLOURS[0], markersize=4)
        axes.set_yticks(place, [style.literal(text) for text in own["row"]])
        axes.set_ylim(len(own) - 0.5, -0.5)
        style.label(axes, x=str(label))
    return figure, panels
