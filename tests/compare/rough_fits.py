"""Fits that are cut short, to save time."""

import warnings

import zoo

QUIET = {"seed": 1, "progress": False, "cores": 1}
BRIEF = {"draws": 100, "tune": 100, "chains": 2}


def rough_fit(model, data, **options):
    """Too short to pass its verdict."""
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit(model, data, **(QUIET | BRIEF | options))


def rough_fit_alone(model, data, **options):
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit(model, data, method="mle", starts=1, seed=1, **options)


def with_draws(fit, count):
    short = fit.copy()
    for group in ("posterior", "sample_stats"):
        short[group] = fit[group].isel(draw=slice(count))
    return short
