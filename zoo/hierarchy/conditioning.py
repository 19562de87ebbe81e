"""Each participant's normal posterior, given their prior and a quadratic log-likelihood.

    precision = evidence + prior's precision = factor @ factor.T
    value = prior's mean + inverse(factor.T) @ (offset + score)

Participants run along the last axis, so that every inner loop is vectorised. Each has their own
order of terms, with those that their data pin down least at the end: when a spread changes, the
better-known values then follow along the ridge of the likelihood. Indices are made unsigned,
which spares Numba a test for negative ones.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from zoo.hierarchy.normal import Evidence, Normal

_compiled = njit(cache=True, error_model="numpy")


class Arranged(NamedTuple):
    """Evidence, with each participant's terms in their own order."""

    order: np.ndarray  # (terms, participants): the term in each place
    precision: np.ndarray  # (terms, terms, participants)
    shift: np.ndarray  # (terms, participants)

    @property
    def as_inputs(self) -> dict[str, np.ndarray]:
        """By the names that the hierarchy's graph takes them under."""
        return {f"participant_{name}": each for name, each in self._asdict().items()}

    @classmethod
    def among(cls, inputs: Mapping[str, Any]) -> Arranged:
        return cls(*(inputs[f"participant_{name}"] for name in cls._fields))


def coupling_of(prior: Normal, xp: Any = np) -> Any:
    """Empty for independent terms, which spares the loops some work."""
    return xp.zeros((0, 0)) if prior.root is None else prior.coupling(xp)


def arranged(evidence: Evidence, sd: np.ndarray) -> Arranged:
    """The evidence has a matrix and a vector for each participant. `sd` is the prior's, roughly."""
    people, size = evidence.shift.shape
    scaled = evidence.precision * sd[..., None] * sd[..., None, :] + np.eye(size)
    order = np.argsort(np.linalg.diagonal(np.linalg.inv(scaled)), axis=1).T
    person = np.arange(people)
    parts = order, evidence.precision[person, order[:, None], order], evidence.shift[person, order]
    return Arranged(*(np.array(each, order="C") for each in parts))


