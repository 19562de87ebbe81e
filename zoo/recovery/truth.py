"""A population whose values the user states, or takes from a pilot's fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from zoo import record
from zoo.hierarchy.levels import PARTICIPANTS
from zoo.hierarchy.normal import Normal
from zoo.hierarchy.structure import Structure, labels
from zoo.parameters.parameter import Parameter
from zoo.results import tables


@dataclass(frozen=True)
class Truth:
    """By label, as `alpha[Intercept]`, and on the link scale. A spread may be a dict by group."""

    effects: dict[str, float] = field(default_factory=dict)
    spreads: dict[str, Any] = field(default_factory=dict)
    correlations: dict[frozenset[str], float] = field(default_factory=dict)

    def updated(
        self,
        parameters: list[Parameter],
        values: Mapping[str, float],
        spreads: Mapping[str, Any],
        correlations: Mapping[tuple[str, str], float],
    ) -> Truth:
        """With the user's, in which a parameter's name stands for its intercept."""
        named = {each.name: each for each in parameters}
        effects = {
            _label(key): _on_link(named[key], value) if key in named else _number(key, value)
            for key, value in values.items()
        }
        if wrong := [x for x in correlations if not isinstance(x, tuple) or len({*x}) != 2]:
            raise ValueError(f"A key of `correlations` is a pair of terms, not {wrong[0]!r}.")
        pairs = {frozenset(map(_label, x)): _number(x, each) for x, each in correlations.items()}
        own = {_label(key): value for key, value in spreads.items()}
        return Truth(self.effects | effects, self.spreads | own, self.correlations | pairs)

    def population(self, structure: Structure) -> tuple[np.ndarray, Normal]:
        """Each participant's expected coefficients, and the distribution of those that vary."""
        effects = _in_order("values", self.effects, labels(structure.effects))
        means = structure.means(np.linalg.solve(structure.uncentre, effects)[None])
        terms = PARTICIPANTS.terms(structure)
        spreads = _in_order("spreads", self.spreads, labels(terms))
        sd = np.empty((len(means), len(terms)))
        for place, (name, given) in enumerate(zip(terms["parameter"], spreads, strict=True)):
            sd[:, place] = _by_person(structure, name, given)
        return means, Normal(means[:, structure.varying], sd, self._root(labels(terms)))

    def _root(self, names: list[str]) -> np.ndarray:
        matrix = np.eye(len(names))
        for pair, value in self.correlations.items():
            if not pair <= set(names) or len(pair) < 2:
                raise ValueError(f"`correlations` takes pairs of {names}, not {sorted(pair)}.")
            first, second = map(names.index, pair)
            matrix[first, second] = matrix[second, first] = value
        try:
            return np.linalg.cholesky(matrix)
        except np.linalg.LinAlgError:
            raise ValueError(
                "No population has these `correlations`. Each must lie strictly between -1 and 1, "
                "and they must agree with one another; any that you leave out is 0."
            ) from None


def truth_of(fit: xr.DataTree) -> Truth:
    """A sampled fit's posterior means."""
    if not record.is_sampled(fit):
        return Truth()
    posterior, table = fit["posterior"].dataset, tables.effects(fit)
    truth = Truth(dict(zip(labels(table), table["mean"], strict=True)))
    if PARTICIPANTS.sd in posterior:
        table = tables.effects(fit, PARTICIPANTS.sd)
        groups = table.get("group", [""] * len(table))
        for label, group, mean in zip(labels(table), groups, table["mean"], strict=True):
            truth.spreads[label] = truth.spreads.get(label, {}) | {group: mean} if group else mean
    if "participant_correlation" in posterior:
        terms = record.recorded(fit, "terms")
        names = [f"{x}[{y}]" for x, y, _ in zip(*terms["coefficients"].values(), strict=True)]
        means = posterior["participant_correlation"].values.mean((0, 1))
        for (first, second), mean in zip(terms["pairs"], means, strict=True):
            truth.correlations[frozenset([names[first], names[second]])] = mean
    return truth


def _label(key: str) -> str:
    return key if "[" in str(key) else f"{key}[Intercept]"


def _number(key: object, value: Any) -> float:
    if not isinstance(value, Real) or not isfinite(value):
        raise ValueError(f"The true value for {key} must be one number, not {value!r}.")
    return float(value)


def _on_link(parameter: Parameter, value: float) -> float:
    low, high = parameter.transform.natural_range
    if parameter.width_of is not None or not low < _number(parameter.name, value) < high:
        raise ValueError(
            f"{parameter.name} = {value} has no place on its link scale. Give a value strictly "
            f"between {low:g} and {high:g}, or hold it with `fixed=`. A width is given on the link "
            f"scale, as '{parameter.name}[Intercept]'."
        )
    return float(parameter.transform.to_link(value))


def _in_order(option: str, given: Mapping[str, Any], wanted: list[str]) -> list[Any]:
    """Power depends on every one of them, so none has a default."""
    if set(given) != set(wanted):
        names = [each.removesuffix("[Intercept]") for each in wanted]
        absent = [name for name, x in zip(names, wanted, strict=True) if x not in given]
        fault = f"lacks {absent}" if absent else f"also has {sorted(set(given) - set(wanted))}"
        raise ValueError(f"`{option}` needs one for each of {names}, and {fault}.")
    return [given[label] for label in wanted]


def _by_person(structure: Structure, name: str, given: Any) -> np.ndarray:
    groups, member = structure.groups.get(name, ([], 0))
    if isinstance(given, Mapping):
        # "patient" is short for "group = patient".
        full = {each.partition(" = ")[2]: each for each in groups}
        given = {full.get(str(key), key): value for key, value in given.items()}
        if set(given) != set(groups):
            raise ValueError(f"The formula for {name} has the groups {groups}, not {list(given)}.")
        sd = np.array([_number(name, given[each]) for each in groups])[member]
    else:
        sd = np.array(_number(name, given))
    if (sd < 0).any():
        raise ValueError(
            f"A spread of {name} is an SD on its link scale, so it cannot be negative."
        )
    return sd
