"""How values scatter around what the level above expects of them."""

from typing import Any, NamedTuple

import numpy as np


class Evidence(NamedTuple):
    """A log-likelihood for each value x: shift * x - precision * x**2 / 2.

    For a participant's values together, `precision` is a matrix. `Normal` takes no such kind.
    """

    precision: Any
    shift: Any


class Normal(NamedTuple):
    """Terms on the last axis, and members on the one before.

    The fields are NumPy arrays or PyTensor tensors, so that the sampler's graph and everything
    computed from its draws share these lines. `xp` is the matching module.
    """

    mean: Any
    sd: Any
    root: Any = None  # the Cholesky factor of the terms' correlation matrix, if they have one

    def scores(self, values: Any, xp: Any = np) -> Any:
        """The values as independent standard normals."""
        scores = (values - self.mean) * (1 / self.sd)
        return scores if self.root is None else scores @ xp.linalg.inv(self.root).mT

    def at(self, scores: Any) -> Any:
        return self.mean + self.sd * (scores if self.root is None else scores @ self.root.mT)

    def by_scores(self, gradient: Any) -> Any:
        """A gradient with respect to the values, as one with respect to their scores."""
        return gradient * self.sd if self.root is None else (gradient * self.sd) @ self.root

    def coupling(self, xp: Any = np) -> Any:
        """The inverse of the correlation matrix."""
        if self.root is None:
            return xp.eye(self.sd.shape[-1])
        inverse = xp.linalg.inv(self.root)
        return inverse.mT @ inverse

    def covariance(self) -> np.ndarray:
        """A matrix for each row of `sd`."""
        root = np.eye(self.sd.shape[-1]) if self.root is None else self.root[..., None, :, :]
        return self.sd[..., None] * (root @ root.mT) * self.sd[..., None, :]

    def of(self, members: np.ndarray) -> Normal:
        """For some members, by index."""
        sd = self.sd if self.sd.shape[-2] == 1 else self.sd[..., members, :]
        return self._replace(mean=self.mean[..., members, :], sd=sd)

    def for_samples(self) -> Normal:
        """With an axis before the terms, for several values of each member."""
        root = None if self.root is None else self.root[..., None, :, :]
        return Normal(self.mean[..., None, :], self.sd[..., None, :], root)

    def log_density(self, values: Any, xp: Any = np) -> Any:
        """A share for each term: its density given the terms before it."""
        width = self.sd
        if self.root is not None:
            width = width * xp.diagonal(self.root, axis1=-2, axis2=-1)[..., None, :]
        return -0.5 * self.scores(values, xp) ** 2 - (xp.log(width) + 0.5 * np.log(2 * np.pi))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self.at(rng.standard_normal(np.broadcast(self.mean, self.sd).shape))

    def given(self, evidence: Evidence, xp: Any = np) -> Normal:
        """The posterior. This and the methods below take the terms as independent."""
        precision = 1 / self.sd**2
        variance = 1 / (evidence.precision + precision)
        return Normal((evidence.shift + self.mean * precision) * variance, xp.sqrt(variance))

    def evidence_in(self, mode: np.ndarray, variance: np.ndarray) -> Evidence:
        """The evidence that would turn this prior into such a posterior."""
        prior = 1 / self.sd**2
        precision = np.maximum(1 / variance - prior, 0)
        return Evidence(precision, mode * (precision + prior) - self.mean * prior)

    def evidence_for_mean(self, evidence: Evidence) -> Evidence:
        """What evidence about the values says about their mean, once they are integrated out."""
        damping = 1 + evidence.precision * self.sd**2
        return Evidence(evidence.precision / damping, evidence.shift / damping)

    def refitted(self, mode: np.ndarray, variance: np.ndarray) -> Normal:
        """With the SDs that members' posteriors suggest. The present SDs count as one member."""
        scatter = ((mode - self.mean) ** 2 + variance).sum(0)
        sd = np.sqrt((scatter + self.sd**2) / (len(mode) + 1))
        return Normal(self.mean, np.where(self.sd > 0, sd, 0))
