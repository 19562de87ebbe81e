"""The hierarchy's free variables as NumPy arrays, with any leading axes."""

from collections.abc import Mapping

import numpy as np

from zoo.hierarchy.design import Design, labels

DIMS = {
    "experiment_sd": ("experiment_term",),
    "population": ("term",),
    "experiment_value": ("experiment", "experiment_term"),
    "participant_sd": ("varying_term",),
    "participant_value": ("participant", "varying_term"),
}


def coordinates(design: Design) -> dict[str, list]:
    every = {
        "term": labels(design.effects),
        "participant": design.people.ids,
        "varying_term": labels(design.coefficients.iloc[design.varying]),
        "experiment": design.people.experiments * bool(len(design.by_experiment)),
        "experiment_term": labels(design.effects.iloc[design.by_experiment]),
    }
    return {name: values for name, values in every.items() if values}


def shapes(design: Design) -> dict[str, tuple[int, ...]]:
    """The variables that this design has, parents first."""
    sizes = {name: len(values) for name, values in coordinates(design).items()}
    return {x: tuple(sizes[dim] for dim in dims) for x, dims in DIMS.items() if dims[-1] in sizes}


def experiment_effects(design: Design, draws: Mapping[str, np.ndarray]) -> np.ndarray:
    """Every effect in each experiment: (..., experiments or 1, effects)."""
    effects = draws["population"][..., None, :]
    if len(design.by_experiment):
        effects = effects.repeat(len(design.people.experiments), axis=-2)
        effects[..., design.by_experiment] = draws["experiment_value"]
    return effects


def coefficient_means(design: Design, draws: Mapping[str, np.ndarray]) -> np.ndarray:
    """What the levels above expect of each participant: (..., participants, coefficients)."""
    return design.means(experiment_effects(design, draws))


def coefficients(design: Design, draws: Mapping[str, np.ndarray]) -> np.ndarray:
    """The input of the likelihood: (..., participants, coefficients)."""
    result = coefficient_means(design, draws)
    if len(design.varying):
        result[..., design.varying] = draws["participant_value"]
    return result


def from_prior(design: Design, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Draws of every variable, with one leading axis."""
    effects, grouped = design.effects, design.by_experiment
    draws = {"population": rng.normal(effects["mean"], effects["sd"], (size, len(effects)))}
    if len(grouped):
        sd = np.abs(rng.normal(0, effects["experiment_spread"][grouped], (size, len(grouped))))
        shape = (size, len(design.people.experiments), len(grouped))
        values = rng.normal(draws["population"][:, None, grouped], sd[:, None], shape)
        draws |= {"experiment_sd": sd, "experiment_value": values}
    if len(design.varying):
        spread = design.coefficients["spread"][design.varying]
        draws["participant_sd"] = np.abs(rng.normal(0, spread, (size, len(spread))))
        draws = with_new_participants(design, draws, rng)
    return draws


def with_new_participants(
    design: Design, draws: Mapping[str, np.ndarray], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """The same populations, with their participants drawn afresh."""
    if not len(design.varying):
        return dict(draws)
    means = coefficient_means(design, draws)[..., design.varying]
    return {**draws, "participant_value": rng.normal(means, draws["participant_sd"][..., None, :])}
