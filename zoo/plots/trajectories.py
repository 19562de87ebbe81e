"""A fit's latent variables, trial by trial."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from zoo.checks.course import position_label
from zoo.inference.stored import problem_of
from zoo.inference.verdict import diagnose
from zoo.plots import labels, style
from zoo.plots.words import Words, usual_unit
from zoo.problem.problem import Problem
from zoo.record import is_sampled
from zoo.results.latents import latents as latent_table
from zoo.table.factors import as_text, levels_of

_KEYS = ("experiment", "participant", "session", "context", "trial")
_MOST_COLUMNS = 8
_MOST_USUAL_ROWS = 4
_MOST_JOINED = 500  # trials
_IN_OUTCOME_UNITS = re.compile(r"value(_\d+|_chosen)?|context_(value|error)|.*prediction_error.*")


def latents(
    fit: xr.DataTree,
    quantities: str | Sequence[str] | None = None,
    *,
    participant: Any = None,
    session: Any = None,
    context: Any = None,
    draws: int = 200,
) -> Figure:
    """One participant's trajectories from `zoo.latents` in one session, a column for each context.

    >>> zoo.plots.latents(fit, ["value", "drift"], participant=3)

    Args:
        fit: A fit of a model of trials.
        quantities: Columns of `zoo.latents`, a row of panels each. `"value"` draws `value_1`,
            `value_2` and so on together. By default the values, the prediction error, what
            else is learned, and the first quantity of the response that changes.
        participant: By default the first.
        session: By default that participant's first.
        context: One or several; by default all.
        draws: How many posterior draws to use.
    """
    table = latent_table(fit, draws=draws).reset_index(drop=True)
    families = _families([name for name in table if name not in _KEYS])
    problem = problem_of(fit)
    available = families | {name: [name] for own in families.values() for name in own}
    names = labels.chosen(quantities or _usual(problem, table, families), available, "quantities")
    rows = [(name, available[name]) for name in names]
    table["position"] = problem.setup.decisions.firsts.position + 1

    place = []
    for key, wanted in (("participant", participant), ("session", session)):
        if np.ndim(wanted):
            raise ValueError(f"This plot shows one {key}, not {wanted!r}.")
        known = levels_of(table[key]) if key in table else []
        if known or wanted is not None:
            (label,) = labels.chosen(known[0] if wanted is None else [wanted], known, key)
            table = table[table[key] == label]
            place.append(f"{key} {label}")
    contexts = labels.chosen(
        context, levels_of(table["context"]) if "context" in table else [], "context"
    )
    if len(contexts) > _MOST_COLUMNS:
        raise ValueError(f"There are {len(contexts)} contexts. Choose a few with `context`.")
    columns = [table[table["context"] == each] for each in contexts] or [table]

    figure, panels = style.grid(
        len(rows),
        len(columns),
        width=max(1.9, 6 / len(columns)),
        height=1.6,
        sharex="col",
        sharey="row",
    )
    words = Words({each.name: each for each in problem.setup.card.parameters})
    joined = problem.setup.card.learns and max(map(len, columns)) <= _MOST_JOINED
    for (name, members), row in zip(rows, panels, strict=True):
        for axes, own in zip(row, columns, strict=True):
            for index, member in enumerate(members):
                _trajectory(axes, own.sort_values("position"), member, index, joined)
        unit = _unit(problem, words, name)
        what = words.name(name)
        style.label(row[0], y=f"{what}\n({unit})" if unit else what)
        if len(members) > 1:
            row[-1].legend(
                row[-1].lines,
                _options(problem, members),
                fontsize=style.FONT_SIZE - 1,
                frameon=False,
                loc="upper left",
                bbox_to_anchor=(1, 1),
            )
    for axes, label in zip(panels[0], contexts, strict=False):
        style.title(axes, style.condition(["Context"], [label]))
    for axes in panels[-1]:
        axes.set_xlabel(position_label(problem.setup.table))
        style.numbered(axes, table["position"])
    sampled = is_sampled(fit)
    meaning = "Posterior means and central 95% intervals" if sampled else "Estimates"
    style.caption(figure, f"{meaning} for {', '.join(place)}.{labels.caution(diagnose(fit))}")
    return figure


def _families(columns: list[str]) -> dict[str, list[str]]:
    """Quantities by name, with those of each option together and their intervals left out."""
    families: dict[str, list[str]] = {}
    for name in columns:
        stem, _, end = name.rpartition("_")
        if not (end in ("sd", "lower", "upper") and stem in columns):
            families.setdefault(stem if end.isdigit() else name, []).append(name)
    return families


def _usual(problem: Problem, table: pd.DataFrame, families: dict[str, list[str]]) -> list[str]:
    def changes(name: str) -> bool:
        within = table.groupby("participant", observed=True)[families[name]].nunique()
        return bool((within > 1).any(axis=None))

    # Where a row has several decisions, the first may teach nothing.
    errors = [name for name in families if name.endswith("prediction_error") and changes(name)]
    learned = ["value", *errors[:1], *problem.traced.learner.state]
    names = [name for name in dict.fromkeys(learned) if name in families][: _MOST_USUAL_ROWS - 1]
    changing = [name for name in problem.traced.quantities if name in families and changes(name)]
    return [*names, *changing[:1]] or list(families)[:_MOST_USUAL_ROWS]


def _trajectory(axes: Any, table: pd.DataFrame, name: str, index: int, joined: bool) -> None:
    """Unless one trial leads to the next, a line through them would only fill the panel."""
    look = style.series(index) | {"markersize": 2 if len(table) <= 100 else 1, "linewidth": 1}
    axes.plot(table["position"], table[name], **look | ({} if joined else {"linestyle": ""}))
    if f"{name}_lower" in table:
        ends = table[f"{name}_lower"], table[f"{name}_upper"]
        shade = axes.fill_between if joined else axes.vlines
        shade(
            table["position"], *ends, color=look["color"], alpha=0.25, linewidth=0.5 * (not joined)
        )


def _options(problem: Problem, members: list[str]) -> list[str]:
    menu = problem.setup.decisions.menu
    if len(menu.names) == len(members):
        return [style.literal(f"Choice {as_text(name)}") for name in menu.names]
    return [f"Option {name.rpartition('_')[2]}" for name in members]


def _unit(problem: Problem, words: Words, name: str) -> str:
    unit = words.unit(name) if name in words.parameters else usual_unit(name)
    if unit == "scaled outcome" or _IN_OUTCOME_UNITS.fullmatch(name):
        return "" if problem.units.outcome_scale is None else "scaled outcome"
    return unit
