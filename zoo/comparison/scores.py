"""One fit's predictive score, estimated from its own draws."""

from typing import NamedTuple

import numpy as np

from zoo import anova
from zoo.comparison import criteria
from zoo.comparison.entries import Entry
from zoo.comparison.pointwise import pieces
from zoo.inference.fits import coefficient_draws


class Score(NamedTuple):
    values: dict[str, np.ndarray]  # for each unit: "elpd", "unreliable" and any diagnostics
    mc_error: float


def score_of(entry: Entry, criterion: str, unit: str, seed: int) -> Score:
    efficiency = 1.0
    if criterion == "loo":
        efficiency = criteria.efficiency_of(entry.fit["posterior"].to_dataset())

    def estimate_of(values: np.ndarray) -> criteria.Estimate:
        return criteria.loo(values, efficiency) if criterion == "loo" else criteria.waic(values)

    if entry.is_anova:
        whole = unit == "participant"
        values = (anova.participant_log_likelihood if whole else anova.log_likelihood)(entry.fit)
        estimate = estimate_of(values.values.reshape(entry.draws, -1).T)
    else:
        parts = pieces(entry.problem, coefficient_draws(entry.problem, entry.fit))
        estimate = criteria.joined((places, estimate_of(each)) for places, each in parts)

    if criterion == "loo":
        unreliable = estimate.details["pareto_k"] > criteria.highest_trusted_k(entry.draws)
    else:
        unreliable = estimate.details["effective_parameters"] > criteria.MAX_WAIC_VARIANCE
    return Score(
        {"elpd": estimate.elpd, **estimate.details, "unreliable": unreliable},
        criteria.monte_carlo_error(estimate.influence, entry.chains),
    )
