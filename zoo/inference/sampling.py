"""Sample with NUTS, for longer if that is what the verdict takes."""

import os
import time
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
import nutpie
import xarray as xr

from zoo.hierarchy import draws as hierarchy
from zoo.hierarchy.parameters import LINKS
from zoo.inference import verdict
from zoo.inference.guide import guide_for
from zoo.inference.target import check_backend, target_of
from zoo.limits import require_memory
from zoo.modelling.problem import Problem
from zoo.record import labels

DRAWS, TUNE, TARGET_ACCEPT = 1000, 400, 0.85
MAX_DRAWS, MAX_ATTEMPTS = 8000, 4
# Longer runs are not started unasked if their draws would take more than this.
_MAX_AUTOMATIC_BYTES = 500e6
_COPIES = 5  # of the draws, while they are converted and diagnosed


@dataclass(frozen=True)
class Sampler:
    """None leaves a setting to us; any other value is kept in every attempt."""

    draws: int | None = None
    tune: int | None = None
    chains: int | None = None
    cores: int | None = None
    target_accept: float | None = None
    backend: str = "numba"
    progress: bool = True

    def __post_init__(self) -> None:
        check_backend(self.backend)
        for name in ("draws", "tune", "chains", "cores"):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, int | np.integer) or value < 1):
                raise ValueError(f"`{name}` must be a positive whole number, not {value!r}.")
        if self.target_accept is not None and not 0 < self.target_accept < 1:
            raise ValueError(f"`target_accept` must lie between 0 and 1, not {self.target_accept}.")


def sample(
    problem: Problem, sampler: Sampler, seed: int
) -> tuple[dict[str, xr.Dataset], dict[str, Any], verdict.Verdict]:
    """The posterior and sample_stats groups, how they were made, and the verdict on them."""
    chains = sampler.chains or 4
    run: dict[str, Any] = {
        "draws": sampler.draws or DRAWS,
        "tune": sampler.tune or TUNE,
        "chains": chains,
        "target_accept": sampler.target_accept or TARGET_ACCEPT,
    }
    bytes_per_draw = 8 * chains * sum(map(prod, hierarchy.shapes(problem.design).values()))
    remedy = "Ask for fewer draws or chains, or fit fewer participants."
    require_memory(_COPIES * bytes_per_draw * (run["draws"] + run["tune"]), "This fit", remedy)
    longest = min(MAX_DRAWS, max(run["draws"], int(_MAX_AUTOMATIC_BYTES / bytes_per_draw)))
    target = target_of(problem, guide_for(problem), sampler.backend)

    for attempt, state in enumerate(np.random.SeedSequence(seed).generate_state(MAX_ATTEMPTS), 1):
        began = time.perf_counter()
        trace = _run(target, run, int(state), sampler)
        seconds = time.perf_counter() - began
        statistics = trace["sample_stats"].to_dataset()
        statistics.attrs = {"sampling_time": seconds}
        posterior = posterior_of(problem, trace["posterior"]["point"].values)
        judged = verdict.judge_draws(posterior, statistics)
        longer = _next_run(run, judged, sampler, longest)
        if judged.ok or longer == run or attempt == MAX_ATTEMPTS:
            break
        run = longer
        trace = posterior = None  # frees their memory for the longer run
    run |= {"attempts": attempt, "backend": sampler.backend}
    return {"posterior": posterior, "sample_stats": statistics}, run, judged


def _next_run(run: dict[str, Any], judged: verdict.Verdict, sampler: Sampler, longest: int) -> Any:
    if sampler.draws is not None or run["chains"] < 2:
        return run
    diverged = judged.figures["divergences"] > verdict.MAX_DIVERGENT_SHARE * judged.figures["draws"]
    changed = {"tune": sampler.tune or 2 * TUNE}
    if diverged and sampler.target_accept is None:
        changed["target_accept"] = round(1 - (1 - run["target_accept"]) / 4, 4)
    if len(judged.problems) > diverged:
        changed["draws"] = min(4 * run["draws"], longest)
    return run | changed


def _run(target: Any, run: dict[str, Any], seed: int, sampler: Sampler) -> xr.DataTree:
    cores = sampler.cores or min(run["chains"], os.cpu_count() or 1)
    # A blocking call would answer Ctrl-C with a partial trace.
    running = nutpie.sample(
        target,
        **run,
        cores=cores,
        seed=seed,
        save_warmup=False,
        progress_bar=sampler.progress,
        blocking=False,
    )
    try:
        return running.wait()
    except BaseException:
        running.cancel()
        raise


def posterior_of(problem: Problem, flat: np.ndarray) -> xr.Dataset:
    """Name the flat draws, and add each participant's and the population's natural values."""
    design, start, draws = problem.design, 0, {}
    for name, shape in hierarchy.shapes(design).items():
        draws[name] = flat[..., start : start + prod(shape)].reshape(*flat.shape[:2], *shape)
        start += prod(shape)
    coefficients = hierarchy.coefficients(design, draws)
    variables = {
        each.name: (("participant",), design.natural(each, coefficients)) for each in problem.free
    }
    typical = {
        label: LINKS[each.link].to_natural(draws["population"] @ weights)
        for each in problem.free
        for label, weights in design.typical[each.name].items()
    }
    variables["typical"] = (("quantity",), np.stack(list(typical.values()), -1))
    variables |= {name: (hierarchy.DIMS[name], each) for name, each in draws.items()}  # type: ignore[misc]
    coords = hierarchy.coordinates(design) | {"quantity": list(typical)}
    coords |= {"chain": list(range(len(flat))), "draw": list(range(flat.shape[1]))}
    return xr.Dataset(
        {x: (("chain", "draw", *dims), a.copy()) for x, (dims, a) in variables.items()},
        {name: labels(values) for name, values in coords.items()},
    )
