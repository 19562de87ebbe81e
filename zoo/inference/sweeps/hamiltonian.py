"""One move of Hamiltonian Monte Carlo, for many independent densities at once.

Members run along the last axis. Each has their own step, momentum and accept decision. Moves are
short, and three things let a run of them go far:

- Part of the momentum is kept for the next move (Horowitz 1991).
- The number that decides acceptance drifts, so that refusals come together (Neal 2020).
- Steps are likelier to be halved where the gradient is steep, as it is in a narrow place. The
  accept decision allows for that.
"""

from typing import NamedTuple, Protocol

import numpy as np

from zoo.inference.sweeps.compiled import call, compiled, inner

LONGEST_STEP = 0.95  # three of them turn a standard normal nearly half-way round its orbit
_JITTER = 0.25  # one fixed length of path could resonate with the density
_LEVEL_DRIFT = 0.1
_MOST_HALVINGS = 7
# On the floor of a narrow valley the gradient is no guide, so every so many moves are short.
_SHORT_EVERY, _SHORT = 10, 0.2
_STEEP = 3.0  # how far a gradient's length may exceed a standard normal's


class Point(NamedTuple):
    position: np.ndarray  # (dimensions, members), scaled to a spread of about 1
    log_density: np.ndarray
    gradient: np.ndarray
    extra: np.ndarray  # whatever else the density's caller wants from this position


class Density(Protocol):
    def __call__(self, position: np.ndarray, /) -> Point: ...


class Pace(NamedTuple):
    leaps: int
    friction: float  # the rate at which momentum is forgotten along a path


class Motion(NamedTuple):
    """What members carry from one move to the next. A move changes these arrays."""

    pace: Pace
    momentum: np.ndarray
    level: np.ndarray  # uniform from -1 to 1; its size decides whether to accept
    step: np.ndarray  # the angle by which a leap turns a standard normal's orbit
    chance: np.ndarray  # with which the last proposal was accepted
    idle: np.ndarray  # moves since one was
    moves: np.ndarray  # so far, in its one element


def motion_of(pace: Pace, dimensions: int, step: np.ndarray, rng: np.random.Generator) -> Motion:
    count = len(step)
    momentum, level = rng.standard_normal((dimensions, count)), rng.uniform(-1, 1, count)
    idle, moves = np.zeros(count, int), np.zeros(1, int)
    return Motion(pace, momentum, level, step.copy(), np.ones(count), idle, moves)


@compiled
def move(density: Density, start: Point, motion: Motion, rng: np.random.Generator) -> Point:
    drift, kick, halvings = _prepare(motion, start.gradient, rng)
    point, momentum = start, motion.momentum
    for _ in range(motion.pace.leaps):
        momentum = _shifted(momentum, kick, point.gradient)
        point = call(density, _shifted(point.position, drift, momentum))
        momentum = _shifted(momentum, kick, point.gradient)
    return chosen(_decide(motion, momentum, halvings, point, start), point, start)


