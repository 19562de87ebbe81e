"""What the draws teach: the participants' evidence, the population's covariance and who is slow."""

from collections.abc import Sequence

import numpy as np

from zoo.hierarchy.conditioning import Arranged, arranged
from zoo.hierarchy.normal import Evidence

_DIAGONAL_SHARE = 1e-4
# The population moves with the participants' scores held still, which can narrow it. Its steps
# may be this many times that width.
_WIDEST = 1.25
_BATCH, _SLOW = 50, 18  # sweeps
_FEWEST_BATCHES = 16


def pooled(steps: Sequence[np.ndarray]) -> np.ndarray:
    return np.exp(np.log(steps).mean(0))


def curvature(
    points: np.ndarray, slopes: np.ndarray, diagonal_share: float, widest: float = np.inf
) -> np.ndarray:
    """Minus a typical Hessian, from points and gradients shaped (..., chains, draws, dimensions).

    It is the one positive matrix that turns the points' covariance into the gradients', and is
    exact for a quadratic. Each chain is centred by itself, since they may be at different peaks.
    It is raised where it implies a width over `widest` times the one that the gradients do.
    """
    spread, pull = (_covariance(each, diagonal_share) for each in (points, slopes))
    root = np.linalg.cholesky(spread)
    sizes, axes = np.linalg.eigh(root.mT @ pull @ root)
    sizes = np.maximum(np.sqrt(np.maximum(sizes, 0)), sizes / widest**2)
    half = np.linalg.solve(root.mT, axes * np.sqrt(sizes)[..., None, :])
    return half @ half.mT


def _covariance(draws: np.ndarray, diagonal_share: float) -> np.ndarray:
    apart = draws - draws.mean(-2, keepdims=True)
    apart = np.concatenate(np.moveaxis(apart, -3, 0), axis=-2)
    return (apart.mT @ apart) / apart.shape[-2] * (1 + diagonal_share * np.eye(draws.shape[-1]))


def population_root(old: np.ndarray, points: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    if not _has_moved(points):
        return old
    share = points.shape[-1] / points[..., 0].size  # few draws tell little of correlations
    return np.linalg.inv(np.linalg.cholesky(curvature(points, slopes, share, _WIDEST))).T


def evidence_from(
    old: Arranged, values: np.ndarray, slopes: np.ndarray, sd: np.ndarray
) -> Arranged:
    """From each participant's values and likelihood's slopes: (chains, draws, places, people)."""
    values, slopes = np.moveaxis(values, -1, 0), np.moveaxis(slopes, -1, 0)
    precision, shift = np.moveaxis(old.precision, -1, 0).copy(), old.shift.T.copy()
    known = _has_moved(values)
    values, slopes = values[known], slopes[known]
    precision[known] = bend = curvature(values, slopes, _DIAGONAL_SHARE)
    shift[known] = slopes.mean((1, 2)) + (bend @ values.mean((1, 2))[..., None])[..., 0]
    place, person = old.order.T.argsort(1), np.arange(len(shift))[:, None]
    by_term = precision[person[..., None], place[..., None], place[:, None]], shift[person, place]
    return arranged(Evidence(*by_term), sd)


def _has_moved(points: np.ndarray) -> np.ndarray:
    """Often enough to show a covariance."""
    moves = (np.diff(points[..., 0]) != 0).sum((-2, -1))
    return moves > min(2 * points.shape[-1], 30)


def slow_among(values: np.ndarray, thinning: int) -> np.ndarray:
    """Those who take many sweeps to forget their values: (chains, draws, participants, terms).

    The variance of batches' means shows this for everyone at once.
    """
    length = max(_BATCH // thinning, 4)
    batches = values.shape[1] // length
    if len(values) * batches < _FEWEST_BATCHES:
        return np.empty(0, int)
    values = values[:, -batches * length :].reshape(len(values), batches, length, *values.shape[2:])
    memory = length * values.mean(2).var((0, 1)) / values.var((0, 1, 2))  # in draws
    return np.flatnonzero(thinning * (memory.max(1) - 1) > _SLOW)
