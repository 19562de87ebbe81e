"""The table of priors, read off the rebuilt model so that they are those that it really had."""

import numpy as np
import pandas as pd

from zoo.hierarchy.levels import GROUP_SCATTER, LKJ_SHAPE, PARTICIPANTS
from zoo.hierarchy.structure import Structure
from zoo.inference.modes import own_prior
from zoo.parameters.parameter import Parameter
from zoo.problem.problem import Problem
from zoo.results.bayes_factors import normal_text

_KEYS = ["parameter", "term"]


def priors_of(problem: Problem, method: str) -> tuple[str, pd.DataFrame]:
    """A caption and its table."""
    caption = "Priors, on the link scale. Normal takes a mean and an SD."
    structure = problem.structure
    if method == "map":
        mean, sd = own_prior(problem)
        frame = structure.coefficients[_KEYS].assign(
            prior=list(map(normal_text, mean[0], sd[0], strict=True))
        )
    else:
        frame = _by_level(structure)
        if not np.allclose(structure.uncentre, np.eye(len(structure.effects))):
            caption += " They apply with the covariates centred on their means."
    links = {each.name: link_name(each) for each in problem.free}
    frame.insert(1, "link", frame["parameter"].map(links))
    return caption, frame


def link_name(parameter: Parameter) -> str:
    if parameter.width_of is not None:
        return f"{parameter.link} of its share of the room about {parameter.width_of}"
    if parameter.valid is None:
        return parameter.link
    low, high = parameter.valid
    return f"{parameter.link} over {low:g} to {high:g}"


def _by_level(structure: Structure) -> pd.DataFrame:
    effects, coefficients = structure.effects, structure.coefficients
    population = effects[_KEYS].copy()
    population["population"] = list(map(normal_text, effects["mean"], effects["sd"], strict=True))
    population["SD of experiments"] = effects["experiment_spread"].map(_half_normal)
    own = coefficients[_KEYS].copy()
    own["SD of participants"] = coefficients["spread"].map(_half_normal)
    varying = PARTICIPANTS.terms(structure)
    grouped = varying.index[varying["parameter"].isin(structure.groups)]
    own["SD in each group"] = pd.Series(
        f"LogNormal(log SD of participants, {GROUP_SCATTER:g})", grouped
    )
    joined = varying[varying["set"].duplicated(keep=False)]
    sets = [f"LKJ({LKJ_SHAPE:g}), set {number + 1}" for number in pd.factorize(joined["set"])[0]]
    own["correlations"] = pd.Series(sets, joined.index, object)
    terms = pd.concat([effects[_KEYS], coefficients[_KEYS]]).drop_duplicates()
    frame = terms.merge(population, "left", _KEYS).merge(own, "left", _KEYS).fillna("")
    return frame.loc[:, (frame != "").any()]


def _half_normal(scale: float) -> str:
    return f"HalfNormal({scale:.4g})" if scale else ""
