"""The hierarchy as PyMC variables.

Every variable keeps its plain meaning: a participant's value is Normal(mean, sd). How it is
centred is a matter for the sampler alone, so that is a transform, set by a `Guide`. It gives
the values that would be the posterior given their parents, if the evidence from below were exactly
normal: centred where that evidence is strong, and non-centred where it is weak.

All numbers arrive as arrays of any size, which lets one compiled graph serve every model and table.
"""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.transforms import _default_transform
from pymc.logprob.abstract import _logprob
from pymc.logprob.transforms import Transform
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable as Tensor
from pytensor.tensor.random.utils import normalize_size_param

from zoo.hierarchy import spread_scale
from zoo.hierarchy.conditioning import Arranged, coupling_of
from zoo.hierarchy.draws import DIMS
from zoo.hierarchy.levels import EXPERIMENTS, PARTICIPANTS, Draws, Level
from zoo.hierarchy.normal import Evidence, Normal
from zoo.hierarchy.placing import Placed, scores_of


class GuidedNormalRV(SymbolicRandomVariable):
    """Its parameters are a mean and an SD, and then a centre and a scale for `Standardised`."""

    name = "guided_normal"
    _print_name = ("Normal", "\\operatorname{Normal}")

    @classmethod
    def rv_op(cls, *parameters: Tensor, size: Any = None, rng: Any = None) -> Tensor:
        rng, size = normalize_rng_param(rng), normalize_size_param(size)
        given = [each.type() for each in parameters]
        op = cls(
            inputs=[rng, size, *given],
            outputs=list(cls.drawn(given, size, rng)),
            extended_signature=f"[rng],[size],{cls.cores(len(given))}",
            on_unused_input="ignore",
        )
        return op(rng, size, *parameters)

    @staticmethod
    def cores(count: int) -> str:
        return "(),(),(),()->[rng],()"

    @staticmethod
    def drawn(given: list[Tensor], size: Any, rng: Any) -> tuple[Any, Tensor]:
        return pt.random.normal(*given[:2], size=size, rng=rng, return_next_rng=True)


class ParticipantsRV(GuidedNormalRV):
    """Its parameters are the arrays of `Arranged`, for `Conditioned`, and then a `Normal`'s."""

    name = "participants"

    @staticmethod
    def cores(count: int) -> str:
        cores = ["(k,p)", "(k,k,p)", "(k,p)", "(p,k)", "(q,k)", "(k,k)"]
        return f"{','.join(cores[:count])}->[rng],(p,k)"

    @staticmethod
    def drawn(given: list[Tensor], size: Any, rng: Any) -> tuple[Any, Tensor]:
        prior = Normal(*given[3:])
        rng, scores = pt.random.normal(size=prior.mean.shape, rng=rng, return_next_rng=True)
        return rng, prior.at(scores)


class SpreadRV(GuidedNormalRV):
    """Its parameters are a half-normal's scale, and then a knee for `Kneed`."""

    name = "spread"
    _print_name = ("HalfNormal", "\\operatorname{HalfNormal}")

    @staticmethod
    def cores(count: int) -> str:
        return "(),()->[rng],()"

    @staticmethod
    def drawn(given: list[Tensor], size: Any, rng: Any) -> tuple[Any, Tensor]:
        return pt.random.halfnormal(0, given[0], size=size, rng=rng, return_next_rng=True)


class GuidedNormal(pm.Continuous):
    rv_type = GuidedNormalRV
    rv_op = GuidedNormalRV.rv_op

    @classmethod
    def dist(cls, *parameters: Tensor, **kwargs: Any) -> Tensor:
        return super().dist(list(parameters), **kwargs)


class Participants(GuidedNormal):
    rv_type = ParticipantsRV
    rv_op = ParticipantsRV.rv_op


class Spread(GuidedNormal):
    rv_type = SpreadRV
    rv_op = SpreadRV.rv_op


@_logprob.register(SpreadRV)
def _spread_logp(op: Any, values: Any, *inputs: Tensor, **_: Any) -> Tensor:
    return pm.logp(pm.HalfNormal.dist(inputs[2]), values[0])


@_support_point.register(SpreadRV)
def _scale(op: Any, rv: Any, *inputs: Tensor) -> Tensor:
    return inputs[2]


@_logprob.register(GuidedNormalRV)
def _normal_logp(op: Any, values: Any, *inputs: Tensor, **_: Any) -> Tensor:
    return Normal(*inputs[2:4]).log_density(values[0], pt)


