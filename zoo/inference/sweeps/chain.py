"""Set a chain's compiled kernels up under one tuning, and read what they give."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from zoo.inference.sweeps import population
from zoo.inference.sweeps.hamiltonian import Pace, motion_of
from zoo.inference.sweeps.participants import Conditional, Frame, scores_at, values_at
from zoo.inference.sweeps.state import Position, Tuning
from zoo.inference.sweeps.sweeping import History, Kernels, sweep
from zoo.inference.sweeps.tempering import POWERS, Ladder
from zoo.problem.likelihood import Likelihood
from zoo.problem.problem import Problem

OWN_PACE, POPULATION_PACE = Pace(leaps=2, friction=0.5), Pace(leaps=3, friction=0.2)


class Sweeper:
    """It holds no chain's state, so threads can share it."""

    def __init__(self, problem: Problem, target: Any, tuning: Tuning) -> None:
        """`target` is the model as compiled for nutpie."""
        self.problem, self.target, self.tuning = problem, target, tuning
        self.inputs = target.shared_data | tuning.evidence.as_inputs
        self.whole = population.whole_of(target.user_data[0], self.inputs)
        self.trials = self._trials(problem.likelihood)
        self.people, self.width = self.inputs["blank_coefficients"].shape
        self.shared = len(tuning.root)  # the participants' scores come last in a point

    def under(self, tuning: Tuning) -> Sweeper:
        return Sweeper(self.problem, self.target, tuning)

    def results(self, point: np.ndarray) -> population.Results:
        return population.results_in(self.whole, population.evaluated(self.whole, point))

    def unpacked(self, rows: np.ndarray) -> population.Results:
        return population.results_along(rows, self.target.n_dim, self.people, self.width)

    def by_place(self, by_coefficient: np.ndarray) -> np.ndarray:
        """(..., participants, coefficients) -> (..., places, participants)."""
        return np.ascontiguousarray(by_coefficient[..., np.arange(self.people), self.whole.order])

    def values(self, point: np.ndarray) -> np.ndarray:
        return self.by_place(self.results(point).coefficients)

    def scores(self, point: np.ndarray) -> np.ndarray:
        return population.scores_in(self.whole, point)

    def with_scores(self, point: np.ndarray, scores: np.ndarray) -> np.ndarray:
        point = point.copy()
        population.set_scores(self.whole, point, scores)
        return point

    def conditional(self, point: np.ndarray) -> Conditional:
        """The participants' densities, given the population at this point."""
        frame = population.frame_at(self.whole, self.results(point), self.scores(point))
        return Conditional(self.trials, frame, np.ones(self.people))

    def heated(self, power: float) -> Conditional:
        """The same given the frozen population, and under a power of the likelihood."""
        tuning = self.tuning
        weaker = replace(tuning, precision=power * tuning.precision, shift=power * tuning.shift)
        density = self.under(weaker).conditional(tuning.frozen)
        return density._replace(power=power * density.power)

    def history(self, draws: int, *, in_full: bool) -> History:
        """Room for some draws. In full, it has what warm-up learns from."""
        width = population.row_length(self.target.n_dim, self.people * in_full, self.width)
        rows = np.empty((draws, self.shared)), np.empty((draws, width)), np.empty(draws)
        return History(*rows, np.empty(draws, int), np.empty(draws, int), np.zeros(1, int))

    def run(
        self,
        start: Position,
        history: History,
        thinning: int,
        target_accept: float,
        stop: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Position, np.ndarray]:
        """As `sweep`. Gives where the chain ends, and its steps."""
        steps = np.split(self.tuning.steps, [1, 1 + self.people])
        shared = motion_of(POPULATION_PACE, self.shared, steps[0], rng)
        own = motion_of(OWN_PACE, len(self.whole.order), steps[1], rng)
        shared.idle[:], own.idle[:] = start.idle[:1], start.idle[1:]
        ladder, known = self._ladder(start, steps[2], rng), np.empty((1 + self.width, self.people))
        inputs = self.inputs | population.recalling(known)
        recalled = population.whole_of(self.whole.table[0], inputs)
        root = np.ascontiguousarray(self.tuning.root)
        kernels = Kernels(self.whole, recalled, known, self.trials, root, shared, own, ladder)
        point = sweep(kernels, start.point.copy(), history, thinning, target_accept, stop, rng)
        replicas = values_at(ladder.density.frame, ladder.scores)[:, len(ladder.people) :]
        position = Position(point, replicas, np.concatenate([shared.idle, own.idle]))
        return position, np.concatenate([shared.step, own.step, ladder.motion.step])

    def _ladder(self, start: Position, steps: np.ndarray, rng: np.random.Generator) -> Ladder:
        people = self.tuning.tempered
        density = self._rungs._replace(frame=Frame(*map(np.copy, self._rungs.frame)))
        values = np.hstack([self.values(start.point)[:, people], start.replicas])
        scores = scores_at(density.frame, np.ascontiguousarray(values))
        known = density(scores).extra if len(people) else np.empty((0, 0))
        motion = motion_of(OWN_PACE, len(scores), steps, rng)
        period = 1 if 2 * len(people) <= self.people else 2  # or it would take most of the time
        return Ladder(people, density, scores, known, motion, period)

    @cached_property
    def _rungs(self) -> Conditional:
        people, powers = self.tuning.tempered, np.repeat(POWERS, len(self.tuning.tempered))
        if not len(people):  # the compiled loop still needs one of the same type
            return Conditional(self.trials, self.heated(1.0).frame.of(people), powers)
        frames = [self.heated(power).frame.of(people) for power in POWERS]
        frame = Frame(*(np.concatenate(each, -1) for each in zip(*frames, strict=True)))
        return Conditional(self._trials(self.problem.copies_of(people, len(POWERS))), frame, powers)

    def _trials(self, likelihood: Likelihood) -> tuple[np.ndarray, ...]:
        return (*likelihood.layout.blocks, self.inputs["kernel"])
