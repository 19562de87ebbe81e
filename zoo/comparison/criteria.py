"""LOO and WAIC, from log-likelihoods shaped (units, draws)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

FEWEST_DRAWS = 100
MAX_WAIC_VARIANCE = 0.4


class Estimate(NamedTuple):
    elpd: np.ndarray  # (units,)
    # (draws,): each draw's first-order share in the error of the total. Units share their draws,
    # so their errors do not add as independent ones would.
    influence: np.ndarray
    details: dict[str, np.ndarray]  # each (units,)


def loo(
    log_likelihood: np.ndarray, efficiency: float, scored: np.ndarray | None = None
) -> Estimate:
    """Leave each unit out, and predict it; or predict only its part whose log density is `scored`."""
    weights, pareto_k = smoothed_weights(log_likelihood, efficiency)
    mean, likelihood = average(log_likelihood if scored is None else scored)
    weighted = weights * likelihood
    ratio = weighted.sum(1)
    influence = (1 / ratio) @ weighted - weights.sum(0)
    details = {"pareto_k": pareto_k, "effective_parameters": -np.log(ratio)}
    return Estimate(mean + np.log(ratio), influence * weights.shape[1], details)


def waic(log_likelihood: np.ndarray) -> Estimate:
    mean, likelihood = average(log_likelihood)
    squares = (log_likelihood - log_likelihood.mean(1, keepdims=True)) ** 2
    variance = squares.sum(1) / (squares.shape[1] - 1)
    influence = (likelihood - squares).sum(0)
    return Estimate(mean - variance, influence, {"effective_parameters": variance})


def average(log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of each row's mean, and the values as multiples of that mean."""
    largest = log_values.max(1, keepdims=True)
    values = np.exp(log_values - largest)
    mean = values.mean(1, keepdims=True)
    return (largest + np.log(mean))[:, 0], values / mean


def smoothed_weights(
    log_likelihood: np.ndarray, efficiency: float
) -> tuple[np.ndarray, np.ndarray]:
    """ArviZ's Pareto-smoothed weights, 1 / likelihood, and k. It is NaN where there is no tail."""
    least = log_likelihood.min(1, keepdims=True)
    # A first choice between equal values has one probability in every draw, and a stray response
    # has a floor. Such weights are bounded and need no smoothing, and ArviZ refuses them.
    ties = (log_likelihood < least + 1e-9).sum(1)
    tailed = ties < np.sqrt(log_likelihood.shape[1])
    log_weights, pareto_k = least - log_likelihood, np.full(len(least), np.nan)
    if tailed.any():
        with np.errstate(all="ignore"):
            smoothed = array_stats.psislw(log_likelihood[tailed], r_eff=efficiency)
        log_weights[tailed], pareto_k[tailed] = smoothed
    weights = np.exp(log_weights, out=log_weights)
    weights /= weights.sum(1, keepdims=True)
    return weights, pareto_k


def highest_trusted_k(draws: int) -> float:
    return float(min(1 - 1 / np.log10(draws), 0.7))


def efficiency_of(posterior: xr.Dataset) -> float:
    """Effective draws per draw, averaged over the posterior as `az.loo` does."""
    if posterior.sizes["chain"] == 1:
        return 1.0
    sizes = [
        array_stats.ess(each.transpose(..., "chain", "draw").values, method="mean").ravel()
        for each in posterior.data_vars.values()
    ]
    return float(np.concatenate(sizes).mean() / posterior.sizes["chain"] / posterior.sizes["draw"])


def monte_carlo_error(influence: np.ndarray, chains: int) -> float:
    size = array_stats.ess(influence.reshape(chains, -1), method="mean")
    return float(influence.std() / np.sqrt(size))


def joined(parts: Iterable[tuple[np.ndarray, Estimate]]) -> Estimate:
    """Put together the estimates for some units each, given with those units' positions."""
    places, elpd, details, influence = [], [], [], np.zeros(())
    for place, part in parts:
        places.append(place)
        elpd.append(part.elpd)
        details.append(part.details)
        influence = influence + part.influence
    order = np.argsort(np.concatenate(places))
    return Estimate(
        np.concatenate(elpd)[order],
        influence,
        {name: np.concatenate([each[name] for each in details])[order] for name in details[0]},
    )
