"""Find the participants whose posteriors have more than one peak, or a low shelf."""

import numpy as np

from zoo.inference import newton
from zoo.inference.sweeps.hamiltonian import Pace, motion_of, move
from zoo.inference.sweeps.participants import Conditional, scores_at, values_at

HOT, _STARTS, _MOVES = 0.15, 12, 5
_PACE = Pace(leaps=3, friction=1.0)
# Depths below the highest top, in log density. A wide top 9.5 below can hold 3% of the posterior.
_NEGLIGIBLE = 12.0
_SHELF = 6.0  # chains seldom go this far down unaided, even with no valley in the way
_VALLEY = 1.0  # below the lower top; shallower ones are crossed unaided


@np.errstate(all="ignore")
def with_several_peaks(
    density: Conditional,
    hot: Conditional,
    values: np.ndarray,
    steps: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Climb from where a flattened likelihood wanders, and look for tops that are hard to reach.

    Chains can all miss a peak, so their agreement would not show that there is only one.
    """
    scores = scores_at(density.frame, values)
    motion = motion_of(_PACE, len(scores), steps, rng)
    point, starts = hot(scores_at(hot.frame, values)), [scores.T]
    for _ in range(_STARTS):
        for _ in range(_MOVES):
            point = move(hot, point, motion, rng)
        starts.append(scores_at(density.frame, values_at(hot.frame, point.position)).T)

    def scored(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = density(np.ascontiguousarray(points.T))
        return found.log_density, found.gradient.T

    objective = newton.start_by_start(scored)
    unit = np.full(len(scores), 2.0)
    bounds = -np.inf * unit, np.inf * unit
    tops = newton.maximise(objective, np.array(starts), unit, bounds, tolerance=0.05, steps=12)
    best = tops.value.argmax(0), np.arange(scores.shape[1])
    rivals = tops.value > tops.value[best] - _NEGLIGIBLE
    between = [
        objective(tops.point + share * (tops.point[best] - tops.point), rivals)[0]
        for share in (0.25, 0.5, 0.75)
    ]
    apart = np.min(between, 0) < tops.value - _VALLEY
    shelf = tops.converged & (tops.value < tops.value[best] - _SHELF)
    return np.flatnonzero((rivals & (apart | shelf)).any(0))
