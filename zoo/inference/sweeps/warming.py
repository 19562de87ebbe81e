"""Where chains start, and how a run is tuned again from its sweeps so far."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from zoo.errors import DataError
from zoo.hierarchy import draws as hierarchy
from zoo.hierarchy.conditioning import Arranged, by_term, in_order
from zoo.hierarchy.levels import PARTICIPANTS
from zoo.hierarchy.structure import Structure
from zoo.inference.mixing import Mixing
from zoo.inference.sweeps.chain import Sweeper
from zoo.inference.sweeps.participants import scores_at
from zoo.inference.sweeps.peaks import HOT, with_several_peaks
from zoo.inference.sweeps.state import Position, Run, Tuning
from zoo.inference.sweeps.sweeping import History
from zoo.inference.sweeps.tempering import POWERS
from zoo.inference.sweeps.tuning import evidence_from, population_root, slow_among

_WINDOWS = (0.1, 0.2, 0.4, 0.75, 1)  # where each ends, as a share of warm-up
_FIRST_STEP = 0.3
_HALVINGS = 20
_HOPELESS_RHAT = 1.5
_MORE_SEARCHES = 2
_MOST_LESSONS = 300  # draws a chain to learn from


def windows(tune: int) -> list[int]:
    """The last one tunes only the step sizes."""
    return np.diff(np.unique(np.ceil(np.array([0, *_WINDOWS]) * tune))).astype(int).tolist()


def first_tuning(structure: Structure, evidence: Arranged, point: np.ndarray) -> Tuning:
    people, scales = len(structure.people.ids), np.ones(len(point))
    for name, (where, _) in hierarchy.slices(structure).items():
        if name in PARTICIPANTS.spread_dims:
            scales[where] = min(2 / np.sqrt(people), 1)
    root = np.diag(scales[: len(point) - evidence.order.size])
    steps = np.full(1 + people, _FIRST_STEP)
    return Tuning(*evidence, root, np.empty(0, int), point, steps)


def start_at(sweeper: Sweeper, point: np.ndarray) -> Position:
    """Anyone whose trials are impossible at `point` is drawn towards their centre."""
    scores = sweeper.scores(point)
    density = sweeper.conditional(point)
    for _ in range(_HALVINGS):
        found = density(scores)
        impossible = ~np.isfinite(found.log_density + found.gradient.sum(0))
        if not impossible.any():
            point = sweeper.with_scores(point, scores)
            idle = np.zeros(1 + len(impossible), int)
            return Position(point, scores[:, :0], idle)
        scores = np.where(impossible, scores / 2, scores)
    who = sweeper.problem.setup.people.ids[impossible.argmax()]
    raise DataError(
        f"No start was found at which the trials of participant {who!r} are possible. In an RT "
        "model, keep `contaminant` above 0; or pass method='nuts', which tries other starts."
    )


def learn(run: Run, sweeper: Sweeper, histories: list[History]) -> None:
    """Fit the coordinates to the window's later sweeps. Every chain keeps its values."""
    length = len(histories[0].chance)
    later = slice(length // 5, None, 1 + length // _MOST_LESSONS)
    points = np.array([each.population[later] for each in histories])
    results = [sweeper.unpacked(each.results[later]) for each in histories]
    gradients = np.array([each.gradient[:, : sweeper.shared] for each in results])
    root = population_root(run.tuning.root, points, gradients)
    typical = np.zeros(sweeper.target.n_dim)
    typical[: sweeper.shared] = np.median(points, (0, 1))
    structure = sweeper.problem.structure
    draws = hierarchy.unflattened(structure, sweeper.results(typical).values)
    sd = PARTICIPANTS.distribution(structure, draws).sd
    values = np.array([sweeper.by_place(each.coefficients) for each in results])
    slopes = np.array([sweeper.by_place(each.slopes) for each in results])
    evidence = evidence_from(run.tuning.evidence, values, slopes, sd)
    run.tuning = replace(run.tuning, **evidence._asdict(), root=root, frozen=typical)

    retuned = sweeper.under(run.tuning)
    replicated = np.tile(run.tuning.tempered, len(POWERS) - 1)
    old, new = (each.tuning.order.take(replicated, 1) for each in (sweeper, retuned))
    for position in run.positions:
        position.replicas = in_order(by_term(np.ascontiguousarray(position.replicas), old), new)
        values = retuned.by_place(sweeper.results(position.point).coefficients)
        scores = scores_at(retuned.conditional(position.point).frame, values)
        position.point = retuned.with_scores(position.point, scores)


def temper_peaked(run: Run, sweeper: Sweeper, rng: np.random.Generator, pool: Executor) -> None:
    """One search can miss a peak, so data that have shown any are searched again."""
    values, steps = sweeper.values(run.positions[0].point), run.tuning.steps[1:]
    search = partial(with_several_peaks, sweeper.heated(1.0), sweeper.heated(HOT), values, steps)
    peaked = search(rng)
    if len(peaked):
        peaked = np.concatenate([peaked, *pool.map(search, rng.spawn(_MORE_SEARCHES))])
    temper(run, sweeper, peaked)


def temper_slow(run: Run, sweeper: Sweeper) -> bool:
    """Those who have turned out slow. Gives whether any of them had chains at different peaks."""
    values = run.kept()["values"][..., sweeper.shared :]
    values = values.reshape(*values.shape[:2], sweeper.people, -1)
    slow = np.setdiff1d(slow_among(values, run.thinning), run.tuning.tempered)
    temper(run, sweeper, slow)
    run.review = int(1.5 * run.sweeps)
    rhats = [Mixing(x).rhat() for each in slow for x in np.moveaxis(values[:, :, each], 2, 0)]
    return max(rhats, default=1) > _HOPELESS_RHAT


def temper(run: Run, sweeper: Sweeper, people: np.ndarray) -> None:
    """Give these participants replicas too, which start where they themselves are."""
    tuning, rungs = run.tuning, len(POWERS)
    people = np.setdiff1d(people, tuning.tempered)
    own, ladder = np.split(tuning.steps, [len(run.positions[0].idle)])
    added = np.tile(own[1 + people], (rungs, 1))
    tuning.steps = np.concatenate([own, np.hstack([ladder.reshape(rungs, -1), added]).ravel()])
    for position in run.positions:
        values = sweeper.values(position.point)[:, None, people].repeat(rungs - 1, 1)
        old = position.replicas.reshape(len(values), rungs - 1, len(tuning.tempered))
        position.replicas = np.concatenate([old, values], 2).reshape(len(values), -1)
    tuning.tempered = np.concatenate([tuning.tempered, people])
