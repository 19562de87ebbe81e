"""Sampling the ANOVA's posterior, for as long as its verdict needs."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd
import xarray as xr

from zoo import record
from zoo.anova.cells import read_design
from zoo.anova.model import REPORTED, jzs_model
from zoo.anova.priors import read_scales
from zoo.anova.stored import design_groups
from zoo.inference.verdict import MAX_DIVERGENT_SHARE, judge_draws
from zoo.limits import require_memory

AUTOMATIC_DRAWS = (1000, 2000, 4000, 8000)
TUNE = 500
TARGET_ACCEPT = 0.85
# Each value is held in both units, and copied as it is converted and diagnosed.
_BYTES_PER_VALUE = 6 * 8


def fit(
    table: pd.DataFrame,
    *,
    response: str,
    factors: Sequence[str],
    random_slopes: bool = True,
    priors: Mapping[str, float] | None = None,
    seed: int,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    progress: bool = True,
    notes: Sequence[str] = (),
) -> xr.DataTree:
    """Fit the ANOVA with every main effect and interaction.

    Without `draws`, sampling starts again with twice as many, from 1,000 up to 8,000 per chain,
    until the verdict is ok. After divergences it also raises `target_accept`, unless that is given.
    """
    _check_settings(target_accept, draws=draws, tune=tune, chains=chains, cores=cores)
    design, found = read_design(table, response, factors, random_slopes)
    model = jzs_model(design, read_scales(design, priors))
    names = [name for name in REPORTED if name in model.named_vars]

    import nutpie

    compiled = nutpie.compile_pymc_model(model, var_names=names)
    run: dict[str, Any] = {
        "tune": TUNE if tune is None else tune,
        "chains": chains,
        "target_accept": TARGET_ACCEPT if target_accept is None else target_accept,
    }
    for attempt, length in enumerate(AUTOMATIC_DRAWS if draws is None else [draws], start=1):
        run |= {"draws": length}
        needed = _BYTES_PER_VALUE * compiled.n_dim * chains * length
        require_memory(needed, "This fit", "Ask for fewer `draws`, or set random_slopes=False.")
        trace = _sample(compiled, run, seed, cores, progress)
        posterior = trace["posterior"].to_dataset()[names]
        # NetCDF cannot store this mix of text and None.
        stats = trace["sample_stats"].to_dataset().drop_vars("divergence_message", errors="ignore")
        # One chain never passes, however long.
        last = draws is not None or attempt == len(AUTOMATIC_DRAWS) or chains == 1
        if last or judge_draws(posterior, stats).ok:
            break
        if target_accept is None and stats["diverging"].mean() > MAX_DIVERGENT_SHARE:
            run["target_accept"] = 1 - (1 - run["target_accept"]) / 3

    if "participant" in posterior.dims:
        posterior = posterior.assign_coords(participant=design.participants)
    return record.assemble(
        {"posterior": posterior, "sample_stats": stats, **design_groups(design)},
        model="anova",
        method="nuts",
        seed=seed,
        table=table,
        options={
            "response": response,
            "factors": [factor.name for factor in design.factors],
            "random_slopes": design.random_slopes,
            "priors": dict(priors or {}),
        },
        run={**run, "attempts": attempt},
        notes=[*notes, *found],
    )


def _check_settings(target_accept: float | None, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise ValueError(f"`{name}` must be a whole number of at least 1, not {count!r}.")
    if target_accept is not None and not 0 < target_accept < 1:
        raise ValueError(f"`target_accept` must be between 0 and 1, not {target_accept!r}.")


def _sample(
    compiled: Any, run: Mapping[str, Any], seed: int, cores: int | None, progress: bool
) -> xr.DataTree:
    import nutpie

    # In blocking mode nutpie answers Ctrl-C with a partial trace.
    sampler = nutpie.sample(
        compiled,
        **run,
        seed=seed,
        cores=cores or min(run["chains"], os.cpu_count() or 1),
        progress_bar=progress,
        save_warmup=False,
        blocking=False,
    )
    try:
        return sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
