"""Work out a `Design` from formulas, priors and the table, or say why there is none."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from zoo.data.factors import encode
from zoo.data.streams import People
from zoo.errors import DataError
from zoo.hierarchy import formulas
from zoo.hierarchy.design import Design
from zoo.hierarchy.formulas import Column
from zoo.hierarchy.parameters import LINKS, Parameter


def design_of(
    parameters: Sequence[Parameter], given: Mapping[str, str], table: pd.DataFrame, people: People
) -> Design:
    if not parameters:
        none = pd.DataFrame(columns=["parameter", "term", "spread", "experiment_spread"])
        return Design(none, none, [], sparse.csr_array((0, 0)), np.eye(0), {}, people)
    parts = [_one(each, given.get(each.name, "1"), table, people) for each in parameters]
    width = sum(len(part.coefficients) for part in parts)
    effects = pd.concat([part.effects for part in parts], ignore_index=True)
    order, typical, start = [], {}, 0
    for parameter, part in zip(parameters, parts, strict=True):
        own = start + np.arange(len(part.coefficients))
        order.append((np.arange(len(people.ids))[:, None] * width + own).ravel())
        start += len(own)
        place = np.eye(len(effects))[effects["parameter"] == parameter.name]
        typical[parameter.name] = {k: w @ place for k, w in part.typical[parameter.name].items()}
    loading = sparse.block_diag([part.loading for part in parts], format="csr")
    return Design(
        effects,
        pd.concat([part.coefficients for part in parts], ignore_index=True),
        [covariate for part in parts for covariate in part.covariates],
        sparse.csr_array(loading[np.argsort(np.concatenate(order))]),
        linalg.block_diag(*(part.uncentre for part in parts)),
        typical,
        people,
    )


def _one(parameter: Parameter, formula: str, table: pd.DataFrame, people: People) -> Design:
    name, prior = parameter.name, parameter.prior
    terms = formulas.evaluate(name, formula, table)
    matrix = np.column_stack([each.values for each in terms.common])
    if (redundant := _first_redundant(matrix)) is not None:
        raise DataError(
            f"The formula for {name} cannot be estimated: {terms.common[redundant].term} is "
            "constant, empty, or follows from the terms before it. Remove it, or add the missing "
            "conditions."
        )
    random = terms.by_group.get("participant", [formulas.intercept(len(table))])
    _require_within(name, random, people)
    carriers, loading, between = _absorb(terms.common, random, people)
    uncentre, scales, level = _centre(matrix)

    effects = pd.DataFrame({"parameter": name, "term": [each.term for each in terms.common]})
    effects["contrast"] = [each.contrast for each in terms.common]
    effects["mean"] = prior.mean * level
    effects["sd"] = np.where(level != 0, prior.sd, prior.effect_sd / scales)
    for term, mean_and_sd in prior.terms.items():
        if term not in effects["term"].tolist():
            raise ValueError(f"{name} has no term {term!r}, only {', '.join(effects['term'])}.")
        effects.loc[effects["term"] == term, ["mean", "sd"]] = mean_and_sd
    spread = np.where(level != 0, prior.spread, prior.effect_spread / scales)
    varies = _by_experiment(name, terms, random, people, level != 0)
    effects["experiment_spread"] = prior.experiment_share * spread * varies
    effects["between"] = between

    # An intercept at 0 may lie far out when a covariate never comes near 0.
    reach = (np.abs(uncentre - np.eye(len(level))) @ (1 / scales)).max()
    levels = ["Intercept", *effects["term"][level != 0]]
    coefficients = [
        _coefficient(parameter, column, column.term in levels, index < len(random), reach)
        for index, column in enumerate(carriers)
    ]
    return Design(
        effects,
        pd.DataFrame(coefficients).assign(spread=lambda x: x["spread"] * (len(people.ids) > 1)),
        [each.values for each in carriers],
        sparse.csr_array(loading @ uncentre),
        uncentre,
        {name: {k: w @ uncentre for k, w in _cells(name, terms, matrix, table, people).items()}},
        people,
    )


def _coefficient(
    parameter: Parameter, column: Column, is_level: bool, drawn: bool, reach: float
) -> dict[str, Any]:
    """A row of `Design.coefficients`, for an intercept or a cell's level, or else for a slope."""
    unit = 1.0 if _is_indicator(column.values) else 1 / (column.values.std() or 1.0)
    lower, upper = LINKS[parameter.link].search_range
    span, prior = upper - lower, parameter.prior
    return {
        "parameter": parameter.name,
        "term": column.term,
        "spread": drawn * (prior.spread if is_level else prior.effect_spread * unit),
        "unit": unit,
        "lower": lower - span * reach if is_level else -span * unit,
        "upper": upper + span * reach if is_level else span * unit,
    }


