"""Draws the README's figure, beside this file."""

from pathlib import Path

import zoo

fit = zoo.fit("rlddm", zoo.datasets.load("valence_feedback"), seed=1)
figure = zoo.plots.predictive(fit, seed=1)
figure.supxlabel("Simulated data, with the fitted model's mean and central 95%", fontsize=9)
figure.set_size_inches(9, 4)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
