"""Each participant's density given the population, in the scores that the model samples."""

from typing import NamedTuple

import numpy as np

from zoo.engine.ops import totals_at
from zoo.hierarchy.conditioning import solved, solved_back, times
from zoo.inference.sweeps.compiled import compiled, inner
from zoo.inference.sweeps.hamiltonian import Point


class Frame(NamedTuple):
    """What turns scores into values under one population. Participants run along the last axis."""

    coefficients: np.ndarray  # (coefficients, participants); the shared ones are read from here
    order: np.ndarray  # (places, participants): the coefficient in each place
    centre: np.ndarray  # the values at scores of 0. The rest are as in `conditioning`.
    factor: np.ndarray
    precision: np.ndarray
    shift: np.ndarray

    def of(self, people: np.ndarray) -> Frame:
        return Frame(*(each.take(people, -1) for each in self))


class Conditional(NamedTuple):
    """A `Density`. Its `extra` is the log-likelihood, and then its slope in each coefficient."""

    trials: tuple[np.ndarray, ...]  # the likelihood's blocks, and then its kernel's handle
    frame: Frame
    power: np.ndarray  # of each participant's likelihood

    def __call__(self, scores: np.ndarray) -> Point:
        return _at(self, scores)


@compiled
def _at(density: Conditional, scores: np.ndarray) -> Point:
    values = values_at(density.frame, scores)
    totals, slopes = totals_at(coefficients_of(density.frame, values), *density.trials)
    return point_of(density, scores, values, stacked(totals, slopes))


@inner
def stacked(totals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """As a `Conditional`'s `extra`."""
    result = np.empty((1 + slopes.shape[1], len(totals)))
    for person in range(len(totals)):
        result[0, person] = totals[person]
        for column in range(slopes.shape[1]):
            result[1 + column, person] = slopes[person, column]
    return result


@compiled
def scores_at(frame: Frame, values: np.ndarray) -> np.ndarray:
    """Undoes `values_at`."""
    scores = np.empty(values.shape)
    for place in range(len(values)):
        for person in range(values.shape[1]):
            apart = values[place, person] - frame.centre[place, person]
            scores[place, person] = apart / frame.factor[place, place, person]
            for earlier in range(place):
                scores[earlier, person] += frame.factor[place, earlier, person] * apart
    return scores


@compiled
def values_at(frame: Frame, scores: np.ndarray) -> np.ndarray:
    values = solved_back(frame.factor, scores)
    for place in range(len(values)):
        for person in range(values.shape[1]):
            values[place, person] += frame.centre[place, person]
    return values


@inner
def coefficients_of(frame: Frame, values: np.ndarray) -> np.ndarray:
    """Shaped (participants, coefficients)."""
    result = np.empty(frame.coefficients.shape[::-1])
    for person in range(len(result)):
        for column in range(result.shape[1]):
            result[person, column] = frame.coefficients[column, person]
        for place in range(len(values)):
            result[person, np.uint64(frame.order[place, person])] = values[place, person]
    return result


@inner
def point_of(
    density: Conditional, scores: np.ndarray, values: np.ndarray, known: np.ndarray
) -> Point:
    """Where the likelihood is already known, as an `extra`."""
    frame, power, people = density.frame, density.power, len(density.power)
    log_density, force = np.empty(people), times(frame.precision, values)
    for person in range(people):
        log_density[person] = power[person] * known[0, person]
    # The prior times the evidence is a standard normal in the scores. So the prior is that normal
    # over the evidence.
    for place in range(len(scores)):
        for person in range(people):
            shift, bend = frame.shift[place, person], force[place, person]
            evidence = values[place, person] * (shift - bend / 2)
            log_density[person] -= scores[place, person] ** 2 / 2 + evidence
            slope = known[1 + frame.order[place, person], person]
            force[place, person] = power[person] * slope - (shift - bend)
    gradient = solved(frame.factor, force)
    for place in range(len(scores)):
        for person in range(people):
            gradient[place, person] -= scores[place, person]
    return Point(scores, log_density, gradient, known)
