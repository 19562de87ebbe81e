"""All that a run carries from one round of sweeps to the next, as plain arrays."""

from dataclasses import dataclass, field

import numpy as np

from zoo.hierarchy.conditioning import Arranged


@dataclass
class Tuning:
    """What the chains share. It changes only between rounds."""

    order: np.ndarray  # these three are the participants' evidence
    precision: np.ndarray
    shift: np.ndarray
    root: np.ndarray  # of the population's covariance
    tempered: np.ndarray  # participants, by index
    frozen: np.ndarray  # the point under whose population the replicas live
    steps: np.ndarray  # of the population, each participant, and each rung of the tempered

    @property
    def evidence(self) -> Arranged:
        return Arranged(self.order, self.precision, self.shift)


@dataclass
class Position:
    """Where one chain stands."""

    point: np.ndarray  # flat, as the compiled density takes it
    replicas: np.ndarray  # their values: (places, hot rungs * tempered)
    idle: np.ndarray  # sweeps since the population, and each participant, last moved


@dataclass
class Run:
    tuning: Tuning
    positions: list[Position]
    thinning: int  # sweeps for each draw
    goal: int  # the draws a chain at which the verdict is next taken
    review: int  # the sweeps after which slow participants are next looked for
    rounds: int = 0
    warm_up: int = 0  # sweeps
    sweeps: int = 0  # since warm-up
    attempts: int = 1
    draws: list[dict[str, np.ndarray]] = field(default_factory=list)  # (chains, draws, ...)

    def keep(self, chains: list[dict[str, np.ndarray]]) -> None:
        self.draws.append({name: np.stack([each[name] for each in chains]) for name in chains[0]})

    def kept(self) -> dict[str, np.ndarray]:
        """All the draws so far, in one piece."""
        if len(self.draws) > 1:
            pieces = self.draws
            self.draws = [{x: np.concatenate([each[x] for each in pieces], 1) for x in pieces[0]}]
        return self.draws[0] if self.draws else {}

    def thin(self) -> None:
        self.draws = [{name: each[:, 1::2].copy() for name, each in self.kept().items()}]
        self.thinning, self.goal = 2 * self.thinning, self.goal // 2
