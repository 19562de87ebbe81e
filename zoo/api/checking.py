"""`zoo.check`: observed behaviour beside what one or more fits predict."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from zoo import record
from zoo.checks.course import Along, column_along, position_label
from zoo.checks.distributions import QUANTILES, TRIAL_BINS, checked_quantiles
from zoo.checks.groups import Statistics, between_participants
from zoo.checks.named import named_models, same_trials
from zoo.checks.reduction import OwnStatistics, Wanted
from zoo.checks.result import TAKEN, VALUES, Check, Display
from zoo.errors import require_count
from zoo.families.lookup import family_of
from zoo.simulation.prediction import Request
from zoo.simulation.study import card_of
from zoo.table import checks
from zoo.table.factors import is_factor

# Each table's labels, after `model` and `statistic`; None stands for the `by` columns.
_LABELS: dict[str, list[Any]] = {
    "conditions": [None],
    "contrasts": ["factor", "contrast"],
    "curves": [None, "bin", "trial"],
    "quantiles": [None, "response", "quantile"],
    "quantile_curves": [None, "bin", "trial", "response", "quantile"],
    "shares": [None, "response"],
    "rt_bins": [None, "bin"],
    "statistics": ["label"],
    "symptoms": ["finding"],
}
_USUAL_FACTORS = ("valence", "feedback", "condition", "group")
_MOST_LEVELS = 8
_BEHAVIOUR = ("choice", "accuracy", "rt", "outcome", "outcome_unchosen", "hit")


def check(
    fits: xr.DataTree | Mapping[str, xr.DataTree] | Sequence[xr.DataTree],
    *,
    by: str | Sequence[str] | None = None,
    along: Along = None,
    bins: int = TRIAL_BINS,
    quantiles: Sequence[float] = QUANTILES,
    statistics: Statistics | None = None,
    correct: str | None = None,
    draws: int = 200,
    source: str | None = None,
    one_step_ahead: bool = False,
    schedule: Any = None,
    seed: int | None = None,
) -> Check:
    """Compare observed behaviour with that of simulated learners.

    >>> result = zoo.check({"rlddm": fit, "q_ddm": other}, by=["valence", "feedback"], seed=1)
    >>> result.contrasts

    Only statistics are kept, so memory does not grow with `draws`. Forced trials do not count.

    Args:
        fits: A fit, or several of the same trials, in a list or by name.
        by: The columns that define conditions. By default the factors in the fits' formulas and
            any of `valence`, `feedback`, `condition` and `group`; failing those, `context`.
            A column named here that lies between participants also splits a task's signature.
        along: A column for the curves to run along, in place of the trial's position; or a named
            Series with the index of `zoo.trials(fit)`. Replications keep its observed values, so
            it must not follow from behaviour.
        bins: The most points on a curve. Each has about as many trials.
        quantiles: Which quantiles of RT to compare.
        statistics: By name, functions from a trial table to a number or a Series.
        correct: A column with the label of each trial's correct option. By default the fit's own;
            or an `accuracy` column says; or else it is the option that pays most, if any does.
        draws: How many replications.
        source: As in `zoo.predict`, as are the next two.
        one_step_ahead: Predict each trial from the observed trials before it.
        schedule: What each option pays, for the fits that learn.
        seed: The same seed gives the same results.
    """
    named = named_models(fits)
    seed = record.settled_seed(seed)
    table = same_trials(list(named.values()))
    shares = checked_quantiles(quantiles)
    if statistics is not None and not isinstance(statistics, Mapping):
        raise TypeError("`statistics` is a dict of functions, by name.")
    column = column_along(table, along)
    is_given, by = by is not None, conditions_of(by, table, named, column)
    groups = between_participants(table, by) if is_given else []
    wanted = Wanted(by, require_count("bins", bins), shares, correct, column, groups)
    along = None if column is None else str(column.name)
    if behaviour := [name for name in wanted.columns if name in _BEHAVIOUR]:
        raise ValueError(f"{behaviour[0]!r} differs between replications; use it in `statistics`.")
    paid = [name for name, fit in named.items() if family_of(fit).takes_schedule(fit)]

    found: dict[str, list[pd.DataFrame]] = {kind: [] for kind in _LABELS}
    notes: dict[str, tuple[str, ...]] = {}
    included: set[str] = set()
    axes: dict[str, tuple[str, str]] = {}
    for name, fit in named.items():
        # If no model takes the schedule, the first one refuses it.
        own_schedule = schedule if name in paid or not paid else None
        request = Request(draws, None, source, one_step_ahead, own_schedule)
        own = OwnStatistics(statistics or {})
        rng = np.random.default_rng(seed)
        tables, notes[name] = family_of(fit).check(fit, request, wanted, own, rng)
        included.update(own.included)
        axes |= own.axes
        for kind, parts in {**tables, "statistics": list(own.tables())}.items():
            found[kind] += [part.assign(model=name) for part in parts if len(part)]

    def joined(kind: str) -> pd.DataFrame:
        labels = [x for label in _LABELS[kind] for x in (wanted.by if label is None else [label])]
        if "trial" in labels and along not in (None, "trial"):
            labels.insert(labels.index("trial") + 1, along)
        whole = pd.concat(found[kind] or [pd.DataFrame()], ignore_index=True)
        return whole.reindex(columns=["model", "statistic", *labels, *VALUES])

    whole = {kind: joined(kind) for kind in _LABELS}
    signature = tuple(x for x in whole["statistics"]["statistic"].unique() if x in included)
    learns = any(card_of(fit).learns for fit in named.values()) if len(whole["curves"]) else False
    kind = "curves" if along else _usual_kind(whole, bool(signature), learns)
    return Check(
        **whole,
        by=tuple(by),
        notes=notes,
        draws=draws,
        seed=seed,
        signature=signature,
        along=along,
        display=Display(kind, position_label(table), axes),
    )


def _usual_kind(tables: Mapping[str, pd.DataFrame], has_signature: bool, learns: bool) -> str:
    if has_signature:
        return "statistics"
    if learns:
        return "curves"
    return "quantiles" if len(tables["rt_bins"]) else "conditions"


def conditions_of(
    by: Any, table: pd.DataFrame, fits: Mapping[str, xr.DataTree], along: pd.Series | None = None
) -> list[str]:
    """The columns that `by` names, or its default for these fits."""
    if by is None:
        by = usual_conditions(table, list(fits.values()), along)
    by = list(dict.fromkeys([by] if isinstance(by, str) else by))
    checks.require_columns(table, by, "`by`")
    for name in by:
        if name in TAKEN:
            raise ValueError(f"The results have a {name!r} of their own; rename that column.")
        if along is not None and name == along.name:
            raise ValueError(f"{name!r} is in both `by` and `along`. Give it once.")
        checks.require_filled(table, name)
    return by


def usual_conditions(
    table: pd.DataFrame, fits: list[xr.DataTree], along: pd.Series | None
) -> list[str]:
    options = [record.recorded(fit, "options") for fit in fits]
    formulas = [text for each in options for text in each.get("formulas", {}).values()]
    words = re.findall(r"\w+", " ".join(formulas))
    names = [name for each in options for name in each.get("factors", [])]
    names += [word for word in words if word in table and is_factor(table[word])]
    known = [table.columns, *(family_of(fit).condition_columns(fit) for fit in fits)]
    taken = [*TAKEN, "participant", None if along is None else along.name]

    def usable(name: str) -> bool:
        if name in taken or not all(name in each for each in known):
            return False
        return 1 < table[name].nunique() <= _MOST_LEVELS and bool(table[name].notna().all())

    names = list(dict.fromkeys([*names, *_USUAL_FACTORS]))
    return list(filter(usable, names)) or list(filter(usable, ["context"]))
