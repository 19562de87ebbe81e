"""Maximum likelihood and maximum a posteriori, for each participant alone."""

from typing import Any

import numpy as np
import xarray as xr

from zoo.errors import DataError, require_count
from zoo.hierarchy.covariates import unidentified
from zoo.hierarchy.structure import labels as term_labels
from zoo.inference import modes, newton
from zoo.problem.problem import Problem
from zoo.record import labels

STARTS, MAX_STARTS = 10, 320
_AGREEMENT = 0.01  # in log density: two starts this close found the same optimum
_NEAR_BOUND = 0.3  # on the link scale, where the likelihood is nearly flat


def optimise(
    problem: Problem, method: str, starts: int | None, seed: int
) -> tuple[dict[str, xr.Dataset], dict[str, Any]]:
    """Unless `starts` is given, more are tried for anyone whose best optimum was found once."""
    if starts is not None:
        require_count("starts", starts)
    _require_estimable(problem, method)
    terms = problem.structure.coefficients
    rng = np.random.default_rng(seed)
    unit, *bounds = (terms[name].to_numpy() for name in ("unit", "lower", "upper"))
    mean, sd = modes.own_prior(problem)
    sd = np.full(sd.shape, np.inf) if method == "mle" else sd

    pending = np.arange(len(mean))
    count = starts or STARTS
    rounds: list[newton.Optima] = []
    while True:
        if rounds:  # the first start is always the prior's mean, which has been tried
            points = modes.starting_points(problem, count + 1, rng)[1:]
        else:
            points = modes.starting_points(problem, count, rng)
        objective = modes.narrowing(problem, pending, mean, sd)
        found = newton.maximise(
            objective, points[:, pending], unit, tuple(bounds), tolerance=1e-7, steps=300
        )
        everyone = newton.Optima(
            points, np.full(points.shape[:2], -np.inf), np.zeros(points.shape[:2], bool)
        )
        for whole, part in zip(everyone, found, strict=True):
            whole[:, pending] = part
        rounds.append(everyone)
        optima = newton.Optima(*map(np.concatenate, zip(*rounds, strict=True)))
        best = modes.best_of(optima, problem)
        agree = optima.value > best.value - _AGREEMENT
        converged = (agree & optima.converged).any(0)
        pending = np.flatnonzero((agree.sum(0) < 2) | ~converged)
        count = len(agree)  # the next round doubles the starts
        if starts is not None or not len(pending) or count >= MAX_STARTS:
            break

    near = np.minimum(best.point - bounds[0], bounds[1] - best.point) < _NEAR_BOUND * unit
    verdict = {"converged": converged, "agreeing_starts": agree.sum(0)}
    return _groups(problem, best.point, near, verdict), {"starts": count}


def _groups(
    problem: Problem, point: np.ndarray, at_bound: np.ndarray, verdict: dict[str, Any]
) -> Any:
    structure, people = problem.structure, problem.setup.people
    log_likelihood = problem.likelihood.totals_and_gradient(point)[0]
    trials = np.bincount(people.owner, problem.scored).astype(int)
    size = point.shape[1]
    each = verdict | {
        "log_likelihood": log_likelihood,
        "trials": trials,
        "bic": size * np.log(trials) - 2 * log_likelihood,
        "aic": 2 * size - 2 * log_likelihood,
    }
    coords = {"participant": labels(people.ids)}
    optimum = xr.Dataset(
        {name: ("participant", values) for name, values in each.items()}
        | {"estimate": (("participant", "coefficient"), point)}
        | {"at_bound": (("participant", "coefficient"), at_bound)},
        coords | {"coefficient": labels(term_labels(structure.coefficients))},
    )
    natural = {x.name: structure.natural(x, point)[None, None] for x in problem.free}
    posterior = xr.Dataset(
        {name: (("chain", "draw", "participant"), values) for name, values in natural.items()},
        coords | {"chain": [0], "draw": [0]},
    )
    return {"posterior": posterior, "optimum": optimum}


def _require_estimable(problem: Problem, method: str) -> None:
    structure, people = problem.structure, problem.setup.people
    if len(between := structure.effects[structure.effects["between"]]):
        raise DataError(
            f"method={method!r} fits each participant alone, so it cannot estimate "
            f"{term_labels(between)[0]}, which differs between them. Leave it out and compare "
            "the estimates afterwards, or use the default sampler."
        )
    lacking = np.bincount(people.owner, problem.scored) == 0
    for own in structure.coefficients.groupby(["parameter", "latent"]).indices.values():
        confounded = unidentified([structure.covariates[each] for each in own], people.owner)
        if confounded.all():
            terms = ", ".join(term_labels(structure.coefficients.iloc[own]))
            raise DataError(
                f"method={method!r} fits each participant alone, and nobody's own trials tell "
                f"apart {terms}. Leave out a term, or use the default sampler."
            )
        if method == "mle":
            lacking |= confounded
    if lacking.any():
        raise DataError(
            f"Participant {people.ids[lacking.argmax()]!r} has no scored trial, or none in some "
            "condition, so cannot be fitted alone. Remove them, or use the default sampler."
        )
    if method == "mle":
        points = modes.starting_points(problem, 4, np.random.default_rng(0))
        slopes = np.array([problem.likelihood.totals_and_gradient(each)[1] for each in points])
        if len(flat := np.argwhere((slopes == 0).all(0))):
            raise DataError(
                f"The trials of participant {people.ids[flat[0, 0]]!r} say nothing about "
                f"{term_labels(structure.coefficients)[flat[0, 1]]}, so it has no maximum. Fix it, "
                "fit such participants apart, or use method='map' or the default sampler."
            )
