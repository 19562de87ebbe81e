"""The hierarchy as PyMC variables.

Every variable keeps its plain meaning: a participant's value is Normal(mean, sd). How it is
centred is a matter for the sampler alone, so that is a transform, set by a `Guide`. All numbers
arrive as arrays of any size, which lets one compiled graph serve every model and table.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import Transform
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable as Tensor
from pytensor.tensor.random.utils import normalize_size_param

from zoo.hierarchy.draws import DIMS


class GuidedNormalRV(SymbolicRandomVariable):
    name = "guided_normal"
    _print_name = ("Normal", "\\operatorname{Normal}")

    @classmethod
    def rv_op(cls, *parameters: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        given = [each.type() for each in parameters]
        outputs = pt.random.normal(*given[:2], size=size, rng=rng, return_next_rng=True)
        cores = ",".join([*["()"] * 6, "(k)"][: len(given)])
        op = cls(
            inputs=[rng, size, *given],
            outputs=list(outputs),
            extended_signature=f"[rng],[size],{cores}->[rng],()",
            on_unused_input="ignore",
        )
        return op(rng, size, *parameters)


class GuidedNormal(pm.Continuous):
    """Normal(mean, sd). The other parameters are only for its transform, `Standardised`."""

    rv_type = GuidedNormalRV
    rv_op = GuidedNormalRV.rv_op

    @classmethod
    def dist(cls, mean: Tensor, sd: Tensor, *guide: Tensor, **kwargs: Any) -> Tensor:
        return super().dist([mean, sd, *guide], **kwargs)


@_logprob.register(GuidedNormalRV)
def _normal_logp(op: Any, values: Any, *inputs: Tensor, **_: Any) -> Tensor:
    mean, sd = inputs[2:4]
    return -0.5 * ((values[0] - mean) * (1 / sd)) ** 2 - (pt.log(sd) + 0.5 * np.log(2 * np.pi))


@_support_point.register(GuidedNormalRV)
def _centre(op: Any, rv: Any, *inputs: Tensor) -> Tensor:
    return inputs[4]


class Standardised(Transform):
    """value = centre + scale * z, and then, if given, += gain * mixing @ (value - anchor).

    `mixing` is strictly triangular in some order, so it leaves the Jacobian's determinant alone.
    """

    name = "standard"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        centre, scale, *shear = inputs[4:]
        if shear:
            anchor, gain, mixing = shear
            matrix = pt.eye(mixing.shape[-1]) + gain[..., None] * mixing
            value = anchor + pt.linalg.solve(matrix, value - anchor, b_ndim=1)
        return (value - centre) / scale

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        centre, scale, *shear = inputs[4:]
        value = centre + scale * value
        if shear:
            anchor, gain, mixing = shear
            value += gain * (mixing * (value - anchor)[..., None, :]).sum(-1)
        return value

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(inputs[5])


@_default_transform.register(GuidedNormalRV)
def _standardised(op: Any, rv: Any) -> Transform:
    return Standardised()


def add_hierarchy(data: Mapping[str, Tensor]) -> Tensor:
    """Add the variables to the current model, and give each participant's coefficients."""
    if "prior_mean" not in data:
        return data["blank_coefficients"]  # every parameter is fixed
    variance = data["population_variance"]
    if grouped := "by_experiment" in data:
        spread = _spread("experiment", data)
        # A few experiments pin the population down only as far as they agree.
        count = data["experiment_precision"].shape[0]
        variance = variance[data["by_experiment"]].inc(spread**2 / count)
    mean, sd = data["prior_mean"], data["prior_sd"]
    guide = data["population_centre"], 1 / pt.sqrt(1 / variance + 1 / sd**2)
    effects = GuidedNormal("population", mean, sd, *guide, dims=DIMS["population"])
    if grouped:
        values = _level("experiment", effects[data["by_experiment"]], spread, data)
        effects = pt.alloc(effects, count, effects.shape[0])[:, data["by_experiment"]].set(values)

    loaded = data["loading"] * effects.ravel()[data["loading_source"]]
    blank = data["blank_coefficients"]
    means = blank.ravel()[data["loading_target"]].inc(loaded).reshape(blank.shape)
    if "varying" not in data:
        return means
    values = _level("participant", means[:, data["varying"]], _spread("participant", data), data)
    return means[:, data["varying"]].set(values)


def _spread(name: str, data: Mapping[str, Tensor]) -> Tensor:
    return pm.HalfNormal(f"{name}_sd", data[f"{name}_spread"], dims=DIMS[f"{name}_sd"])


def _level(name: str, mean: Tensor, sd: Tensor, data: Mapping[str, Tensor]) -> Tensor:
    # If the evidence below were exactly normal, this would be the posterior given mean and sd.
    # It is centred where that evidence is strong, and non-centred where it is weak.
    precision, prior_precision = data[f"{name}_precision"], 1 / sd**2
    variance = 1 / (precision + prior_precision)
    guide = [(data[f"{name}_shift"] + mean * prior_precision) * variance, pt.sqrt(variance)]
    if f"{name}_mixing" in data:
        guide += [data[f"{name}_anchor"], precision * variance, data[f"{name}_mixing"]]
    return GuidedNormal(f"{name}_value", mean, sd, *guide, dims=DIMS[f"{name}_value"])