def _is_indicator(values: np.ndarray) -> bool:
    return bool(((values == 0) | (np.abs(values) == 1)).all())


def _first_redundant(matrix: np.ndarray) -> int | None:
    fresh = np.zeros(matrix.shape[1])
    fresh[: len(matrix)] = np.abs(np.diag(np.linalg.qr(matrix, mode="r")))
    redundant = np.flatnonzero(fresh <= 1e-9 * np.linalg.norm(matrix, axis=0))
    return int(redundant[0]) if len(redundant) else None


def unidentified(covariates: Sequence[np.ndarray], owner: np.ndarray) -> np.ndarray:
    """For each participant, whether their own trials cannot tell these covariates apart."""
    scaled = [each / (np.abs(each).max() or 1) for each in covariates]
    products = np.array([[np.bincount(owner, x * y) for x in scaled] for y in scaled]).T
    return np.linalg.matrix_rank(products, rtol=1e-12, hermitian=True) < len(scaled)


def _require_within(name: str, random: list[Column], people: People) -> None:
    for count in range(2, len(random) + 1):
        if unidentified([each.values for each in random[:count]], people.owner).all():
            raise DataError(
                f"The formula for {name} cannot be estimated: {random[count - 1].term} does not "
                "vary within any participant, so it cannot have a slope for each. Keep it outside "
                "(... | participant)."
            )


def _absorb(
    common: list[Column], random: list[Column], people: People
) -> tuple[list[Column], np.ndarray, list[bool]]:
    """Write each effect's column as a per-participant multiple of one covariate."""
    carriers, owner, found = list(random), people.owner, []
    for column in common:
        same = [i for i, each in enumerate(carriers) if np.array_equal(each.values, column.values)]
        index, multiple = (same[0] if same else None), np.ones(len(people.ids))
        for candidate, carrier in enumerate([] if same else carriers):
            norm = np.bincount(owner, carrier.values**2)
            ratio = np.bincount(owner, column.values * carrier.values) / np.where(norm, norm, 1)
            if np.allclose(ratio[owner] * carrier.values, column.values, rtol=1e-10, atol=0):
                index, multiple = candidate, ratio
                break
        if index is None:
            index = len(carriers)
            carriers.append(column)
        found.append((index, multiple))
    loading = np.zeros((len(people.ids), len(carriers), len(common)))
    for effect, (index, multiple) in enumerate(found):
        loading[:, index, effect] = multiple
    between = [bool(np.ptp(multiple) > 0) for _, multiple in found]
    return carriers, loading.reshape(-1, len(common)), between


def _centre(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The map back from centred effects, the columns' scales, and the effects that make up 1."""
    width = matrix.shape[1]
    steps = np.array([_is_indicator(each) for each in matrix.T])
    uncentre, level, scales = np.eye(width), np.zeros(width), np.ones(width)
    if steps.any():
        targets = np.column_stack([np.ones(len(matrix)), matrix[:, ~steps]])
        fitted = np.linalg.lstsq(matrix[:, steps], targets)[0]
        uncentre[np.ix_(steps, ~steps)] = -fitted[:, 1:]
        if np.allclose(matrix[:, steps] @ fitted[:, 0], 1):
            level[steps] = fitted[:, 0].round(9)
    scales[~steps] = np.sqrt(((matrix @ uncentre[:, ~steps]) ** 2).mean(0))
    return uncentre, scales, level


def _by_experiment(
    name: str, terms: formulas.Terms, random: list[Column], people: People, main: np.ndarray
) -> np.ndarray:
    """Unless the formula says otherwise, what varies by participant varies by experiment."""
    common = [each.term for each in terms.common]
    if "experiment" not in terms.by_group:
        automatic = bool(people.experiments) and "experiment" not in terms.variables
        return automatic & (main | np.isin(common, [each.term for each in random]))
    named = [each.term for each in terms.by_group["experiment"]]
    if not people.experiments or set(named) - set(common):
        raise DataError(
            f"The formula for {name} cannot be estimated: (... | experiment) needs several "
            "experiments, and each of its terms must also appear outside the brackets."
        )
    return np.isin(common, named)


def _cells(
    name: str, terms: formulas.Terms, matrix: np.ndarray, table: pd.DataFrame, people: People
) -> dict[str, np.ndarray]:
    weights = 1 / np.bincount(people.owner)[people.owner]  # each participant counts once
    cells = {name: np.average(matrix, 0, weights)}
    if terms.factors:
        keys = pd.DataFrame({factor: encode(table[factor]) for factor in terms.factors})
        for levels, rows in keys.groupby(terms.factors, observed=True):
            where = ", ".join(f"{f}={x}" for f, x in zip(terms.factors, levels, strict=True))
            cells[f"{name}[{where}]"] = np.average(matrix[rows.index], 0, weights[rows.index])
    return cells
