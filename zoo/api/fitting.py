"""`zoo.fit` and `zoo.build`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from zoo.cards.registry import card, register
from zoo.families.contract import Family
from zoo.families.lookup import family_named
from zoo.inference.sampler import SAMPLER_SETTINGS, check_backend
from zoo.inference.sweeps.checkpoint import seed_in
from zoo.inference.verdict import warn_unless_ok
from zoo.reading.reader import read
from zoo.record import OPTIMISERS, settled_seed
from zoo.spec.card import Card

if TYPE_CHECKING:
    import pymc as pm

# Every other argument of `fit` shapes the model, and goes to its family.
_GENERAL = ("model", "data", "seed", "method", "columns", "rt_unit", "backend", "progress")
_SETTINGS = (*SAMPLER_SETTINGS, "checkpoint", "starts")


def fit(
    model: str | Card,
    data: Any,
    *,
    seed: int | None = None,
    method: str = "auto",
    priors: Mapping[str, Any] | None = None,
    fixed: Mapping[str, float] | None = None,
    free: Sequence[str] | str | None = None,
    formulas: Mapping[str, str] | Sequence[str] | str | None = None,
    correlate: bool | Sequence[str] | None = None,
    factors: Sequence[str] | None = None,
    correct: str | None = None,
    outcome_scale: float | None = None,
    initial_value: float | None = None,
    initial_context: float | None = None,
    contaminant: float | None = None,
    stray_window: float | None = None,
    misses: str | None = None,
    rt_range: tuple[float | None, float | None] | None = None,
    response: str | None = None,
    random_slopes: bool | None = None,
    columns: Mapping[str, str] | None = None,
    rt_unit: str | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int | None = None,
    cores: int | None = None,
    target_accept: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    starts: int | None = None,
    backend: str = "numba",
    progress: bool | None = None,
) -> xr.DataTree:
    """Fit a model, and warn if the result fails its verdict.

    >>> fit = zoo.fit("rlddm", zoo.datasets.load("valence_feedback"), seed=1)

    An option that does not apply to the model or the method is an error.

    Args:
        model: A name from `zoo.models()`, or a `Card`, which is then registered.
        data: A pandas or Polars frame, or a path; see `zoo.read`.
        seed: The same seed gives the same draws. Without one, the fit records the one it drew.
        method: For the hierarchical posterior, `"sweeps"`, the default, or `"nuts"`.
            For each participant alone, `"mle"` or `"map"`.
        priors: By parameter: in natural units, as `"95% between 0.05 and 0.5"`; or on the link
            scale, as (mean, sd), a `Prior`, or a dict of its fields.
        fixed: By parameter, in natural units, endpoints included.
        free: Parameters that rest at a default, to be fitted instead.
        formulas: By parameter, in Bambi's syntax; or whole ones, such as `"alpha ~ group"`.
        correlate: Parameters to correlate with one another across participants; True for all.
        factors: The columns that `factorial_ddm` or `anova` crosses.
        correct: For a model without learning, the column with the label of each trial's correct
            option. The drift then runs towards that option, and the bias stays with the responses.
        outcome_scale: The outcomes' divisor; by default the largest that most people received.
        initial_value: The values before learning, in the outcomes' own units.
        initial_context: The context's value before learning, in the outcomes' own units.
        contaminant: The share of stray responses in an RT model; 0.02 by default.
        stray_window: The seconds within which stray responses fall, where no deadline is known.
        misses: `"model"` to score missed trials, `"condition"` if they were removed from the
            table, or `"ignore"`. By default the table decides.
        rt_range: The shortest and longest RT that you kept, in seconds; None for no limit. Each
            trial is then scored given an RT between them.
        response: The column that `anova` explains.
        random_slopes: Whether `anova` lets within-participant effects vary; True by default.
        columns: Our column name -> yours.
        rt_unit: `"s"` or `"ms"`.
        draws: For each chain. By default, as many as the verdict needs.
        tune: Warm-up for each chain; by default 300 sweeps, or 400 draws of NUTS.
        chains: 4 by default.
        cores: How many chains run at once; by default all.
        target_accept: By default 0.75 for sweeps; for NUTS 0.85, and more if draws diverge.
        checkpoint: A file in which to keep the sweeps, so that the same call resumes after a kill.
        starts: For an optimiser. By default 10, and up to 320 until two agree.
        backend: `"numba"`, or `"jax"` for a GPU.
        progress: Whether to show a progress bar; by default, in a terminal or a notebook.

    Returns:
        A plain `xarray.DataTree`, which ArviZ reads. Its plots take at most 40 panels, so name
        some variables, as in `az.plot_trace(fit, var_names=["typical"])`.
    """
    given = {name: value for name, value in locals().items() if value is not None}
    name = _registered_name(model)
    family = family_named(name)
    if method not in family.methods:
        raise ValueError(f"`method` for {name!r} is one of {family.methods}, not {method!r}.")
    _check_priors_apply(priors or {}, method)
    check_backend(backend)
    if backend != "numba" and (method in OPTIMISERS or backend not in family.backends):
        raise ValueError("`backend` applies only to sampling a model of trials.")

    settings = {key: value for key, value in given.items() if key in _SETTINGS}
    if method not in OPTIMISERS:
        _refuse_others(settings, [*SAMPLER_SETTINGS, "checkpoint"], f"method={method!r}")
        if checkpoint is not None and not can_resume(family, method, backend):
            raise ValueError("`checkpoint` needs sweeps: nutpie's NUTS cannot be resumed.")
        if checkpoint is not None and seed is None:
            seed = seed_in(checkpoint)
        settings |= {"backend": backend, "progress": progress}
    else:
        _refuse_others(settings, ["starts"], f"method={method!r}")
    options = {key: value for key, value in given.items() if key not in (*_GENERAL, *_SETTINGS)}
    _check_options(name, family, options)

    table = read(data, columns=columns, rt_unit=rt_unit)
    notes = table.attrs.get("notes", [])
    result, verdict = family.fit(
        name, table, options, method=method, seed=settled_seed(seed), notes=notes, **settings
    )
    warn_unless_ok(verdict)
    return result


def build(
    model: str | Card,
    data: pd.DataFrame | Any,
    *,
    columns: Mapping[str, str] | None = None,
    rt_unit: str | None = None,
    **options: Any,
) -> pm.Model:
    """The PyMC model that `fit` samples. It takes those options of `fit` that shape a model.

    >>> model = zoo.build("rlddm", data, fixed={"ndt_context": 0})

    One model serves both back ends: compile it with `mode="JAX"` to run it as a `scan`.
    """
    if options.pop("backend", "numba") != "numba":
        raise ValueError(
            "`backend` does not apply to zoo.build, since a model has none until it is compiled. "
            "Compile it with mode='JAX', or use zoo.fit(..., backend='jax')."
        )
    name = _registered_name(model)
    family = family_named(name)
    options = {key: value for key, value in options.items() if value is not None}
    _check_options(name, family, options)
    return family.build(name, read(data, columns=columns, rt_unit=rt_unit), options)


def can_resume(family: Family, method: str, backend: str) -> bool:
    return "sweeps" in family.methods and method in ("auto", "sweeps") and backend == "numba"


def _check_priors_apply(priors: Mapping[str, Any], method: str) -> None:
    if priors and method == "mle":
        raise ValueError("`priors` does not apply to method='mle'. Use method='map'.")
    named = {field for each in priors.values() if isinstance(each, Mapping) for field in each}
    if method == "map" and (unused := named & {"spread", "effect_spread", "experiment_share"}):
        raise ValueError(
            f"{unused.pop()!r} does not apply to method='map', which has no hierarchy."
        )


def _registered_name(model: str | Card) -> str:
    found = register(model) if isinstance(model, Card) else card(model)
    return found.name


def _check_options(name: str, family: Family, options: Mapping[str, Any]) -> None:
    if not set(family.required) <= set(options):
        needed = " and ".join(f"`{each}`" for each in family.required)
        raise ValueError(f"{name!r} needs {needed}.")
    _refuse_others(options, family.options, repr(name))


def _refuse_others(given: Mapping[str, Any], allowed: Sequence[str], what: str) -> None:
    for name in given:
        if name not in allowed:
            raise ValueError(f"`{name}` does not apply to {what}.")
