"""A quick normal approximation, which tells the sampler how to centre and where to start.

It alternates between each participant's mode and the population that those imply. It changes
only the coordinates in which the posterior is explored, never the posterior.
"""

from dataclasses import dataclass

import numpy as np

from zoo.hierarchy.design import Design
from zoo.inference import modes, newton
from zoo.modelling.problem import Problem

_ROUNDS = 5


@dataclass(frozen=True)
class Guide:
    arrays: dict[str, np.ndarray]  # the hierarchy's inputs
    spreads: dict[str, np.ndarray]  # rough values of `participant_sd` and `experiment_sd`


def guide_for(problem: Problem) -> Guide:
    design = problem.design
    unit, spread = (design.coefficients[name].to_numpy() for name in ("unit", "spread"))
    mean, sd = modes.own_prior(problem)
    sd = np.hypot(sd, spread)
    point = modes.starting_points(problem, 3, np.random.default_rng(0))
    unbounded = np.full(len(unit), -np.inf), np.full(len(unit), np.inf)
    for _ in range(_ROUNDS):
        objective = modes.objective_of(problem.likelihood, mean, sd)
        optima = newton.maximise(objective, point, unit, unbounded, tolerance=0.01, steps=25)
        point = modes.best_of(optima, problem).point[None]
        everyone = np.ones(point.shape[:2], bool)
        bend = newton.curvature(objective, point, objective(point, everyone)[1], unit, everyone)
        variance = _marginal_variance(bend / np.outer(unit, unit), sd)

        # What the trials alone say: a log-likelihood of shift * x - precision * x**2 / 2.
        precision = np.maximum(1 / variance - 1 / sd**2, 0)
        shift = point[0] * (precision + 1 / sd**2) - mean / sd**2
        effects, effect_variance = _population(design, precision, shift, spread)
        mean = design.means(effects)
        scatter = ((point[0] - mean) ** 2 + variance).sum(0)
        spread = np.sqrt((scatter + spread**2) / (len(mean) + 1)) * (spread > 0)
        # A shared coefficient is left some room, so that each participant's evidence shows.
        sd = np.where(spread > 0, spread, sd)
    return _assemble(design, precision, shift, spread, effects, effect_variance)


def _marginal_variance(bend: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """From the curvature at a mode, never wider than the prior."""
    sizes, axes = np.linalg.eigh(bend * sd[:, None] * sd[:, :, None])
    return sd**2 * (axes**2 / np.maximum(sizes, 1)[:, None]).sum(-1)


def _population(
    design: Design, precision: np.ndarray, shift: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The effects in each experiment and their variances, with participants integrated out."""
    groups = len(design.people.experiments) if len(design.by_experiment) else 1
    loading = (design.grouped_loading() if groups > 1 else design.loading).tocsr()
    damping = 1 + precision * spread**2
    mean, sd = (np.tile(design.effects[name].to_numpy(), groups) for name in ("mean", "sd"))
    evidence = (loading.T @ loading.multiply((precision / damping).reshape(-1, 1))).toarray()
    covariance = np.linalg.inv(evidence + np.diag(1 / sd**2))
    effects = covariance @ (loading.T @ (shift / damping).ravel() + mean / sd**2)
    return effects.reshape(groups, -1), np.diag(covariance).reshape(groups, -1)


def _assemble(
    design: Design,
    precision: np.ndarray,
    shift: np.ndarray,
    spread: np.ndarray,
    effects: np.ndarray,
    variance: np.ndarray,
) -> Guide:
    varying, grouped = design.varying, design.by_experiment
    loading = (design.grouped_loading() if len(grouped) else design.loading).tocoo()
    pooled = 1 / (1 / variance).sum(0)
    arrays = {
        "prior_mean": design.effects["mean"],
        "prior_sd": design.effects["sd"],
        "population_centre": pooled * (effects / variance).sum(0),
        "population_variance": pooled,
        "coefficient_shape": precision.shape,
        "loading": loading.data,
        "loading_source": loading.col.astype("int64"),
        "loading_target": loading.row.astype("int64"),
    }
    spreads = {}
    if len(varying):
        spreads["participant_sd"] = spread[varying]
        arrays |= {
            "varying": varying,
            "participant_spread": design.coefficients["spread"][varying],
            "participant_precision": precision[:, varying],
            "participant_shift": shift[:, varying],
        }
    if len(grouped):
        spreads["experiment_sd"] = design.effects["experiment_spread"].to_numpy()[grouped] / 2
        arrays |= {
            "by_experiment": grouped,
            "experiment_spread": design.effects["experiment_spread"][grouped],
            "experiment_precision": 1 / variance[:, grouped],
            "experiment_shift": (effects / variance)[:, grouped],
        }
    return Guide({name: np.array(each, order="C") for name, each in arrays.items()}, spreads)
