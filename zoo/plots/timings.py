"""The tables behind the plots of RT quantiles, from trials alone, from fits or from a check."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from zoo.api.checking import check, conditions_of
from zoo.checks.course import column_along, course_of, position_label
from zoo.checks.distributions import (
    QUANTILES,
    TRIAL_BINS,
    Distributions,
    checked_quantiles,
    without_unplaced,
)
from zoo.checks.measures import StandardErrors
from zoo.checks.named import named_models, same_trials
from zoo.checks.result import Check
from zoo.checks.scoring import OPPOSITES
from zoo.errors import require_count
from zoo.plots.behaviour import Trials, trials_of
from zoo.plots.labels import chosen
from zoo.table import checks

_TABLES = ("quantiles", "quantile_curves", "shares", "rt_bins")


class Timings(NamedTuple):
    """As in a `Check`. For trials alone, `model` and the predictions are empty."""

    quantiles: pd.DataFrame
    quantile_curves: pd.DataFrame
    shares: pd.DataFrame
    rt_bins: pd.DataFrame
    by: list[str]
    along: str | None
    position: str


def timings_of(source: Any, by: Any, participant: Any, options: Mapping[str, Any]) -> Timings:
    """`participant` is None for the average; or else one id, several, or "all"."""
    apart = [] if participant is None else ["participant"]
    if isinstance(source, Check):
        if given := [*options, *([] if by is None else ["by"])]:
            raise ValueError(f"`{given[0]}` cannot change a finished check; see zoo.check.")
        if apart and "participant" not in source.by:
            raise ValueError(
                "This check averaged over participants. Add 'participant' to its `by`."
            )
        timings = _of_check(source)
    elif _are_fits(source):
        fits = named_models(source)
        table = same_trials(list(fits.values()))
        by = conditions_of(by, table, fits, column_along(table, options.get("along")))
        timings = _of_check(check(fits, by=[*apart, *by], **options))
    else:
        for name in set(options) - {"along", "correct", "quantiles", "bins"}:
            raise ValueError(f"`{name}` does not apply to trials alone. Give a fit.")
        trials = trials_of(source)
        along = column_along(trials.table, options.get("along"))
        by = list(dict.fromkeys([*apart, *conditions_of(by, trials.table, {}, along)]))
        timings = _of_trials(trials, by, **{**options, "along": along})
    if not (timings.quantiles["statistic"] == "rt").any() or timings.shares.empty:
        raise ValueError("This plot needs a `choice` and an `rt`, and any model must explain both.")
    if participant is None or (isinstance(participant, str) and participant == "all"):
        return timings
    ids = chosen(participant, timings.quantiles["participant"].unique().tolist(), "participant")
    tables = [getattr(timings, name) for name in _TABLES]
    return timings._replace(
        **{x: each[each["participant"].isin(ids)] for x, each in zip(_TABLES, tables, strict=True)}
    )


def _are_fits(source: Any) -> bool:
    if isinstance(source, xr.DataTree):
        return True
    members = source.values() if isinstance(source, Mapping) else source
    several = isinstance(source, Mapping | list | tuple)
    return several and any(isinstance(each, xr.DataTree) for each in members)


def _of_check(result: Check) -> Timings:
    return Timings(
        **{name: getattr(result, name) for name in _TABLES},
        by=list(result.by),
        along=result.along,
        position=result.display.position,
    )


def _of_trials(
    trials: Trials,
    by: list[str],
    *,
    along: pd.Series | None,
    correct: str | None = None,
    quantiles: Sequence[float] = QUANTILES,
    bins: int = TRIAL_BINS,
) -> Timings:
    checks.require_columns(trials.table, ["choice", "rt"], "a plot of RT quantiles")
    bins, shares = require_count("bins", bins), checked_quantiles(quantiles)
    design = trials.table[by], trials.owner, course_of(trials.position, along, bins), shares
    layout = Distributions(*design)
    counts = trials.answered & trials.menu.is_free

    def counted(by_name: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {name: np.where(counts, each, np.nan)[None] for name, each in by_name.items()}

    responses, averaged = _responses(trials, correct)
    measured = counted({"rt": trials.rt})
    given = measured, counted(responses), counted(averaged) | measured
    errors = dict(Distributions(*design, StandardErrors).statistics(*given))
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _TABLES}
    for key, values in layout.statistics(*given):
        if key.table in parts:
            rows = layout.labels(key).assign(observed=values[0], observed_se=errors[key][0])
            parts[key.table].append(without_unplaced(rows))
    nothing = {"model": "", "predicted": np.nan, "lower": np.nan, "upper": np.nan}
    tables = {
        name: pd.concat(each, ignore_index=True).dropna(subset="observed").assign(**nothing)
        for name, each in parts.items()
    }
    name = None if along is None else str(along.name)
    return Timings(**tables, by=by, along=name, position=position_label(trials.table))


def _responses(
    trials: Trials, correct: str | None
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Which kind each response was, and the shares that are worth following."""
    if (right := trials.accuracy(correct)) is None:
        return trials.places, trials.shares
    return dict(zip(OPPOSITES["accuracy"], (right, 1 - right), strict=True)), {"accuracy": right}
