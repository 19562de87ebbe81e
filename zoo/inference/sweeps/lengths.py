"""How long a run is at first, and how it grows."""

import numpy as np

from zoo.inference.sampler import Sampler
from zoo.inference.sweeps.state import Run
from zoo.inference.verdict import MIN_ESS, Verdict

ROUND = 125  # sweeps
FIRST_DRAWS, MOST_DRAWS = 500, 1000  # for each chain. At the most, every second one is dropped.
MOST_SWEEPS = 32_000
SWEEPS_A_DRAW = 5  # where `draws` is given, so that a draw is worth about one of NUTS
MAX_ATTEMPTS = 4


def first_lengths(sampler: Sampler) -> tuple[int, int, int]:
    """A run's `thinning`, `goal` and `review`."""
    return SWEEPS_A_DRAW if sampler.draws else 1, sampler.draws or FIRST_DRAWS, FIRST_DRAWS


def lengthen(run: Run, verdict: Verdict) -> None:
    """Half-way to where the effective draws should be enough."""
    if run.goal >= MOST_DRAWS:
        run.thin()
    least = np.nan_to_num(min(verdict.figures["ess"], verdict.figures["tail_ess"]), nan=1)
    wanted = run.goal * (MIN_ESS / least - 1) / 2
    run.goal = min(run.goal + ROUND * max(int(wanted // ROUND), 1), MOST_DRAWS)


def forget_draws(run: Run, sampler: Sampler) -> None:
    """The chains go on from where they are, and all that went before counts as warm-up."""
    run.warm_up, run.attempts = run.warm_up + run.sweeps, run.attempts + 1
    run.draws, run.sweeps = [], 0
    run.thinning, run.goal, run.review = first_lengths(sampler)
