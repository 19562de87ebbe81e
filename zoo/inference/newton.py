"""Maximise many small, independent functions at once.

One kernel call gives every participant's gradient, so all of them take a damped Newton step
together. An optimiser that handles one problem at a time would spend its time in Python.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# (points, which of them matter) -> values and gradients. Points are (starts, people, columns).
Objective = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_NUDGE = 1e-6
_LONGEST_STEP = 1.5


class Optima(NamedTuple):
    point: np.ndarray
    value: np.ndarray
    converged: np.ndarray


def start_by_start(function: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> Objective:
    """From a function of one start's points. A start in which nobody is active is skipped."""

    def objective(points: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = np.zeros(points.shape[:-1]), np.zeros(points.shape)
        for start in np.flatnonzero(active.any(1)):
            value[start], gradient[start] = function(points[start])
        return value, gradient

    return objective


def maximise(
    objective: Objective,
    start: np.ndarray,
    unit: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    *,
    tolerance: float,
    steps: int,
) -> Optima:
    """`unit` is each column's typical size; `tolerance` is the gain that is not worth a step."""
    point = np.clip(start, *bounds)
    active = np.ones(point.shape[:-1], bool)
    value, gradient = _finite(*objective(point, active))
    active, converged = np.isfinite(value), np.zeros_like(active)
    damping = np.ones(active.shape)
    for _ in range(steps):
        if not active.any():
            break
        here, slope = point[active], gradient[active] * unit
        free = ~(((here <= bounds[0]) & (slope < 0)) | ((here >= bounds[1]) & (slope > 0)))
        bend = curvature(objective, point, gradient, unit, active)
        sizes, axes = np.linalg.eigh(bend * free[:, None] * free[:, :, None])
        along = np.einsum("nij,ni->nj", axes, slope * free)
        # Taking sizes' magnitudes turns a saddle into a way out, rather than a destination.
        step = np.einsum("nij,nj->ni", axes, along / (np.abs(sizes) + damping[active, None]))
        length = np.abs(step).max(1, keepdims=True)
        proposal = point.copy()
        proposal[active] = np.clip(
            here + unit * step / np.maximum(1, length / _LONGEST_STEP), *bounds
        )

        new_value, new_gradient = _finite(*objective(proposal, active))
        better = active & (new_value > value)
        point[better], value[better] = proposal[better], new_value[better]
        gradient[better] = new_gradient[better]
        damping = np.where(better, np.maximum(damping / 8, 1e-10), damping * 10)
        damping[~active] = 1
        # At a kink the gradient never vanishes, but no step of any length gains.
        flat = (along**2 / (np.abs(sizes) + 1e-6)).sum(1) < 2 * tolerance
        converged[active] = flat | (length[:, 0] < 1e-9)
        active &= ~converged
    return Optima(point, value, converged)


def curvature(
    objective: Objective,
    point: np.ndarray,
    gradient: np.ndarray,
    unit: np.ndarray,
    active: np.ndarray,
) -> np.ndarray:
    """Minus the Hessian of the active problems, in units, by differences of the gradient."""
    slope = gradient[active]
    rows = [slope - objective(point + nudge, active)[1][active] for nudge in np.diag(_NUDGE * unit)]
    matrix = np.nan_to_num(np.stack(rows, 1) * unit / _NUDGE, posinf=0, neginf=0)
    return (matrix + matrix.mT) / 2


def _finite(value: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.where(np.isfinite(value + gradient.sum(-1)), value, -np.inf), gradient
