"""Maximum likelihood for 60 x 600 simulated trials, beside a SciPy loop from the same starts."""

import math
import time

import numba
import numpy as np
from scipy import optimize

import zoo
from zoo.inference.modes import starting_points
from zoo.inference.stored import problem_of

STARTS = 10
UNITS = {"outcome_scale": 100, "initial_value": 50}  # as `loss` has them


def loss(point, choices, hits, outcomes):
    hit_rate, miss_rate = 0.5 * math.erfc(-point[0] / 2**0.5), 0.5 * math.erfc(-point[1] / 2**0.5)
    sharpness, left, right, total = math.exp(point[2]), 0.5, 0.5, 0.0
    for choice, hit, outcome in zip(choices, hits, outcomes):  # noqa: B905 (Numba lacks `strict`)
        against = sharpness * (left - right if choice else right - left)
        total += max(against, 0.0) + math.log1p(math.exp(-abs(against)))
        rate = hit_rate if hit else miss_rate
        if choice:
            right += rate * (outcome - right)
        else:
            left += rate * (outcome - left)
    return total


def run():
    data = zoo.datasets.load("reaching_bandit")
    for name in ("zoo, first call", "zoo"):
        began = time.perf_counter()
        fit = zoo.fit("gating", data, method="mle", starts=STARTS, seed=1, **UNITS)
        yield {"who": name, "seconds": time.perf_counter() - began}
    problem, ours = problem_of(fit), zoo.estimates(fit).log_likelihood
    starts = starting_points(problem, STARTS, np.random.default_rng(1))
    bounds = problem.structure.coefficients[["lower", "upper"]].to_numpy()
    columns = np.stack([data.choice, data.hit, data.outcome / 100]).reshape(3, 60, -1)

    compiled = numba.njit(loss)
    theirs = compiled(fit["optimum"]["estimate"].values[0], *columns[:, 0])
    np.testing.assert_allclose(-theirs, ours.iloc[0])
    for name, function, convert in (
        ("Python", loss, np.ndarray.tolist),
        ("Numba", compiled, np.array),
    ):
        began, best = time.perf_counter(), []
        for person in range(60):
            own = tuple(map(convert, columns[:, person]))
            found = [
                optimize.minimize(function, x, own, bounds=bounds).fun for x in starts[:, person]
            ]
            best.append(-min(found))
        seconds = time.perf_counter() - began
        yield {
            "who": f"SciPy, {name} loop",
            "seconds": seconds,
            "best lead over ours": (best - ours).max(),
        }
