"""Each participant's own objective, and where to start climbing it."""

import numpy as np

from zoo.errors import DataError
from zoo.hierarchy.levels import population_prior
from zoo.inference.newton import Objective, Optima, start_by_start
from zoo.problem.likelihood import Likelihood
from zoo.problem.problem import Problem


def objective_of(likelihood: Likelihood, mean: np.ndarray, sd: np.ndarray) -> Objective:
    """The log-likelihood, plus a normal log prior that an infinite `sd` removes."""

    each_start = start_by_start(likelihood.totals_and_gradient)

    def objective(points: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, gradient = each_start(points, active)
        distance = (points - mean) / sd
        return value - 0.5 * (distance**2).sum(-1), gradient - distance / sd

    return objective


def narrowing(problem: Problem, people: np.ndarray, mean: np.ndarray, sd: np.ndarray) -> Objective:
    """`objective_of` for these participants, for one climb. It drops those who have finished."""

    def for_places(places: np.ndarray) -> Objective:
        chosen = people[places]
        return objective_of(problem.likelihood_of(chosen), mean[chosen], sd[chosen])

    kept = np.arange(len(people))
    of_kept = for_places(kept)

    def objective(points: np.ndarray, active: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        nonlocal kept, of_kept
        if 2 * len(left := np.flatnonzero(active.any(0))) <= len(kept):
            kept, of_kept = left, for_places(left)
        value, gradient = np.zeros(points.shape[:-1]), np.zeros(points.shape)
        value[:, kept], gradient[:, kept] = of_kept(points[:, kept], active[:, kept])
        return value, gradient

    return objective


def own_prior(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The population's prior, as a mean and SD for each participant's coefficients."""
    structure = problem.structure
    prior = population_prior(structure)
    mean = structure.means(prior.mean[None])
    sd = np.sqrt(structure.loading.power(2) @ prior.sd**2).reshape(mean.shape)
    # A slope with no population term has only its spread.
    return mean, np.where(sd > 0, sd, np.maximum(structure.coefficients["spread"].to_numpy(), 1e-3))


def starting_points(problem: Problem, count: int, rng: np.random.Generator) -> np.ndarray:
    """The prior's mean, then draws from it, shaped (count, participants, coefficients)."""
    mean, sd = own_prior(problem)
    terms = problem.structure.coefficients
    width = np.minimum(sd, terms["unit"].to_numpy())
    points = (
        mean
        + width * rng.standard_normal((count, *mean.shape)) * (np.arange(count) > 0)[:, None, None]
    )
    # As declared: where a fixed width narrows the range, a start is that of the width's lower end.
    for parameter in [x for x in problem.setup.card.parameters if x.name in problem.start_ranges]:
        own = np.flatnonzero((terms["parameter"] == parameter.name) & (terms["latent"] == ""))
        if not len(own):
            continue
        covariates = np.column_stack([problem.structure.covariates[each] for each in own])
        level = np.linalg.lstsq(covariates, np.ones(len(covariates)))[0]
        lowest, highest = problem.start_ranges[parameter.name].T
        natural = lowest + (highest - lowest) * rng.random(points.shape[:2])
        with np.errstate(all="ignore"):
            starts = parameter.transform.to_link(natural)[..., None] * level
        # Someone who never responded keeps the prior's starts.
        points[..., own] = np.where(np.isfinite(starts), starts, points[..., own])
    return points


def best_of(optima: Optima, problem: Problem) -> Optima:
    best = optima.value.argmax(0), np.arange(optima.value.shape[1])
    if (hopeless := np.flatnonzero(~np.isfinite(optima.value[best]))).size:
        raise DataError(
            f"The trials of participant {problem.setup.people.ids[hopeless[0]]!r} are impossible "
            "under this model, at every starting point. Check the values in `fixed=`; an RT "
            "below a fixed non-decision time needs `contaminant` above 0. In a rule of your own, "
            "look for a log, root or division at 0, whose gradient is not finite."
        )
    return Optima(*(each[best] for each in optima))
