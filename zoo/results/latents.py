"""`zoo.latents`: what the model had in mind on each trial."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from zoo.inference.stored import coefficient_draws, problem_of, spaced_draws
from zoo.intervals import central_interval
from zoo.problem.problem import Problem
from zoo.record import is_sampled
from zoo.table import checks
from zoo.table.decisions import Decisions

_MOST_NUMBERED = 4  # decisions in a row
_CHUNK_BYTES = 100e6
_KEYS = ("experiment", "participant", "session", "context", "trial")


def latents(
    fit: xr.DataTree, *, keep: bool | str | Sequence[str] = (), draws: int = 500
) -> pd.DataFrame:
    """Trial-wise quantities for fMRI and EEG regressors: one row for each input row, in order.

    >>> zoo.latents(fit, keep="onset")[["onset", "prediction_error", "prediction_error_sd"]]

    Each quantity has its posterior mean, and `_sd`, `_lower` and `_upper` (central 95%); an
    optimised fit has the point values alone. Values are those held before the trial's outcome,
    in scaled outcome units. `_1`, `_2` and so on follow `option_1`, `option_2`, or else the
    order of the choice labels. Prediction errors are empty on trials that taught nothing.
    Where a row has several decisions, the later ones begin with `decision_2_` and so on; with
    more than four, only the first and the `last_` are given. A quantity that the first decision
    never has keeps its plain name. `zoo.write_events` writes them as BIDS files.

    Args:
        fit: A fit of a trial model.
        keep: Further columns of the fitted table to include, or True for all. One that has the
            name of a quantity gains the ending `_data`.
        draws: How many posterior draws to use, evenly spaced.
    """
    problem = problem_of(fit)
    table = problem.setup.table
    kept = table[kept_columns(table, keep)]
    return beside(kept, quantities_of(fit, problem, draws))


def kept_columns(table: pd.DataFrame, keep: bool | str | Sequence[str]) -> list[str]:
    """Those that identify a trial, and then those asked for."""
    if isinstance(keep, bool):
        keep = list(table) if keep else []
    names = [keep] if isinstance(keep, str) else list(keep)
    checks.require_columns(table, names, "`keep`")
    return list(dict.fromkeys([*(name for name in _KEYS if name in table), *names]))


def beside(kept: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The user's columns and then ours, with no name twice."""
    for name in kept.columns.intersection(added.columns):
        free = f"{name}_data"
        while free in kept or free in added:
            free += "_data"
        kept = kept.rename(columns={name: free})
    return pd.concat([kept, added], axis=1)


def quantities_of(fit: xr.DataTree, problem: Problem, draws: int) -> pd.DataFrame:
    """Indexed as the fitted table."""
    table, decisions = problem.setup.table, problem.setup.decisions
    resting = {x.name for x in problem.setup.card.parameters if x.default is not None}
    hidden = resting & set(dict(problem.form.fixed))
    names = [name for name in problem.traced.latent_outputs if name not in hidden]
    coefficients = coefficient_draws(problem, fit, spaced_draws(fit, draws))
    suffixes = ("", "_sd", "_lower", "_upper") if is_sampled(fit) else ("",)
    result = np.empty((len(decisions.row), len(names), len(suffixes)))

    sizes = np.bincount(decisions.people.owner) * (8 * len(names) * len(coefficients))
    chunk = sizes.cumsum() // _CHUNK_BYTES
    for people in (np.flatnonzero(chunk == each) for each in np.unique(chunk)):
        likelihood = problem.likelihood_of(people)
        values = np.empty((len(coefficients), len(likelihood.decisions), len(names)))
        for index, own in enumerate(coefficients[:, people]):
            values[index] = likelihood.outputs(names, own)
        result[likelihood.decisions] = _statistics(values)[..., : len(suffixes)]
    labels = [name + suffix for name in names for suffix in suffixes]
    quantities = pd.DataFrame(result.reshape(len(result), -1), columns=labels)
    parts = [part.set_axis(table.index) for part in _by_row(quantities, decisions)]
    return pd.concat(parts, axis=1)


def _by_row(quantities: pd.DataFrame, decisions: Decisions) -> list[pd.DataFrame]:
    """Each row's first decision, and then its later ones under names of their own."""
    first, counts = decisions.first, np.bincount(decisions.row)
    later = {"last_": first + counts - 1}
    if counts.max() <= _MOST_NUMBERED:
        numbers = range(1, counts.max())
        later = {f"decision_{x + 1}_": np.where(x < counts, first + x, -1) for x in numbers}
    plain, parts = quantities.iloc[first].reset_index(drop=True), []
    for prefix, rows in later.items():
        part = quantities.reindex(rows).reset_index(drop=True)
        # As for the prediction error, where only the second stage has an outcome.
        new = plain.columns[plain.isna().all() & part.notna().any()]
        plain[new] = part[new]
        parts.append(part.drop(columns=new).add_prefix(prefix))
    return [plain, *parts]


def _statistics(values: np.ndarray) -> np.ndarray:
    return np.dstack([values.mean(0), values.std(0), *central_interval(values)])
