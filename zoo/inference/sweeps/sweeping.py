"""The compiled loop over one chain's sweeps."""

from typing import NamedTuple

import numpy as np

from zoo.hierarchy.conditioning import in_order
from zoo.inference.sweeps.compiled import call, compiled, inner
from zoo.inference.sweeps.hamiltonian import Motion, adapt, move
from zoo.inference.sweeps.participants import Conditional, point_of, stacked
from zoo.inference.sweeps.population import (
    Carrying,
    Whole,
    evaluated,
    frame_at,
    moved,
    results_in,
    scores_in,
    set_scores,
)
from zoo.inference.sweeps.tempering import Ladder, climb


class Kernels(NamedTuple):
    """One chain's own, since sweeping changes their arrays."""

    whole: Whole
    recalled: Whole  # the same, with the likelihood read from `known`
    known: np.ndarray
    trials: tuple[np.ndarray, ...]
    root: np.ndarray
    population: Motion
    participants: Motion
    ladder: Ladder


class History(NamedTuple):
    """A row for each draw."""

    population: np.ndarray  # its part of the point
    results: np.ndarray  # as much of the density's flat results as fits
    chance: np.ndarray  # with which the population's move was accepted
    stuck: np.ndarray  # the most sweeps since anyone moved
    slowest: np.ndarray  # who that is: 0 for the population, and then the participants
    sweeps: np.ndarray  # so far, in its one element. Another thread may read it.


@compiled
def sweep(
    kernels: Kernels,
    point: np.ndarray,
    history: History,
    thinning: int,
    target_accept: float,
    stop: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fill the history, and give the last point, unless another thread sets `stop[0]`.

    Steps are tuned towards `target_accept`, unless it is 0.
    """
    whole, ladder, origin = kernels.whole, kernels.ladder, np.zeros((len(kernels.root), 1))
    flat, unheated = evaluated(whole, point), np.ones(whole.order.shape[1])
    for count in range(thinning * len(history.chance)):
        if stop[0]:
            break
        results, scores = results_in(whole, flat), scores_in(whole, point)
        frame = frame_at(whole, results, scores)
        values = in_order(results.coefficients, whole.order)
        density = Conditional(kernels.trials, frame, unheated)
        own = point_of(density, scores, values, stacked(results.totals, results.slopes))
        own = move(density, own, kernels.participants, rng)
        if len(ladder.people) and count % ladder.period == 0:
            climb(ladder, frame, own, rng)
            for member, person in enumerate(ladder.people):
                if not ladder.motion.idle[member]:
                    kernels.participants.idle[person] = 0
            if target_accept:
                adapt(ladder.motion, target_accept)
        set_scores(whole, point, own.position)
        _copy(kernels.known.ravel(), own.extra.ravel())

        here = call(Carrying(kernels.recalled, point, kernels.root), origin)
        shared = move(Carrying(whole, point, kernels.root), here, kernels.population, rng)
        point, flat = moved(point, kernels.root, shared.position), shared.extra.ravel()
        if target_accept:
            adapt(kernels.population, target_accept)
            adapt(kernels.participants, target_accept)
        if (count + 1) % thinning == 0:
            _record(history, count // thinning, kernels, point, flat)
        history.sweeps[0] += 1
    return point


@inner
def _record(
    history: History, row: int, kernels: Kernels, point: np.ndarray, flat: np.ndarray
) -> None:
    _copy(history.population[row], point)
    _copy(history.results[row], flat)
    history.chance[row] = kernels.population.chance[0]
    history.stuck[row], history.slowest[row] = kernels.population.idle[0], 0
    for person, idle in enumerate(kernels.participants.idle):
        if idle > history.stuck[row]:
            history.stuck[row], history.slowest[row] = idle, 1 + person


@inner
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for index in range(len(target)):
        target[index] = source[index]
