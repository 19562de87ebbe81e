"""A quick normal approximation, which tells the sampler how to centre and where to start.

It alternates between each participant's mode and the population that those imply. It changes
only the coordinates in which the posterior is explored, never the posterior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zoo.hierarchy.conditioning import arranged
from zoo.hierarchy.levels import EXPERIMENTS, PARTICIPANTS, levels_of, population_prior
from zoo.hierarchy.normal import Evidence, Normal
from zoo.hierarchy.spread_scale import knee_of, unbounded
from zoo.hierarchy.structure import Structure
from zoo.inference import modes, newton
from zoo.problem.problem import Problem

_ROUNDS = 5


@dataclass(frozen=True)
class Guide:
    arrays: dict[str, np.ndarray]  # the hierarchy's inputs
    spreads: dict[str, np.ndarray]  # rough values of the levels' spreads, without their bounds


class _Peaks(NamedTuple):
    """Each participant's approximate posterior, and the prior that it was found under."""

    mode: np.ndarray
    covariance: np.ndarray
    prior: Normal


def guide_for(problem: Problem) -> Guide:
    structure = problem.structure
    blank = np.zeros((len(structure.people.ids), len(structure.coefficients)))
    arrays = {"blank_coefficients": blank}
    spreads: dict[str, np.ndarray] = {}
    if not problem.free:
        return Guide(arrays, spreads)

    mean, sd = modes.own_prior(problem)
    people = Normal(mean, structure.coefficients["spread"].to_numpy())
    prior = Normal(mean, np.hypot(sd, people.sd))
    starts = modes.starting_points(problem, 3, np.random.default_rng(0))
    for _ in range(_ROUNDS):
        peaks = _climb(problem, prior, starts)
        starts = peaks.mode[None]
        variance = np.diagonal(peaks.covariance, axis1=1, axis2=2)
        own = prior.evidence_in(peaks.mode, variance)
        effects, effect_variance = _population(structure, people.evidence_for_mean(own))
        people = people._replace(mean=structure.means(effects)).refitted(peaks.mode, variance)
        # A shared coefficient is left some room, so that each participant's evidence shows.
        prior = Normal(people.mean, np.where(people.sd > 0, people.sd, prior.sd))

    arrays |= _population_level(structure, effects, effect_variance)
    for level in levels_of(structure):
        arrays |= level.inputs(structure)
    if len(grouped := structure.by_experiment):
        evidence = Evidence(
            1 / effect_variance[:, grouped], (effects / effect_variance)[:, grouped]
        )
        arrays |= {"experiment_precision": evidence.precision, "experiment_shift": evidence.shift}
        arrays["experiment_knee"] = knee = knee_of(evidence, arrays["experiment_spread"])
        spreads[EXPERIMENTS.sd] = unbounded(arrays["experiment_spread"] / 2, knee)
    if len(varying := structure.varying):
        arrays |= _participant_level(structure, peaks)
        knee = knee_of(Evidence(*(x[:, varying] for x in own)), arrays["participant_spread"])
        # Groups' spreads follow the common one on the log scale, so it stays on that scale.
        in_groups = structure.group_terms["place"].to_numpy(int)
        knee[in_groups] *= 1e-4
        arrays["participant_knee"] = knee
        spreads[PARTICIPANTS.sd] = unbounded(people.sd[varying], knee)
        spreads[PARTICIPANTS.group_sd] = np.log(people.sd[varying][in_groups])
        spreads[PARTICIPANTS.partial] = np.zeros(len(structure.pairs))
    return Guide({name: np.array(each, order="C") for name, each in arrays.items()}, spreads)


def _climb(problem: Problem, prior: Normal, starts: np.ndarray) -> _Peaks:
    unit = problem.structure.coefficients["unit"].to_numpy()
    unbounded = np.full(len(unit), -np.inf), np.full(len(unit), np.inf)
    objective = modes.objective_of(problem.likelihood, prior.mean, prior.sd)
    optima = newton.maximise(objective, starts, unit, unbounded, tolerance=0.01, steps=25)
    point = modes.best_of(optima, problem).point[None]
    everyone = np.ones(point.shape[:2], bool)
    bend = newton.curvature(objective, point, objective(point, everyone)[1], unit, everyone)
    return _Peaks(point[0], _covariance(bend / np.outer(unit, unit), prior.sd), prior)


def _covariance(bend: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """From the curvature at a mode, never wider than the prior."""
    scale = sd[:, None] * sd[:, :, None]
    sizes, axes = np.linalg.eigh(bend * scale)
    return scale * ((axes / np.maximum(sizes, 1)[:, None]) @ axes.mT)


def _population(structure: Structure, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The effects in each experiment and their variances, from evidence on participants' means."""
    loading = structure.grouped_loading.tocsr()
    groups = loading.shape[1] // len(structure.effects)
    prior = population_prior(structure)
    mean, sd = np.tile(prior.mean, groups), np.tile(prior.sd, groups)
    precision = (loading.T @ loading.multiply(evidence.precision.reshape(-1, 1))).toarray()
    covariance = np.linalg.inv(precision + np.diag(1 / sd**2))
    effects = covariance @ (loading.T @ evidence.shift.ravel() + mean / sd**2)
    return effects.reshape(groups, -1), np.diag(covariance).reshape(groups, -1)


def _population_level(structure: Structure, effects: np.ndarray, variance: np.ndarray) -> dict:
    prior, loading = population_prior(structure), structure.grouped_loading
    pooled = 1 / (1 / variance).sum(0)
    return {
        "prior_mean": prior.mean,
        "prior_sd": prior.sd,
        "population_centre": pooled * (effects / variance).sum(0),
        "population_variance": pooled,
        "loading": loading.data,
        "loading_source": loading.col.astype("int64"),
        "loading_target": loading.row.astype("int64"),
    }


def _participant_level(structure: Structure, peaks: _Peaks) -> dict:
    """The evidence that would turn the prior into each peak, with shared values held still."""
    varying = structure.varying
    mean, sd = peaks.prior.mean[:, varying], peaks.prior.sd[:, varying]
    total = np.linalg.inv(peaks.covariance)[:, varying][:, :, varying]
    precision = total - np.eye(len(varying)) / sd[:, None] ** 2
    shift = (total @ peaks.mode[:, varying, None])[..., 0] - mean / sd**2
    return arranged(Evidence(precision, shift), sd).as_inputs
