"""Sample a problem's posterior, and name the draws."""

from functools import partial
from math import prod

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from zoo.errors import NoCheckpointWarning, warn
from zoo.hierarchy import draws as hierarchy
from zoo.hierarchy.levels import PARTICIPANTS
from zoo.inference import nuts
from zoo.inference.guide import guide_for
from zoo.inference.sampler import Sampled, Sampler
from zoo.inference.sweeps import running as sweeps
from zoo.inference.target import target_of
from zoo.problem.problem import Problem
from zoo.record import labels


def sample(problem: Problem, method: str, sampler: Sampler, seed: int) -> tuple[str, Sampled]:
    """The method that was used, and its result."""
    # The chains have the cores. BLAS's threads would wait for them at every small matrix.
    with threadpool_limits(1, "blas"):
        return _sample(problem, method, sampler, seed)


def _sample(problem: Problem, method: str, sampler: Sampler, seed: int) -> tuple[str, Sampled]:
    if method != "nuts" and sampler.backend == "numba" and len(problem.structure.varying):
        return "sweeps", _by_sweeps(problem, sampler, seed)
    if method == "sweeps":
        raise ValueError(
            "method='sweeps' needs backend='numba', and a parameter that varies between "
            "participants. Leave `method` out."
        )
    if sampler.checkpoint is not None:
        warn(
            "No parameter varies between participants, so this fit is by NUTS, which cannot be "
            "resumed. No checkpoint is written.",
            NoCheckpointWarning,
        )
    return "nuts", _by_nuts(problem, sampler, seed)


def _by_nuts(problem: Problem, sampler: Sampler, seed: int) -> Sampled:
    # A run too large for memory is refused before anything compiles.
    nuts.allowed_lengths(sampler, _size(problem))
    target = target_of(problem, guide_for(problem), sampler.backend)
    return nuts.run_until_ok(
        target, sampler, seed, lambda raw: posterior_of(problem, raw["point"].values)
    )


def _by_sweeps(problem: Problem, sampler: Sampler, seed: int) -> Sampled:
    sweeps.require_room(sampler, _size(problem))
    target = target_of(problem, guide_for(problem), "numba")
    return sweeps.run_until_ok(problem, target, sampler, seed, partial(posterior_of, problem))


def _size(problem: Problem) -> int:
    return sum(map(prod, hierarchy.shapes(problem.structure).values()))


def posterior_of(problem: Problem, flat: np.ndarray) -> xr.Dataset:
    """Name the flat draws, and add each participant's and the population's natural values."""
    structure = problem.structure
    draws = hierarchy.unflattened(structure, flat)
    chains, length = flat.shape[:2]
    own = {x.name: np.empty((chains, length, len(structure.people.ids))) for x in problem.free}
    for chain in range(chains):  # one at a time, to spare memory
        coefficients = hierarchy.coefficients(structure, {x: a[chain] for x, a in draws.items()})
        for each in problem.free:
            own[each.name][chain] = structure.natural(each, coefficients)
    typical: dict[str, np.ndarray] = {}
    for each in problem.free:
        typical |= structure.typical(each, draws["population"])

    values = own | {"typical": np.stack(list(typical.values()), -1)} | draws
    dims = dict.fromkeys(own, ("participant",)) | {"typical": ("quantity",)} | hierarchy.DIMS
    if PARTICIPANTS.partial in draws:
        values["participant_correlation"] = PARTICIPANTS.correlations(structure, draws)
        dims["participant_correlation"] = dims[PARTICIPANTS.partial]
    coords = hierarchy.coordinates(structure) | {"quantity": list(typical)}
    coords |= {"chain": list(range(chains)), "draw": list(range(length))}
    return xr.Dataset(
        {name: (("chain", "draw", *dims[name]), each) for name, each in values.items()},
        {name: labels(each) for name, each in coords.items()},
    )
