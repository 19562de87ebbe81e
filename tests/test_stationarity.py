"""Unseen outcomes are estimated only where the data show that payoffs do not change."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from payoffs import baited, bandit, counterbalanced, decisions_of, reversal, steady, walk

import zoo
from zoo.tasks.outcomes import seen_outcomes
from zoo.tasks.resampling import resampled
from zoo.tasks.stationarity import Outcomes


def estimate(table, trusted=False):
    arranged = decisions_of(table)
    return resampled(arranged, seen_outcomes(arranged), trusted=trusted)


def refusals(make, seeds):
    count = 0
    for seed in seeds:
        try:
            estimate(bandit(make(seed), seed))
        except zoo.DataError:
            count += 1
    return count


def test_the_share_is_the_variance_of_the_drift_and_its_error_is_right():
    rng = np.random.default_rng(1)
    known = pd.DataFrame({"run": np.arange(40).repeat(100), "position": np.tile(range(100), 40)})
    pool = 0 * known["run"]

    def share(chance):
        outcome = (rng.random(len(known)) < chance).astype(float)
        return next(Outcomes(known.assign(outcome=outcome), pool).recent())

    still = np.array([share(0.5) for _ in range(60)])
    assert abs(still[:, 0].mean()) < 0.0015
    assert still[:, 0].std() == pytest.approx(still[0, 1], rel=0.25)
    # Chances of 0.3 and 0.7 have a variance of 0.04, of the outcomes' 0.25.
    assert share(np.where(known["run"] % 2, 0.3, 0.7)).estimate == pytest.approx(0.16, abs=0.03)


def test_a_steady_task_is_estimated():
    table = bandit(steady(12, 200), 1)
    schedule, _ = estimate(table.assign(points=10 * table["outcome"], noise=np.sin(table.index)))
    np.testing.assert_allclose(schedule.moments.mean[0], [0.3, 0.7], atol=0.05)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        lambda seed: reversal(1, 80),
        lambda seed: steady(1, 80),
        lambda seed: walk(10, 200, seed, shared=True),
        lambda seed: walk(10, 200, seed, shared=False),
        lambda seed: baited,
    ],
    ids=["reversal", "too few to tell", "shared walk", "own walks", "baited"],
)
def test_a_task_not_shown_to_be_steady_is_refused(make, seed):
    table = bandit(make(seed), seed)
    remedies = r"changes over trials.*`schedule=`.*one_step_ahead=True.*schedule='stationary'"
    with pytest.raises(zoo.DataError, match=remedies):
        estimate(table)
    assert "estimated" in estimate(table, trusted=True)[1]


def test_payoffs_that_follow_a_stake_are_refused():
    table = bandit(steady(6, 200), 1)
    stake = np.random.default_rng(2).choice([1, 5], len(table))
    with pytest.raises(zoo.DataError, match="follows column 'stake'"):
        estimate(table.assign(stake=stake, outcome=stake * table["outcome"]))


def test_real_steady_tasks_are_estimated(fontanesi, real_data):
    files = [real_data / "rosenbaum2022.csv", *real_data.rglob("rlddm_data.csv")]
    for table in [*(each for _, each in fontanesi.groupby("experiment")), *map(zoo.read, files)]:
        assert "estimated" in estimate(table)[1]


@pytest.mark.parametrize(
    "name", ["reversal_reiter2017", "restless_speekenbrink2015", "twostep_kool2016_daw"]
)
def test_real_changing_tasks_are_refused(name, real_data):
    table = pd.read_csv(real_data / "tasks" / f"{name}.csv")
    with pytest.raises(zoo.DataError, match="plainly changes over trials"):
        estimate(table[["participant", "trial", "choice", "outcome"]])


@pytest.mark.slow
def test_how_often_simulated_tasks_are_refused():
    seeds = range(100)
    tasks = {
        "steady": lambda size, seed: steady(*size),
        "counterbalanced": lambda size, seed: counterbalanced(*size),
        "own walks": lambda size, seed: walk(*size, seed, shared=False),
        "one walk": lambda size, seed: walk(*size, seed, shared=True),
    }
    long, wide = (
        {name: refusals(partial(make, size), seeds) for name, make in tasks.items()}
        for size in [(6, 200), (30, 80)]
    )
    print(long, wide)
    assert long["steady"] <= 12 and wide["steady"] <= 5
    assert refusals(lambda seed: counterbalanced(40, 200), range(10)) <= 2
    assert refusals(lambda seed: reversal(1, 80), seeds) == 100
    assert long["own walks"] >= 95
    # One shared walk may hardly move.
    assert long["one walk"] >= 85
