"""Each kernel of the sampler that works by participant, alone."""

import numba
import numpy as np
import pytest
from numba import types
from scipy import stats
from scipy.signal import lfilter
from tables import problem_and_point, ragged

from zoo.hierarchy.conditioning import Arranged
from zoo.inference.guide import guide_for
from zoo.inference.sweeps import population, warming
from zoo.inference.sweeps.chain import OWN_PACE, POPULATION_PACE, Sweeper
from zoo.inference.sweeps.hamiltonian import Point, adapt, motion_of, move
from zoo.inference.sweeps.participants import Conditional, Frame, scores_at, values_at
from zoo.inference.sweeps.peaks import HOT, with_several_peaks
from zoo.inference.sweeps.tempering import POWERS, exchange
from zoo.inference.sweeps.tuning import curvature, slow_among
from zoo.inference.target import target_of

DOUBLES, INTEGERS = types.CPointer(types.float64), types.CPointer(types.int64)


@numba.cfunc(types.void(types.int64, DOUBLES, INTEGERS, INTEGERS, *[DOUBLES] * 5))
def two_peaks(count, coefficients, owner, offsets, constants, gap, history, totals, slopes):
    """A narrow peak at -gap, and one at +gap. The second coefficient is the latter's share."""
    for person in range(count):
        value, share = coefficients[2 * person], coefficients[2 * person + 1]
        left, right = value + gap[person], value - gap[person]
        low, high = np.log(1 - share) - 2 * left**2, np.log(share) - 2 * right**2
        totals[person] = total = np.logaddexp(low, high)
        slopes[2 * person] = -4 * (np.exp(low - total) * left + np.exp(high - total) * right)


def peaks(gap, power, share=0.8):
    """Under a Normal(0, 5) prior, and with evidence as wide as a peak."""
    ones = np.ones(len(gap))
    power, precision = power * ones, 4 * power * ones
    factor = 1 / np.sqrt(precision + 1 / 25)
    order, zeros = np.zeros((1, len(gap)), int), np.zeros((1, len(gap)))
    coefficients = np.vstack([zeros, share * ones])
    frame = Frame(coefficients, order, zeros, factor[None, None], precision[None, None], zeros)
    integers, kernel = np.zeros((len(gap), 1), int), np.array([two_peaks.address, 0])
    blocks = integers, np.zeros(2, int), np.zeros((1, 1, 1)), gap[None, None], integers, integers
    return Conditional((*blocks, kernel), frame, power)


def test_a_move_keeps_a_skewed_density_and_tunes_each_members_step():
    shape, rng = np.repeat([1.0, 50.0], 1000), np.random.default_rng(0)

    def density(x):  # of the log of a gamma variable
        return Point(x, (shape * x - np.exp(x)).sum(0), shape - np.exp(x), x.copy())

    point = density(np.log(shape) + np.zeros((2, 1)))
    motion, chances = motion_of(OWN_PACE, 2, np.full(2000, 0.5), rng), []
    with np.errstate(all="ignore"):
        for sweep in range(300):
            point = move.py_func(density, point, motion, rng)
            chances.append(motion.chance[1000:].mean())
            if sweep < 150:
                adapt(motion, 0.75)
    assert stats.kstest(stats.gamma.cdf(np.exp(point.position), shape).ravel(), "uniform")[1] > 0.01
    assert np.median(motion.step[:1000]) > 2 * np.median(motion.step[1000:])
    assert np.mean(chances[150:]) == pytest.approx(0.75, abs=0.05)


def test_a_move_keeps_a_funnel_whose_neck_is_far_narrower_than_its_steps():
    def density(x):  # the first is a standard normal, and the log of the second's spread over 1.5
        square = x[1] ** 2 * np.exp(-3 * x[0])
        gradient = np.stack([1.5 * (square - 1) - x[0], -square / x[1]])
        return Point(x, -(x[0] ** 2 + square) / 2 - 1.5 * x[0], gradient, x.copy())

    rng = np.random.default_rng(0)
    first, second = start = rng.standard_normal((2, 10_000))
    point = density(np.stack([first, second * np.exp(1.5 * first)]))
    motion = motion_of(POPULATION_PACE, 2, np.full(10_000, 0.7), rng)
    with np.errstate(all="ignore"):
        for _ in range(100):
            point = move.py_func(density, point, motion, rng)
    first, second = point.position
    for each in (first, second * np.exp(-1.5 * first), *motion.momentum):
        assert stats.kstest(each, "norm")[1] > 0.005
    assert (first[start[0] < -2] > -1).mean() > 0.2  # from where the spread was under 0.05


