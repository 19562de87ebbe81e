"""An ANOVA's answers to `zoo.predict` and `zoo.check`: replications of its cell means."""

import numpy as np
import pandas as pd
import xarray as xr

from zoo import record
from zoo.anova import predictive
from zoo.anova.stored import NAME
from zoo.checks.measures import Cells, compared, crossed
from zoo.checks.reduction import OwnStatistics, Tables, Wanted, comparisons_of_means
from zoo.simulation.prediction import Request
from zoo.simulation.sources import SOURCES
from zoo.simulation.study import Model
from zoo.table import checks

_NOTE = SOURCES["posterior"]


def predict(model: Model, request: Request, rng: np.random.Generator) -> xr.Dataset:
    if not isinstance(model, xr.DataTree):
        raise ValueError(
            f"{NAME!r} models cell means with a flat prior, which predicts nothing. Give a fit."
        )
    return _cells(model, request, rng).to_dataset().assign_attrs(model=NAME, notes=[_NOTE])


def check(
    fit: xr.DataTree, request: Request, wanted: Wanted, own: OwnStatistics, rng: np.random.Generator
) -> tuple[Tables, tuple[str, ...]]:
    """Its quantiles are over participants' cell means."""
    if wanted.correct is not None:
        raise _inapplicable("correct")
    if wanted.along is not None:
        raise _inapplicable("along")
    replicated = _cells(fit, request, rng)
    name = str(replicated.name)
    table = _labels(fit, replicated, wanted.by)
    values = np.vstack([np.asarray(fit["observed_data"]["cell_mean"]), replicated.values])
    if own.functions:
        for each in values:
            own.add(table.assign(**{name: each}))

    cells = Cells(table[wanted.by], pd.factorize(table["participant"])[0])
    tables = comparisons_of_means(cells, name, cells.means(values), values[:1])
    labels = cells.labels.assign(statistic=name, response="all")
    quantiles = cells.quantiles(values, wanted.quantiles).reshape(len(values), -1)
    tables["quantiles"] = [compared(crossed(labels, "quantile", wanted.quantiles), quantiles)]
    return tables, (_NOTE,)


def _cells(fit: xr.DataTree, request: Request, rng: np.random.Generator) -> xr.DataArray:
    if request.given:
        raise _inapplicable(request.given[0])
    return predictive.predict(fit, request.draws, rng)


def _labels(fit: xr.DataTree, cells: xr.DataArray, by: list[str]) -> pd.DataFrame:
    """Each cell's participant and levels, which keep the order that the user gave them."""
    table = pd.DataFrame({x: cells[x].values for x in cells["cell"].coords if x != "cell"})
    checks.require_columns(table, by, "`by`, for an ANOVA's cells,")
    trials = record.trials(fit)
    for factor in by:
        if isinstance(trials[factor].dtype, pd.CategoricalDtype):
            levels = record.labels(trials[factor].cat.categories)
            table[factor] = pd.Categorical(table[factor], levels)
    return table


def _inapplicable(option: str) -> ValueError:
    return ValueError(f"`{option}` does not apply to an ANOVA, which replicates cell means.")
