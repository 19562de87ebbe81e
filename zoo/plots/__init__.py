"""Plots of data, fits and checks. Each returns its Matplotlib figure.

>>> zoo.plots.effects(fit).savefig("effects.pdf")
"""

from zoo.plots.behaviour import learning_curves, rt_distributions
from zoo.plots.comparison import comparison
from zoo.plots.densities import posteriors
from zoo.plots.differences import retest, score
from zoo.plots.estimates import effects, participants
from zoo.plots.evidence import bayes_factors, contrasts, correlations
from zoo.plots.predictions import predictive, signature
from zoo.plots.quantiles import (
    conditional_accuracy,
    defective_cdfs,
    quantile_curves,
    quantile_probability,
)
from zoo.plots.recovered import confusion, power, recovery
from zoo.plots.trajectories import latents

__all__ = [
    "bayes_factors",
    "comparison",
    "conditional_accuracy",
    "confusion",
    "contrasts",
    "correlations",
    "defective_cdfs",
    "effects",
    "latents",
    "learning_curves",
    "participants",
    "posteriors",
    "power",
    "predictive",
    "quantile_curves",
    "quantile_probability",
    "recovery",
    "retest",
    "rt_distributions",
    "score",
    "signature",
]
