"""The estimates of a model of trials. They need only the fit, not its card."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from zoo.hierarchy import cell_values
from zoo.hierarchy.levels import PARTICIPANTS
from zoo.inference.migration import options_of
from zoo.intervals import central_interval
from zoo.record import is_sampled, recorded
from zoo.results.statistics import (
    has_long_tail,
    mean_of_people,
    median_of_people,
    of_draws,
    own_centres,
    with_sign,
)

_LEVELS = ("population", "experiment", "participant", "participant_sd", "experiment_sd")
_KEYS = ["parameter", "term"]


def summary(fit: xr.DataTree) -> pd.DataFrame:
    """Population values in natural units."""
    posterior = fit["posterior"].dataset
    if is_sampled(fit):
        table = of_draws(posterior["typical"].values).set_axis(posterior["quantity"].values)
    else:
        rows = {label: median_of_people(values.ravel()) for label, values in _own_values(fit)}
        table = pd.DataFrame.from_dict(rows, orient="index")
    table["fixed"] = False
    for name, value in options_of(fit)["fixed"].items():
        table.loc[name] = [value, 0.0, value, value, True]
    return table.rename_axis("parameter")


def effects(fit: xr.DataTree, level: str = "population") -> pd.DataFrame:
    """Each term of each parameter on its link scale."""
    sampled = is_sampled(fit)
    available = ["population"]
    if sampled:
        available = [x for x in _LEVELS if {x, f"{x}_value"} & set(fit["posterior"].data_vars)]
    if level not in available:
        raise ValueError(f"This fit has the levels {', '.join(available)}; not {level!r}.")

    terms = recorded(fit, "terms")
    names = pd.DataFrame(terms["effects"])
    if sampled:
        rows, draws = draws_at(fit, level)
        table = rows.join(of_draws(draws) if level.endswith("_sd") else with_sign(draws))
    else:
        table = pd.DataFrame(terms["coefficients"])[_KEYS].join(mean_of_people(_own_terms(fit)))
    if names["contrast"].any():
        contrasts = names if level in ("population", "experiment") else _shared_contrasts(terms)
        table = table.merge(contrasts, how="left", on=_KEYS).fillna({"contrast": ""})
    return table


def draws_at(fit: xr.DataTree, level: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The labels of a level's rows in `effects`, and their draws: (chains, draws, rows)."""
    terms, posterior = recorded(fit, "terms"), fit["posterior"].dataset
    names = pd.DataFrame(terms["effects"])[_KEYS]
    uncentre = np.array(terms["uncentre"])
    if level == "population":
        return names, posterior["population"].values @ uncentre.T
    variable = posterior[level if level.endswith("_sd") else f"{level}_value"]
    known = names if level.startswith("experiment") else pd.DataFrame(terms["coefficients"])[_KEYS]
    rows, draws = _select(known, variable[variable.dims[-1]].values), variable.values
    if level == "experiment":
        every = posterior["population"].values[:, :, None].repeat(variable.sizes[level], 2)
        every[..., rows.index] = draws
        rows, draws = names, every @ uncentre.T
    rows = rows.reset_index(drop=True)
    if level in variable.dims:
        rows = pd.DataFrame({level: variable[level].values}).merge(rows, how="cross")
    if level == PARTICIPANTS.sd and "group_terms" in terms:
        # Where groups have spreads of their own, the common one describes nobody.
        groups = pd.DataFrame(terms["group_terms"])
        groups["place"] = len(rows) + groups.index
        rows = rows.reset_index().merge(groups, "left", _KEYS).fillna({"group": ""})
        places = rows.pop("place").fillna(rows.pop("index")).to_numpy(int)
        draws = np.concatenate([draws, posterior[PARTICIPANTS.group_sd].values], -1)[..., places]
    return rows, draws.reshape(*draws.shape[:2], -1)


def estimates(fit: xr.DataTree) -> pd.DataFrame:
    """One row for each participant."""
    posterior = fit["posterior"].dataset
    columns: dict[str, Any] = {}
    medians = []
    for name, draws in _own_values(fit):
        columns[name] = own_centres(draws)
        if has_long_tail(draws):
            medians.append(name)
        if is_sampled(fit):
            columns[f"{name}_lower"], columns[f"{name}_upper"] = _interval(draws)
    if not is_sampled(fit):
        optimum = fit["optimum"].dataset
        terms = optimum["coefficient"].values
        slopes = [not term.endswith("[Intercept]") for term in terms]
        if any(slopes):
            columns |= dict(zip(terms, _own_terms(fit).T, strict=True))
        for name in ("log_likelihood", "bic", "aic", "trials", "converged", "agreeing_starts"):
            columns[name] = optimum[name].values
        bounded = optimum["at_bound"].values
        columns["at_bound"] = [", ".join(terms[row]).replace("[Intercept]", "") for row in bounded]
    table = pd.DataFrame(columns, pd.Index(posterior["participant"].values, name="participant"))
    table.attrs["medians"] = medians
    return table


def _own_values(fit: xr.DataTree) -> Iterator[tuple[str, np.ndarray]]:
    """Each parameter and then its cells, as (chains, draws, participants) in natural units."""
    for name in recorded(fit, "options")["priors"]:
        yield name, fit["posterior"].dataset[name].values
        yield from cell_values.of_parameter(fit, name)


def _shared_contrasts(terms: dict[str, Any]) -> pd.DataFrame:
    """For terms that hold in every group, and not only at the population's reference levels."""
    general = pd.DataFrame(terms["effects"])
    general["contrast"] = general["contrast"].str.replace(r"(^|, )at .* = .*", "", regex=True)
    if "contrast" not in terms["coefficients"]:  # format 1
        return general
    return pd.concat([pd.DataFrame(terms["coefficients"]), general]).drop_duplicates(_KEYS)


def _own_terms(fit: xr.DataTree) -> np.ndarray:
    """An optimised fit's estimates, as the formulas define them."""
    uncentre = np.array(recorded(fit, "terms")["own_uncentre"])
    return fit["optimum"].dataset["estimate"].values @ uncentre.T


def _select(terms: pd.DataFrame, labels: np.ndarray) -> pd.DataFrame:
    return terms[(terms["parameter"] + "[" + terms["term"] + "]").isin(labels)]


def _interval(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return central_interval(draws.reshape(-1, *draws.shape[2:]))
