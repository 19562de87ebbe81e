"""Warm chains up together, and sweep them for as long as the verdict needs."""

import time
from collections.abc import Callable
from contextlib import closing
from math import ceil
from typing import Any

import numpy as np
import xarray as xr

from zoo.hierarchy.conditioning import Arranged
from zoo.inference.sampler import CHAINS, Sampled, Sampler
from zoo.inference.sweeps import lengths, warming
from zoo.inference.sweeps.chain import Sweeper
from zoo.inference.sweeps.checkpoint import Checkpoint
from zoo.inference.sweeps.rounds import Rounds
from zoo.inference.sweeps.state import Run
from zoo.inference.sweeps.sweeping import History
from zoo.inference.verdict import STUCK_SWEEPS, Verdict, judge_draws, too_many_diverged
from zoo.limits import require_memory
from zoo.problem.problem import Problem

TUNE, TARGET_ACCEPT = 300, 0.75
_COPIES = 3  # of the draws, while they are named and judged


def require_room(sampler: Sampler, size: int) -> None:
    numbers = (sampler.chains or CHAINS) * (sampler.draws or lengths.MOST_DRAWS) * size
    remedy = "Ask for fewer draws or chains, or fit fewer participants."
    require_memory(_COPIES * 8 * numbers, "This fit", remedy)


def run_until_ok(
    problem: Problem,
    target: Any,
    sampler: Sampler,
    seed: int,
    name_draws: Callable[[np.ndarray], xr.Dataset],
) -> Sampled:
    """`target` is the compiled model, and `name_draws` makes a posterior of flat draws."""
    runner = _Runner(problem, target, sampler, seed)
    with closing(runner.rounds), np.errstate(all="ignore"):
        runner.warm_up()
        while True:
            runner.draw()
            if sampled := runner.judged(name_draws):
                return sampled


class _Runner:
    def __init__(self, problem: Problem, target: Any, sampler: Sampler, seed: int) -> None:
        self.problem, self.target, self.sampler, self.seed = problem, target, sampler, seed
        self.chains, self.tune = sampler.chains or CHAINS, sampler.tune or TUNE
        self.target_accept = sampler.target_accept or TARGET_ACCEPT
        self.began = time.perf_counter()
        self.checkpoint = Checkpoint(problem, sampler, seed)
        self.run = self.checkpoint.load() or self._started()
        self.rounds = Rounds(sampler, self.chains, seed)

    def _started(self) -> Run:
        seeds = np.random.SeedSequence(self.seed).generate_state(self.chains)
        points = [self.target.initial_point_func(int(each)) for each in seeds]
        evidence = Arranged.among(self.target.shared_data)
        tuning = warming.first_tuning(self.problem.structure, evidence, points[0])
        sweeper = Sweeper(self.problem, self.target, tuning)
        with np.errstate(all="ignore"):
            positions = [warming.start_at(sweeper, each) for each in points]
        return Run(tuning, positions, *lengths.first_lengths(self.sampler))

    def warm_up(self) -> None:
        run, windows = self.run, warming.windows(self.tune)
        while run.rounds < len(windows):
            self.rounds.expect(sum(windows[run.rounds :]) + run.goal * run.thinning)
            sweeper, rng = self._sweeper(), self.rounds.rng(run, self.chains)
            histories = self.rounds.tune(run, sweeper, windows[run.rounds], self.target_accept)
            if run.rounds < len(windows):
                warming.learn(run, sweeper, histories)
            if run.rounds == len(windows) - 1:
                warming.temper_peaked(run, self._sweeper(), rng, self.rounds.pool)
            self.checkpoint.save(run)

    def draw(self) -> None:
        """Up to the next length at which the verdict is taken."""
        run = self.run
        sweeper = self._sweeper()
        while left := run.goal * run.thinning - run.sweeps:
            self.rounds.expect(left)
            # Warm-up is short, so a long first round has more to teach.
            is_first = run.sweeps == 0
            draws = ceil(
                min(left, lengths.FIRST_DRAWS if is_first else lengths.ROUND) / run.thinning
            )
            histories = self.rounds.draw(run, sweeper, draws, in_full=is_first)
            run.keep([_columns(sweeper, each) for each in histories])
            is_over = self.sampler.draws and left == draws * run.thinning
            if run.sweeps >= run.review and not is_over:
                if is_first:
                    warming.learn(run, sweeper, histories)
                del histories  # the first round's are large
                are_apart = warming.temper_slow(run, self._sweeper())
                # Chains that sat at different peaks would spoil the draws for a long time.
                if are_apart and run.attempts < lengths.MAX_ATTEMPTS:
                    lengths.forget_draws(run, self.sampler)
                sweeper = self._sweeper()
            self.checkpoint.save(run)

    def judged(self, name_draws: Callable[[np.ndarray], xr.Dataset]) -> Sampled | None:
        """The result if the run is over. If not, it is readied to go on."""
        run, sampler = self.run, self.sampler
        kept = run.kept()
        statistics = xr.Dataset(
            {name: (("chain", "draw"), x) for name, x in kept.items() if name != "values"},
            {"chain": np.arange(self.chains), "draw": np.arange(run.goal)},
            {"sampling_time": time.perf_counter() - self.began},
        )
        stuck = too_many_diverged(statistics)
        # One chain never passes, however long.
        is_last = bool(sampler.draws) or self.chains == 1 or run.sweeps >= lengths.MOST_SWEEPS
        is_last |= stuck and sampler.target_accept is not None
        if stuck and not is_last and run.attempts < lengths.MAX_ATTEMPTS:
            slowest = np.unique(kept["slowest"][kept["diverging"]])
            run.tuning.steps[slowest] /= 2
            warming.temper(run, self._sweeper(), slowest[slowest > 0] - 1)
            lengths.forget_draws(run, sampler)
            return None

        # Participants take longer to judge, so they wait for the population.
        shared = ("chain", "draw", "each"), kept["values"][..., : len(run.tuning.root)]
        verdict = judge_draws(xr.Dataset({"shared": shared}), statistics)
        if verdict.ok or is_last:
            posterior = name_draws(kept["values"])
            verdict = judge_draws(posterior, statistics)
            if verdict.ok or is_last:
                return self._result(posterior, statistics, verdict)
            named = posterior["participant"].isin(list(verdict.participants))
            warming.temper(run, self._sweeper(), np.flatnonzero(named))
        lengths.lengthen(run, verdict)
        return None

    def _result(self, posterior: xr.Dataset, statistics: xr.Dataset, verdict: Verdict) -> Sampled:
        run, ids = self.run, self.problem.setup.people.ids
        settings = {
            "tune": run.warm_up,
            "chains": self.chains,
            "target_accept": self.target_accept,
            "draws": posterior.sizes["draw"],
            "thinning": run.thinning,
            "attempts": run.attempts,
            "backend": self.sampler.backend,
            "first_sweeps": run.sweeps if self.sampler.draws else lengths.FIRST_DRAWS,
            "tempered": [ids[each] for each in run.tuning.tempered],
        }
        groups = {"posterior": posterior, "sample_stats": statistics}
        return Sampled(groups, settings, verdict)

    def _sweeper(self) -> Sweeper:
        return Sweeper(self.problem, self.target, self.run.tuning)


def _columns(sweeper: Sweeper, history: History) -> dict[str, np.ndarray]:
    """What is kept of one chain's draws."""
    results = sweeper.unpacked(history.results)
    return {
        "values": results.values,
        "lp": results.log_density,
        "acceptance_rate": history.chance,
        "diverging": history.stuck >= STUCK_SWEEPS,
        "stuck": history.stuck,
        "slowest": history.slowest,
    }