@pytest.mark.parametrize("exchanging", [True, False])
def test_tempering_alone_gives_peaks_their_shares(exchanging):
    count, rng = 2000, np.random.default_rng(0)
    # The hot rungs live under another population, which must not leak into the first.
    shares = np.repeat([0.8, 0.3, 0.3, 0.3], count)
    density = peaks(np.full(len(shares), 2.5), np.repeat(POWERS, count), shares)
    point = density(scores_at(density.frame, np.full((1, len(shares)), -2.5)))
    motion = motion_of(OWN_PACE, 1, np.full(len(shares), 0.9), rng)
    for sweep in range(400):
        point = move(density, point, motion, rng)
        point = exchange(density, point, sweep % 2, rng) if exchanging else point
    share = (point.position[0, :count] > 0).mean()
    assert share == pytest.approx(0.8 * exchanging, abs=0.03)


def test_a_second_peak_is_found_from_the_first():
    gap, rng = np.tile([0.0, 0.3, 2.0], 30), np.random.default_rng(0)
    found = with_several_peaks(peaks(gap, 1.0), peaks(gap, HOT), gap[None], np.full(90, 0.9), rng)
    assert (gap[found] == 2).all() and len(found) >= 27


@pytest.mark.parametrize(
    ("gap", "depth", "matters"),
    [(1.5, 8, True), (1.1, 4, False), (2.2, 10, True), (2.2, 14, False)],
    ids=["a low shelf", "a high one", "a low peak", "a negligible one"],
)
def test_a_second_top_matters_by_its_depth(gap, depth, matters):
    gap, share, rng = np.full(60, gap), np.exp(-depth), np.random.default_rng(0)
    density, hot = (peaks(gap, power, share) for power in (1.0, HOT))
    found = with_several_peaks(density, hot, -gap[None], np.full(60, 0.9), rng)
    assert len(found) > 25 if matters else len(found) == 0  # one search is not sure to find it


def test_the_curvature_of_a_quadratic_is_found_from_any_points():
    rng = np.random.default_rng(0)
    root, points = rng.normal(size=(3, 3)), rng.exponential(size=(2, 10, 3))
    slopes = rng.normal(size=(2, 1, 3)) - points @ root @ root.T
    np.testing.assert_allclose(curvature(points, slopes, 0), root @ root.T)


@pytest.mark.parametrize("thinning", [1, 4])
def test_the_slow_are_told_from_the_quick(thinning):
    values = np.random.default_rng(0).standard_normal((4, 1000, 6, 3))
    values = lfilter([1], [1, -0.6], values, axis=1)  # which is forgotten in 4 sweeps
    values[:, :, 4, 1] = lfilter([1], [1, -0.97], values[:, :, 4, 1], axis=1)  # and this in 65
    assert slow_among(values[:, ::thinning], thinning).tolist() == [4]


def test_each_participants_density_is_the_built_models():
    table = ragged(lengths=[20] * 4)
    number = table.participant.str[1:].astype(int)
    table = table.assign(group=np.where(number % 2, "x", "y"))
    formulas = ["alpha ~ valence * group", "inverse_temperature ~ valence + (1 | participant)"]
    problem = problem_and_point("td", table, formulas=formulas, correlate=True)[0]
    target, rng = target_of(problem, guide_for(problem), "numba"), np.random.default_rng(0)
    evidence, point = Arranged.among(target.shared_data), target.initial_point_func(0)
    sweeper = Sweeper(problem, target, warming.first_tuning(problem.structure, evidence, point))
    density, gaps = sweeper.conditional(point), []
    for scores in rng.normal(size=(3, *evidence.order.shape)):
        ours, moved = density(scores), sweeper.with_scores(point, scores)
        whole = sweeper.results(moved)
        np.testing.assert_allclose(ours.gradient, sweeper.scores(whole.gradient), atol=1e-9)
        np.testing.assert_allclose(values_at(density.frame, scores), sweeper.values(moved))
        np.testing.assert_allclose(scores_at(density.frame, sweeper.values(moved)), scores)
        gaps.append(whole.log_density - ours.log_density.sum())
    assert np.ptp(gaps) < 1e-9

    inputs = sweeper.inputs | population.recalling(ours.extra)
    recalled = population.evaluated(population.whole_of(target.user_data[0], inputs), moved)
    np.testing.assert_allclose(recalled, population.evaluated(sweeper.whole, moved), atol=1e-9)

    people = np.array([2, 0, 2, 0])
    trials = (*problem.copies_of(people[:2], 2).layout.blocks, sweeper.trials[-1])
    copies = Conditional(trials, density.frame.of(people), np.ones(4))(scores.take(people, 1))
    np.testing.assert_allclose(copies.log_density, ours.log_density[people])