@_logprob.register(ParticipantsRV)
def _participants_logp(op: Any, values: Any, *inputs: Tensor, **_: Any) -> Tensor:
    return Normal(*inputs[5:]).log_density(values[0], pt).sum()


@_support_point.register(GuidedNormalRV)
def _centre(op: Any, rv: Any, *inputs: Tensor) -> Tensor:
    return inputs[4]


@_support_point.register(ParticipantsRV)
def _participants_centre(op: Any, rv: Any, *inputs: Tensor) -> Tensor:
    return Conditioned().backward(pt.zeros_like(inputs[5]), *inputs)


class Standardised(Transform):
    """value = centre + scale * score."""

    name = "standard"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return (value - inputs[4]) / inputs[5]

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return inputs[4] + inputs[5] * value

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(inputs[5])


class Conditioned(Transform):
    """The same for a participant's values together, with a matrix for a scale."""

    name = "standard"
    ndim_supp = 2

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return scores_of(value, *self._given(inputs))

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return Placed()(value, *self._given(inputs))[0]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return Placed()(value, *self._given(inputs))[1].sum()

    def _given(self, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        prior = Normal(*inputs[5:])
        sd = pt.broadcast_to(prior.sd, prior.mean.shape)
        return [prior.mean, sd, coupling_of(prior, pt), *inputs[2:5]]


class Kneed(Transform):
    """For a spread; see `spread_scale`."""

    name = "kneed"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return spread_scale.unbounded(value, inputs[3], pt)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return spread_scale.bounded(value, inputs[3], pt)[0]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return spread_scale.bounded(value, inputs[3], pt)[1]


@_default_transform.register(GuidedNormalRV)
def _transform(op: Any, rv: Any) -> Transform:
    return {GuidedNormalRV: Standardised, ParticipantsRV: Conditioned, SpreadRV: Kneed}[type(op)]()


def add_hierarchy(data: Mapping[str, Tensor]) -> Tensor:
    """Add the variables to the current model, and give each participant's coefficients."""
    blank = data["blank_coefficients"]
    if "prior_mean" not in data:
        return blank  # every parameter is fixed
    loaded = data["loading"] * _effects(data).ravel()[data["loading_source"]]
    means = blank.ravel()[data["loading_target"]].inc(loaded).reshape(blank.shape)
    if "participant_places" not in data:
        return means
    drawn = means[:, data["participant_places"]]
    prior = PARTICIPANTS.around(drawn, _spreads(PARTICIPANTS, data), data, pt)
    given = [*Arranged.among(data), *(each for each in prior if each is not None)]
    return drawn.set(Participants(PARTICIPANTS.value, *given, dims=PARTICIPANTS.value_dims))


def _spreads(level: Level, data: Mapping[str, Tensor]) -> Draws:
    spreads: dict[str, Tensor] = {}
    for name, law in level.laws(data, spreads, pt):
        family, given = getattr(pm, law.family), law.parameters
        if name == level.sd:
            family, given = Spread, (*given, data[f"{level.name}_knee"])
        spreads[name] = family(name, *given, dims=level.spread_dims[name])
    return spreads


def _effects(data: Mapping[str, Tensor]) -> Tensor:
    """The population's, or a row of them for each experiment."""
    variance = data["population_variance"]
    if "experiment_places" not in data:
        return _population(variance, data)
    places, spreads = data["experiment_places"], _spreads(EXPERIMENTS, data)
    # A few experiments pin the population down only as far as they agree.
    count = data["experiment_precision"].shape[0]
    effects = _population(variance[places].inc(spreads[EXPERIMENTS.sd] ** 2 / count), data)
    prior = EXPERIMENTS.around(effects[places], spreads, data, pt)
    guide = prior.given(Evidence(data["experiment_precision"], data["experiment_shift"]), pt)
    given = prior.mean, prior.sd, guide.mean, guide.sd
    values = GuidedNormal(EXPERIMENTS.value, *given, dims=EXPERIMENTS.value_dims)
    return pt.alloc(effects, count, effects.shape[0])[:, places].set(values)


def _population(variance: Tensor, data: Mapping[str, Tensor]) -> Tensor:
    mean, sd = data["prior_mean"], data["prior_sd"]
    guide = data["population_centre"], 1 / pt.sqrt(1 / variance + 1 / sd**2)
    return GuidedNormal("population", mean, sd, *guide, dims=DIMS["population"])
