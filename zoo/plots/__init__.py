"""Plots of data, fits and checks. Each returns its Matplotlib figure.

>>> zoo.plots.effects(fit).savefig("effects.pdf")
"""
