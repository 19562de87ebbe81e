"""What the data did to each prior."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from matplotlib.figure import Figure
from scipy import stats

from zoo import record
from zoo.families.lookup import describe
from zoo.inference.verdict import diagnose
from zoo.parameters.links import LINKS
from zoo.plots import labels, style
from zoo.plots.words import Words, with_unit
from zoo.results import tables
from zoo.results.bayes_factors import effect_priors, testable
from zoo.results.correlations import short_labels
from zoo.results.rebuilt import uncompiled_problem

_PRIOR_REACH = 2  # SDs that are in view
_MOST_WIDTHS = 3  # of the posterior, by which the view may grow to show them


def posteriors(fit: xr.DataTree, parameters: str | Sequence[str] | None = None) -> Figure:
    """The posterior density of each term of `zoo.effects`, with its prior.

    >>> zoo.plots.posteriors(fit, "alpha")

    Effects are on the link scale. Intercepts and cells' levels are in natural units, unless a
    covariate puts them at its own 0, which may be far from the data.

    Args:
        fit: A sampled fit of a trial model.
        parameters: Which to show.
    """
    description, problem = describe(fit), uncompiled_problem(fit)
    if not record.is_sampled(fit):
        raise ValueError("An optimised fit has no posterior density. Use zoo.plots.effects.")
    rows, draws = tables.draws_at(fit, "population")
    names = labels.chosen(parameters, rows["parameter"].unique(), "parameters")
    shown = np.flatnonzero(rows["parameter"].isin(names))
    prior, tested = effect_priors(problem.structure), testable(problem)
    free = {each.name: each for each in problem.free}
    words = Words(free)
    extrapolated = np.count_nonzero(problem.structure.uncentre, axis=1) > 1
    figure, panels = style.panels(len(shown), height=1.8)
    for axes, row in zip(panels, shown, strict=True):
        name = rows["parameter"][row]
        natural = not (tested[row] or extrapolated[row]) and free[name].width_of is None
        to_natural = (free[name].transform if natural else LINKS["identity"]).to_natural
        grid, density, _ = array_stats.kde(draws[..., row].ravel(), bound_correction=False)
        view = _view(grid[0], grid[-1], prior.mean[row], prior.sd[row], with_zero=tested[row])
        curves = [(grid, density), (view, stats.norm.pdf(view, prior.mean[row], prior.sd[row]))]
        posterior, before = (_through(to_natural, *each) for each in curves)
        handles = [
            axes.fill_between(*posterior, color=style.COLOURS[0], alpha=0.6, linewidth=0),
            *axes.plot(*before, color=style.INK, linestyle="--", linewidth=1),
        ]
        if tested[row]:
            style.zero(axes)
        unit = description.unit(name) if natural else description.effect_unit(name)
        style.label(axes, x=with_unit(words.name(short_labels(rows)[row]), unit))
        axes.set(yticks=[], ylim=(0, 1.15 * np.nanmax(posterior[1])))
        axes.spines["left"].set_visible(False)
    style.legend(figure, handles, ["Posterior", "Prior"])
    style.caption(figure, "Densities of the population's values." + labels.caution(diagnose(fit)))
    return figure


def _through(link: Callable, at: np.ndarray, height: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A density of `at`, as one of `link(at)`. It has a gap where the link is flat to rounding."""
    slope = np.gradient(link(at), at)
    return link(at), height / np.where(slope > 0, slope, np.nan)


def _view(low: float, high: float, mean: float, sd: float, *, with_zero: bool) -> np.ndarray:
    """As much of the prior as leaves the posterior wide enough to see."""
    room = _MOST_WIDTHS * (high - low)
    ends = [
        low,
        high,
        *np.clip(mean + _PRIOR_REACH * sd * np.array([-1, 1]), low - room, high + room),
    ]
    if with_zero:
        ends.append(0)
    return np.linspace(min(ends), max(ends), 200)
