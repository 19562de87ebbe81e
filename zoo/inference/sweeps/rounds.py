"""Sweep all the chains for a round, in threads.

Each round's random numbers follow from the seed, the round and the chain, so neither the number of
cores nor a pause between rounds changes a draw.
"""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from loky import cpu_count

from zoo.inference.sampler import Sampler, progress_bar
from zoo.inference.sweeps.chain import Sweeper
from zoo.inference.sweeps.state import Run
from zoo.inference.sweeps.sweeping import History
from zoo.inference.sweeps.tuning import pooled


class Rounds:
    def __init__(self, sampler: Sampler, chains: int, seed: int) -> None:
        self.chains, self.seed = chains, seed
        self.pool = ThreadPoolExecutor(min(sampler.cores or cpu_count(), chains))
        self.bar, self.stop = progress_bar(sampler, " sweeps"), np.zeros(1, bool)

    def close(self) -> None:
        self.stop[0] = True
        self.pool.shutdown()
        self.bar.close()

    def rng(self, run: Run, chain: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, run.rounds, chain])

    def expect(self, sweeps: int) -> None:
        self.bar.total = self.bar.n + self.chains * sweeps

    def tune(self, run: Run, sweeper: Sweeper, sweeps: int, target_accept: float) -> list[History]:
        histories = [sweeper.history(sweeps, in_full=True) for _ in run.positions]
        run.tuning.steps = pooled(self._fill(run, sweeper, histories, 1, float(target_accept)))
        run.warm_up += sweeps
        return histories

    def draw(self, run: Run, sweeper: Sweeper, draws: int, *, in_full: bool) -> list[History]:
        histories = [sweeper.history(draws, in_full=in_full) for _ in run.positions]
        self._fill(run, sweeper, histories, run.thinning, target_accept=0.0)
        run.sweeps += draws * run.thinning
        return histories

    def _fill(
        self,
        run: Run,
        sweeper: Sweeper,
        histories: list[History],
        thinning: int,
        target_accept: float,
    ) -> list[np.ndarray]:
        """Gives each chain's steps."""
        how = thinning, target_accept, self.stop
        futures = [
            self.pool.submit(sweeper.run, start, histories[chain], *how, self.rng(run, chain))
            for chain, start in enumerate(run.positions)
        ]
        before, waiting = self.bar.n, True
        while waiting:
            waiting = bool(wait(futures, timeout=0.2).not_done)
            self.bar.update(before + sum(int(each.sweeps[0]) for each in histories) - self.bar.n)
        ends = [each.result() for each in futures]
        run.positions, run.rounds = [position for position, _ in ends], run.rounds + 1
        return [steps for _, steps in ends]
