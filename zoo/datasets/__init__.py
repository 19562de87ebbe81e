"""Example data: public data sets and simulated ones."""

from zoo.datasets.fetching import fetch

__all__ = ["fetch"]
