"""Plots of data, fits and checks. Each returns its Matplotlib figure.

>>> zoo.plots.effects(fit).savefig("effects.pdf")
"""

from zoo.plots.behaviour import learning_curves, rt_distributions
from zoo.plots.comparison import comparison
from zoo.plots.estimates import effects, participants
from zoo.plots.predictions import predictive
from zoo.plots.recovered import confusion, recovery
from zoo.plots.trajectories import latents

__all__ = [
    "comparison",
    "confusion",
    "effects",
    "latents",
    "learning_curves",
    "participants",
    "predictive",
    "recovery",
    "rt_distributions",
]
