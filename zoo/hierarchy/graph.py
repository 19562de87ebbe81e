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
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import Transform
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable as Tensor
from pytensor.tensor.random.utils import normalize_size_param

from zoo.hierarchy.draws import DIMS


class GuidedNormalRV(SymbolicRandomVariable):
    name = "guided_normal"
    extended_signature = "[rng],[size],(),(),(),()->[rng],()"
    _print_name = ("Normal", "\\operatorname{Normal}")

    @classmethod
    def rv_op(cls, *parameters: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        given = [each.type() for each in parameters]
        outputs = pt.random.normal(*given[:2], size=size, rng=rng, return_next_rng=True)
        op = cls(inputs=[rng, size, *given], outputs=list(outputs), on_unused_input="ignore")
        return op(rng, size, *parameters)


class GuidedNormal(pm.Continuous):
    """Normal(mean, sd), which samplers explore as (value - centre) / scale."""

    rv_type = GuidedNormalRV
    rv_op = GuidedNormalRV.rv_op

    @classmethod
    def dist(cls, mean: Tensor, sd: Tensor, centre: Tensor, scale: Tensor, **kwargs: Any) -> Tensor:
        return super().dist([mean, sd, centre, scale], **kwargs)

    def support_point(rv: Any, size: Any, mean: Any, sd: Any, centre: Any, scale: Any) -> Tensor:
        return centre

    def logp(value: Any, mean: Any, sd: Any, centre: Any, scale: Any) -> Tensor:
        return -0.5 * ((value - mean) * (1 / sd)) ** 2 - (pt.log(sd) + 0.5 * np.log(2 * np.pi))


class Standardised(Transform):
    name = "standard"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return (value - inputs[-2]) / inputs[-1]

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return inputs[-2] + inputs[-1] * value

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(inputs[-1])


@_default_transform.register(GuidedNormalRV)
def _standardised(op: Any, rv: Any) -> Transform:
    return Standardised()


def add_hierarchy(data: Mapping[str, Tensor]) -> Tensor:
    """Add the variables to the current model, and give each participant's coefficients."""
    variance = data["population_variance"]
    if grouped := "by_experiment" in data:
        spread = pm.HalfNormal(
            "experiment_sd", data["experiment_spread"], dims=DIMS["experiment_sd"]
        )
        # A few experiments pin the population down only as far as they agree.
        count = data["experiment_precision"].shape[0]
        variance = variance[data["by_experiment"]].inc(spread**2 / count)
    mean, sd = data["prior_mean"], data["prior_sd"]
    scale = 1 / pt.sqrt(1 / variance + 1 / sd**2)
    effects = GuidedNormal(
        "population", mean, sd, data["population_centre"], scale, dims=DIMS["population"]
    )
    if grouped:
        values = _level("experiment", effects[data["by_experiment"]], spread, data)
        effects = (
            pt.alloc(effects, count, effects.shape[0])[:, data["by_experiment"]].set(values).ravel()
        )

    rows, columns = data["coefficient_shape"][0], data["coefficient_shape"][1]
    loaded = data["loading"] * effects[data["loading_source"]]
    means = pt.zeros((rows * columns,))[data["loading_target"]].inc(loaded).reshape((rows, columns))
    if "varying" not in data:
        return means
    spread = pm.HalfNormal(
        "participant_sd", data["participant_spread"], dims=DIMS["participant_sd"]
    )
    return means[:, data["varying"]].set(
        _level("participant", means[:, data["varying"]], spread, data)
    )


def _level(name: str, mean: Tensor, sd: Tensor, data: Mapping[str, Tensor]) -> Tensor:
    # If the evidence below were exactly normal, this would be the posterior given mean and sd.
    # It is centred where that evidence is strong, and non-centred where it is weak.
    prior_precision = 1 / sd**2
    variance = 1 / (data[f"{name}_precision"] + prior_precision)
    centre = (data[f"{name}_shift"] + mean * prior_precision) * variance
    return GuidedNormal(
        f"{name}_value", mean, sd, centre, pt.sqrt(variance), dims=DIMS[f"{name}_value"]
    )
