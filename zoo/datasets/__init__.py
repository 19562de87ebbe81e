"""Simulated examples, task designs, and public data sets."""

from zoo.datasets.examples import load, true_parameters
from zoo.datasets.fetching import download, fetch
from zoo.datasets.tasks import design, reaching_task, risky_choices, valence_task

__all__ = [
    "design",
    "download",
    "fetch",
    "load",
    "reaching_task",
    "risky_choices",
    "true_parameters",
    "valence_task",
]