@_compiled
def in_order(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """(participants, terms) -> (places, participants)."""
    result = np.empty(order.shape)
    for place in range(order.shape[0]):
        for person in range(order.shape[1]):
            result[place, person] = values[person, np.uint64(order[place, person])]
    return result


@_compiled
def by_term(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Undoes `in_order`."""
    result = np.empty(order.shape[::-1])
    for place in range(order.shape[0]):
        for person in range(order.shape[1]):
            result[person, np.uint64(order[place, person])] = values[place, person]
    return result


@njit(inline="always")
def _add(total: np.ndarray, sign: float, left: np.ndarray, right: np.ndarray) -> None:
    for person in range(len(total)):
        total[person] += sign * left[person] * right[person]


@njit(inline="always")
def _scale(values: np.ndarray, by: np.ndarray) -> None:
    for person in range(len(values)):
        values[person] *= by[person]


@_compiled
def times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    result = np.zeros(vector.shape)
    for row in range(len(vector)):
        for column in range(len(vector)):
            _add(result[row], 1.0, matrix[row, column], vector[column])
    return result


@_compiled
def solved(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """inverse(factor) @ vector. A factor is lower triangular, and holds its diagonal inverted."""
    result = vector.copy()
    for row in range(len(vector)):
        for column in range(row):
            _add(result[row], -1.0, factor[row, column], result[column])
        _scale(result[row], factor[row, row])
    return result


@_compiled
def solved_back(factor: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """inverse(factor.T) @ vector."""
    result = vector.copy()
    for row in range(len(vector) - 1, -1, -1):
        for column in range(row + 1, len(vector)):
            _add(result[row], -1.0, factor[column, row], result[column])
        _scale(result[row], factor[row, row])
    return result


@_compiled
def factorised(
    mean: np.ndarray,
    sd: np.ndarray,
    coupling: np.ndarray,
    order: np.ndarray,
    precision: np.ndarray,
    shift: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The factor and the offset. `coupling` is from `coupling_of`."""
    narrowness, factor = 1 / in_order(sd, order), precision.copy()
    for column in range(len(order)):
        for row in range(column, len(order)):
            entry = factor[row, column]
            if len(coupling):
                first, second = narrowness[row], narrowness[column]
                for person in range(len(entry)):
                    link = coupling[np.uint64(order[row, person]), np.uint64(order[column, person])]
                    entry[person] += first[person] * second[person] * link
            elif row == column:
                _add(entry, 1.0, narrowness[row], narrowness[row])
            for earlier in range(column):
                _add(entry, -1.0, factor[row, earlier], factor[column, earlier])
            if row > column:
                _scale(entry, factor[column, column])
                continue
            for person in range(len(entry)):
                entry[person] = 1 / np.sqrt(entry[person])
    return factor, solved(factor, shift - times(precision, in_order(mean, order)))


@_compiled
def placed(
    scores: np.ndarray,
    mean: np.ndarray,
    sd: np.ndarray,
    coupling: np.ndarray,
    order: np.ndarray,
    precision: np.ndarray,
    shift: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The values at these scores, each participant's log Jacobian, the factor and the offset."""
    factor, offset = factorised(mean, sd, coupling, order, precision, shift)
    values = mean + by_term(solved_back(factor, offset + in_order(scores, order)), order)
    volume = np.ones(len(mean))
    for place in range(len(order)):
        _scale(volume, factor[place, place])
    return values, np.log(volume), factor, offset


@_compiled
def pulled_back(
    by_value: np.ndarray,
    by_volume: np.ndarray,
    factor: np.ndarray,
    offset: np.ndarray,
    scores: np.ndarray,
    sd: np.ndarray,
    coupling: np.ndarray,
    order: np.ndarray,
    precision: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The gradient of `placed` in its scores, mean, SD and coupling."""
    by_score = solved(factor, in_order(by_value, order))
    by_mean = by_value - by_term(times(precision, solved_back(factor, by_score)), order)
    by_matrix = _by_matrix(factor, offset, offset + in_order(scores, order), by_score, by_volume)
    narrowness = 1 / in_order(sd, order)
    by_log_sd, by_coupling = np.zeros(order.shape), np.zeros(coupling.shape)
    for row in range(len(order)):
        if not len(coupling):
            _add(by_log_sd[row], -2.0, by_matrix[row, row], narrowness[row] ** 2)
            continue
        for column in range(row + 1):
            for person in range(order.shape[1]):
                first, second = np.uint64(order[row, person]), np.uint64(order[column, person])
                slope = by_matrix[row, column, person]
                slope *= narrowness[row, person] * narrowness[column, person]
                by_coupling[first, second] += slope
                by_log_sd[row, person] -= slope * coupling[first, second]
                by_log_sd[column, person] -= slope * coupling[first, second]
    by_sd = by_term(by_log_sd * narrowness, order)
    return by_term(by_score, order), by_mean, by_sd, (by_coupling + by_coupling.T) / 2


@_compiled
def _by_matrix(
    factor: np.ndarray,
    offset: np.ndarray,
    total: np.ndarray,
    by_score: np.ndarray,
    by_volume: np.ndarray,
) -> np.ndarray:
    """The gradient in the lower triangle of the precision, by the rule for a Cholesky factor."""
    size = len(total)
    inner = np.zeros(factor.shape)  # the lower triangle of factor.T @ the factor's gradient
    for row in range(size):
        for column in range(row + 1):
            _add(inner[row, column], -1.0, total[row], by_score[column])
            _add(inner[row, column], -1.0, by_score[row], offset[column])
        for person in range(len(by_volume)):
            inner[row, row, person] = (inner[row, row, person] - by_volume[person]) / 2
    for row in range(size):  # inner @ inverse(factor), which is lower triangular too
        for column in range(row, -1, -1):
            for later in range(column + 1, row + 1):
                _add(inner[row, column], -1.0, factor[later, column], inner[row, later])
            _scale(inner[row, column], factor[column, column])
    for column in range(size):  # inverse(factor.T) @ that
        for row in range(size - 1, -1, -1):
            for later in range(row + 1, size):
                _add(inner[row, column], -1.0, factor[later, row], inner[later, column])
            _scale(inner[row, column], factor[row, row])
    for row in range(size):
        for column in range(row):
            for person in range(len(by_volume)):
                inner[row, column, person] += inner[column, row, person]
    return inner
