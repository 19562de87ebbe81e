"""The columns that tables of estimates share."""

import numpy as np
import pandas as pd
from scipy import stats

from zoo.intervals import central_interval, t_margin


def has_long_tail(draws: np.ndarray) -> bool:
    """Whether a few draws would make somebody's mean. Shaped (chains, draws, participants).

    A person who always chose the same can have a rate that is known only to within decades.
    """
    flat = draws.reshape(-1, draws.shape[-1])
    usual = len(flat) - len(flat) // 100
    largest = np.partition(flat, usual - 1, 0)[usual:]
    return bool(((flat.min(0) > 0) & (largest.sum(0) > flat.sum(0) / 3)).any())


def own_centres(draws: np.ndarray) -> np.ndarray:
    """Each participant's posterior mean; or, if anybody has a long tail, each one's median."""
    return np.median(draws, (0, 1)) if has_long_tail(draws) else draws.mean((0, 1))


def of_draws(draws: np.ndarray) -> pd.DataFrame:
    """A row for each quantity, from (..., quantities)."""
    flat = draws.reshape(-1, draws.shape[-1])
    lower, upper = central_interval(flat)
    return pd.DataFrame({"mean": flat.mean(0), "sd": flat.std(0), "lower": lower, "upper": upper})


def p_positive(draws: np.ndarray) -> np.ndarray:
    """The share of draws above 0, from (..., quantities)."""
    flat = draws.reshape(-1, draws.shape[-1])
    return np.where(np.isnan(flat).any(0), np.nan, (flat > 0).mean(0))


def with_sign(draws: np.ndarray) -> pd.DataFrame:
    return of_draws(draws).assign(p_positive=p_positive(draws))


def median_of_people(values: np.ndarray) -> dict[str, float]:
    """An estimate at a bound of the search counts only by its rank, so the bound is immaterial."""
    values = values[~np.isnan(values)]
    lower, upper = stats.quantile_test(values).confidence_interval(0.95)
    error = (upper - lower) / (2 * t_margin(np.inf))
    return {"mean": float(np.median(values)), "sd": error, "lower": lower, "upper": upper}


def mean_of_people(values: np.ndarray) -> pd.DataFrame:
    mean, error = values.mean(0), pd.DataFrame(values).sem().to_numpy()
    margin = error * t_margin(len(values) - 1)
    return pd.DataFrame({"mean": mean, "sd": error, "lower": mean - margin, "upper": mean + margin})
