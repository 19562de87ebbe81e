"""Each effect against none, by the Savage-Dickey ratio: its prior over its posterior at 0."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from zoo.hierarchy.covariates import centre
from zoo.hierarchy.levels import population_prior
from zoo.hierarchy.normal import Normal
from zoo.hierarchy.structure import Structure
from zoo.inference.stored import hierarchy_draws
from zoo.problem.problem import Problem
from zoo.results import density
from zoo.results.conditionals import conditional_effects
from zoo.results.rebuilt import evaluated, uncompiled_problem

COLUMNS = ["log_bf", "log_bf_error", "prior", "note"]
LOWER_BOUND = "lower bound"
NOT_AN_EFFECT = "not an effect"


def bayes_factors(fit: xr.DataTree) -> pd.DataFrame:
    """A row for each of a sampled fit's effects."""
    posterior = fit["posterior"]
    try:
        problem = uncompiled_problem(fit)
    except ValueError:
        return untested(posterior.sizes["term"], "register the fit's card")
    structure, draws = problem.structure, hierarchy_draws(fit)
    prior, tested = effect_priors(structure), testable(problem)
    table = untested(len(tested), NOT_AN_EFFECT).assign(
        prior=list(map(normal_text, prior.mean, prior.sd, strict=True))
    )
    if not tested.any():
        return table
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    values = (draws["population"] @ structure.uncentre.T).reshape(shape)
    means, sds = (each.reshape(shape) for each in conditional_effects(structure, draws))
    for row in np.flatnonzero(tested):
        conditional = density.Mixture(means[..., row], sds[..., row])
        found = density.at_zero(values[..., row], conditional if conditional.sd.all() else None)
        log_bf = stats.norm.logpdf(0, prior.mean[row], prior.sd[row]) - found.log_value
        table.loc[row, ["log_bf", "log_bf_error", "note"]] = [log_bf, found.error, _note(found)]
    return table


def untested(count: int, reason: str) -> pd.DataFrame:
    empty: dict[str, Any] = dict(zip(COLUMNS, [np.nan, np.nan, "", reason], strict=True))
    return pd.DataFrame(empty, range(count))


def effect_priors(structure: Structure) -> Normal:
    """Of the effects as the formulas define them, and not at the covariates' means."""
    prior = population_prior(structure)
    return Normal(structure.uncentre @ prior.mean, np.sqrt(structure.uncentre**2 @ prior.sd**2))


def normal_text(mean: float, sd: float) -> str:
    return f"Normal({mean:z.4g}, {sd:.4g})"


def testable(problem: Problem) -> np.ndarray:
    """Which effects are absent at 0. A level is not, under a link: log 0 is a threshold of 1."""
    effects = problem.structure.effects
    tested = np.ones(len(effects), bool)
    for parameter in [each for each in problem.free if each.link != "identity"]:
        own = (effects["parameter"] == parameter.name).to_numpy()
        levels = (effects["term"][own] == "Intercept").to_numpy()
        if not levels.any():
            [terms], _ = evaluated(problem, [parameter.name])
            levels = centre(np.column_stack([each.values for each in terms.common]))[2] != 0
        tested[own] = ~levels
    return tested


def _note(found: density.Density) -> str:
    if np.isnan(found.log_value):
        return "too few draws"
    return LOWER_BOUND if np.isnan(found.error) else ""