@compiled
def _prepare(
    motion: Motion, gradient: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Renew part of the momentum. Gives the lengths of a drift and a kick, and their halvings."""
    count, chances = len(motion.step), np.empty(_MOST_HALVINGS + 1)
    drift, kick, halvings = np.empty(count), np.empty(count), np.zeros(count, np.int64)
    motion.moves[0] += 1
    length = 1.0 if motion.moves[0] % _SHORT_EVERY else _SHORT
    for member in range(count):
        _weigh_halvings(chances, gradient, member)
        left = rng.random() - chances[0]
        while left > 0 and halvings[member] < _MOST_HALVINGS:
            halvings[member] += 1
            left -= chances[halvings[member]]
        jitter = 1 + _JITTER * (2 * rng.random() - 1)
        angle = length * jitter * motion.step[member] / (1 << halvings[member])
        # With these lengths, a leapfrog step is exact for a normal with a spread of 1.
        drift[member], kick[member] = np.sin(angle), np.tan(angle / 2)

        kept = np.exp(-motion.pace.friction * motion.pace.leaps * angle)
        for row in range(len(motion.momentum)):
            noise = np.sqrt(1 - kept**2) * rng.standard_normal()
            motion.momentum[row, member] = kept * motion.momentum[row, member] + noise
        motion.level[member] = (motion.level[member] + _LEVEL_DRIFT + 1) % 2 - 1
    return drift, kick, halvings


@inner
def _weigh_halvings(chances: np.ndarray, gradient: np.ndarray, member: int) -> None:
    """Write the chance of each number of halvings, for a member with this gradient."""
    square = 0.0
    for row in range(len(gradient)):
        square += gradient[row, member] ** 2
    excess = np.sqrt(square) / (np.sqrt(len(gradient)) + _STEEP)
    wanted = min(np.log2(excess), _MOST_HALVINGS) if excess > 1 else 0.0
    # In a narrow place the gradient varies much, so the choice there is a loose one.
    sharpness, total = 6 / (1 + 5 * min(wanted, 1.0)), 0.0
    for count in range(len(chances)):
        chances[count] = 1 / (1 + (sharpness * (count - wanted)) ** 2)
        total += chances[count]
    for count in range(len(chances)):
        chances[count] /= total


@compiled
def _shifted(values: np.ndarray, length: np.ndarray, direction: np.ndarray) -> np.ndarray:
    result = np.empty(values.shape)
    for row in range(len(values)):
        for member in range(len(length)):
            result[row, member] = values[row, member] + length[member] * direction[row, member]
    return result


@compiled
def _decide(
    motion: Motion, momentum: np.ndarray, halvings: np.ndarray, new: Point, old: Point
) -> np.ndarray:
    """Who moves. The others turn back."""
    accepted = np.empty(len(halvings), np.bool_)
    there, back = np.empty(_MOST_HALVINGS + 1), np.empty(_MOST_HALVINGS + 1)
    for member, count in enumerate(halvings):
        _weigh_halvings(there, old.gradient, member)
        _weigh_halvings(back, new.gradient, member)
        gain = new.log_density[member] - old.log_density[member]
        gain += np.log(back[count] / there[count])
        for row in range(len(momentum)):
            gain += (motion.momentum[row, member] ** 2 - momentum[row, member] ** 2) / 2
        motion.chance[member] = chance_of(gain)
        accepted[member] = moves = abs(motion.level[member]) < motion.chance[member]
        motion.level[member] *= np.exp(-gain) if moves else 1.0
        motion.idle[member] = 0 if moves else motion.idle[member] + 1
        for row in range(len(momentum)):
            turned = -motion.momentum[row, member]
            motion.momentum[row, member] = momentum[row, member] if moves else turned
    return accepted


@inner
def chance_of(gain: float) -> float:
    """Metropolis's rule. A proposal whose density is not a finite number is refused."""
    return np.exp(min(gain, 0.0)) if np.isfinite(gain) else 0.0


@compiled
def chosen(accepted: np.ndarray, new: Point, old: Point) -> Point:
    """`new`, with `old` written over it for the members that were not accepted."""
    for member in range(len(accepted)):
        if not accepted[member]:
            new.log_density[member] = old.log_density[member]
            for row in range(len(new.position)):
                new.position[row, member] = old.position[row, member]
                new.gradient[row, member] = old.gradient[row, member]
            for row in range(len(new.extra)):
                new.extra[row, member] = old.extra[row, member]
    return new


@compiled
def adapt(motion: Motion, target: float) -> None:
    """Robbins and Monro's rule, on the logs of the steps."""
    for member in range(len(motion.step)):
        change = np.exp((motion.chance[member] - target) / np.sqrt(motion.moves[0] + 1))
        motion.step[member] = min(motion.step[member] * change, LONGEST_STEP)
