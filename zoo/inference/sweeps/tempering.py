"""Parallel tempering, for the few participants whose posteriors have several peaks.

Each has replicas under powers of their likelihood, which flatten the valleys between peaks. The
replicas live under a population frozen in warm-up, so they tell the real population nothing.

A ladder's members are every such participant on the first rung, then on the second, and so on.
"""

from typing import NamedTuple

import numpy as np

from zoo.inference.sweeps.compiled import call, compiled, inner
from zoo.inference.sweeps.hamiltonian import Motion, Point, chance_of, chosen, move
from zoo.inference.sweeps.participants import Conditional, Frame, point_of, scores_at, values_at

POWERS = (1.0, 0.6, 0.35, 0.18)  # of each rung. The first is the participant's own.


class Ladder(NamedTuple):
    people: np.ndarray
    density: Conditional  # its frame's first rung is rewritten as the population moves
    scores: np.ndarray
    known: np.ndarray  # the density's `extra` at these scores
    motion: Motion
    period: int  # in sweeps


@inner
def climb(ladder: Ladder, frame: Frame, own: Point, rng: np.random.Generator) -> None:
    """Move the ladder, with these participants of `own` on its first rung, and write them back.

    Only their `position` and `extra` are written.
    """
    people, rungs = ladder.people, ladder.density.frame
    _gather(rungs.coefficients, frame.coefficients, people)
    _gather(rungs.centre, frame.centre, people)
    for row in range(len(frame.factor)):
        _gather(rungs.factor[row], frame.factor[row], people)
    _gather(ladder.scores, own.position, people)
    _gather(ladder.known, own.extra, people)
    density, everyone = ladder.density, np.arange(ladder.scores.shape[1])
    point = point_of(density, ladder.scores, values_at(rungs, ladder.scores), ladder.known)
    for first in range(2):
        point = exchange(density, point, first, rng)
        if first == 0:
            point = move(density, point, ladder.motion, rng)
    _gather(ladder.scores, point.position, everyone)
    _gather(ladder.known, point.extra, everyone)
    for member, person in enumerate(people):
        for row in range(len(own.position)):
            own.position[row, person] = point.position[row, member]
        for row in range(len(own.extra)):
            own.extra[row, person] = point.extra[row, member]


@inner
def _gather(target: np.ndarray, source: np.ndarray, members: np.ndarray) -> None:
    for row in range(len(source)):
        for place in range(len(members)):
            target[row, place] = source[row, members[place]]


@compiled
def exchange(density: Conditional, start: Point, first: int, rng: np.random.Generator) -> Point:
    """Offer rungs `first` and `first + 1` each other's values, and so on up in pairs."""
    frame, members = density.frame, len(density.power)
    partner, count = np.arange(members), members // len(POWERS)
    for rung in range(first, len(POWERS) - 1, 2):
        for member in range(rung * count, (rung + 1) * count):
            partner[member], partner[member + count] = member + count, member
    values, known = np.empty(start.position.shape), np.empty(start.extra.shape)
    _gather(values, values_at(frame, start.position), partner)
    _gather(known, start.extra, partner)
    # Coefficients that everyone shares are frozen on the hot rungs, so the first rung's differ.
    if first == 0 and len(frame.coefficients) > len(values):
        proposal = call(density, scores_at(frame, values))
    else:
        proposal = point_of(density, scores_at(frame, values), values, known)
    return chosen(_agreed(proposal.log_density, start.log_density, partner, rng), proposal, start)


@inner
def _agreed(
    new: np.ndarray, old: np.ndarray, partner: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    accepted = np.empty(len(new), np.bool_)
    for member, other in enumerate(partner):
        if member <= other:
            gain = new[member] - old[member] + new[other] - old[other]
            accepted[member] = accepted[other] = rng.random() < chance_of(gain)
    return accepted
