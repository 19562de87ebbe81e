"""Diffusion between two boundaries. The second place on offer is the upper one."""

from dataclasses import replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from likelihoods.density import log_ended, mixture_logp
from likelihoods.ops import as_double, equals
from likelihoods.sampler import wiener_sample
from likelihoods.survival import log_survival
from zoo.errors import DataError, refuse_rows
from zoo.parameters.parameter import Parameter
from zoo.parameters.prior import SMALL_EFFECTS, Prior
from zoo.responses.process import Process
from zoo.responses.timed import NDT, Timed
from zoo.spec.named import Parameters, Quantities
from zoo.spec.response import Misfit, Offer
from zoo.table.decisions import Decisions
from zoo.table.factors import as_text

_THRESHOLD = Parameter(
    "threshold",
    "log",
    Prior(0.5, 0.5, **SMALL_EFFECTS),
    "Distance between the boundaries",
    ends=False,
)
_DRIFT_SCALE = Parameter(
    "drift_scale", "log", Prior(1, 0.8), "Drift for a unit difference in value", "1/s"
)
_BIAS = Parameter(
    "bias",
    "probit",
    Prior(0, 0.3, spread=0.2, **SMALL_EFFECTS),
    "Start, as a share of the threshold",
    default=0.5,
    ends=False,
)
_DRIFT_VARIABILITY = Parameter(
    "drift_variability",
    "log",
    Prior(-0.3, 0.7),
    "SD of the drift across trials",
    "1/s",
    default=0.0,
    equation=r"\text{drift}_t \leftarrow \operatorname{Normal}"
    r"(\text{drift}_t, \text{drift variability})",
)
_OFF: dict[str, Any] = {"default": 0.0, "optional": True}
_EXTENSIONS = (
    Parameter(
        "bias_variability",
        "probit",
        Prior(-0.5, 0.6, spread=0.3),
        "Full width of a uniform start about `bias`, as a share of the threshold",
        width_of="bias",
        equation=r"\text{start}_t \sim \operatorname{Uniform}"
        r"(\text{bias} \pm \text{bias variability} / 2)",
        **_OFF,
    ),
    Parameter(
        "ndt_variability",
        "probit",
        Prior(-0.6, 0.5, spread=0.3, **SMALL_EFFECTS),
        "Full width of a uniform non-decision time about `ndt`",
        "s",
        width_of="ndt",
        equation=r"\text{ndt}_t \leftarrow \text{ndt}_t \cdot \operatorname{Uniform}"
        r"(1 \pm \text{ndt variability} / (2\,\text{ndt}))",
        **_OFF,
    ),
    Parameter(
        "collapse",
        "log",
        Prior(-1.5, 0.9, **SMALL_EFFECTS),
        "Share of the threshold lost each second of the decision",
        "1/s",
        # A response after the boundaries have met says nothing about them.
        start=lambda trials: np.array([0.2, 0.9]) / trials["rt"].max(),
        equation=r"\text{threshold}_t(\tau) = \text{threshold}_t \cdot (1 - \text{collapse}"
        r" \cdot \tau), \quad \tau = \text{seconds into the decision}",
        **_OFF,
    ),
)
_OPTIONAL_WITH_LEARNING = (
    replace(_BIAS, optional=True),
    replace(_DRIFT_VARIABILITY, optional=True),
    *_EXTENSIONS,
    Parameter(
        "drift_saturation",
        "log",
        Prior(-1, 0.8),
        "1 over the highest drift that any difference in value can give",
        "s",
        equation=r"\text{drift}_t \leftarrow \tanh(s \cdot \text{drift}_t) / s,"
        r" \quad s = \text{drift saturation}",
        **_OFF,
    ),
)
_RESTING = {each.name: each.default or 0.0 for each in (_BIAS, _DRIFT_VARIABILITY, *_EXTENSIONS)}
_REMEDIES = {
    Misfit.EXCESS_MISSES: ["collapse"],
    Misfit.SLOW_ERRORS: ["collapse", "drift_variability"],
    Misfit.FAST_ERRORS: ["bias_variability"],
    Misfit.SIDE: ["bias"],
}
_DRIFT = (
    r"\text{drift}_t = \text{drift scale} \cdot \Delta,"
    r" \quad \Delta = \text{value}_2 - \text{value}_1"
)
_WIENER = (
    r"(\text{rt}, \text{choice})_t \sim \operatorname{Wiener}"
    r"(\text{drift}_t, \text{threshold}_t, \text{bias}, \text{ndt}_t)"
)


class Diffusion(Process):
    """The values' difference sets the drift."""

    parameters: tuple[Parameter, ...] = (_DRIFT_SCALE, _THRESHOLD, NDT, *_OPTIONAL_WITH_LEARNING)
    equations: tuple[str, ...] = (_DRIFT, _WIENER)
    place_names = ("lower", "upper")
    remedies = _REMEDIES

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Tensor]:
        drift = p.drift_scale * (offer.values[1] - offer.values[0])
        if not equals(p.drift_saturation, 0):
            saturation = pt.maximum(p.drift_saturation, 1e-9)
            drift = pt.tanh(saturation * drift) / saturation
        return {"drift": drift, "threshold": p.threshold, **_not_resting(p)}

    def log_density(self, quantities: Quantities, time: Tensor, choice: Tensor) -> Tensor:
        return self.log_mixture(quantities, time, choice, as_double(1), as_double(0))

    def log_mixture(
        self, quantities: Quantities, time: Tensor, choice: Tensor, genuine: Tensor, stray: Tensor
    ) -> Tensor:
        return mixture_logp(time, choice > 0, genuine=genuine, stray=stray, **_wiener(quantities))

    def log_survival(self, quantities: Quantities, time: Tensor) -> Tensor:
        return log_survival(time, **_wiener(quantities))

    def log_ended(self, quantities: Quantities, time: Tensor, choice: Tensor) -> Tensor:
        return log_ended(time, choice > 0, **_wiener(quantities))

    def draw(
        self, quantities: Quantities, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        own = _wiener(quantities)
        own["drift_variability"] = own.pop("variability")
        # A start that reaches a boundary may pass it by rounding.
        room = 2 * np.minimum(own["bias"], 1 - own["bias"])
        own["bias_variability"] = np.minimum(own["bias_variability"], room)
        earliest = own["ndt_variability"] / 2
        time, choice = wiener_sample(**own, ndt=earliest, seed=rng)
        return time - earliest, choice

    def require_fitting(self, decisions: Decisions) -> None:
        menu = decisions.menu
        if menu.offered.shape[1] <= 2:
            return
        if menu.recombines:
            raise DataError("A diffusion model takes option_1 and option_2 only. Use softmax.")
        commonest = np.argsort(-np.bincount(menu.response[menu.response >= 0], minlength=2))[:2]
        others = (menu.response >= 0) & ~np.isin(menu.response, commonest)
        remedy = "A diffusion model has two boundaries: use 0 and 1, and empty for a missed trial."
        refuse_rows(decisions.table, others, "choice", "has more than two values", remedy)
        raise DataError(f"Column 'choice' has the categories {menu.names}. {remedy}")


class ModulatedDiffusion(Diffusion):
    """Conflict raises the threshold, and the context's value moves the non-decision time."""

    parameters = (
        _DRIFT_SCALE,
        _THRESHOLD,
        Parameter(
            "threshold_conflict",
            "probit",
            Prior(-1, 1),
            "How far an easy choice lowers the threshold",
        ),
        NDT,
        Parameter(
            "ndt_context",
            "identity",
            Prior(0, 0.5),
            "Effect of context value on log non-decision time",
        ),
        *_OPTIONAL_WITH_LEARNING,
    )
    equations = (
        _DRIFT,
        r"\text{threshold}_t = \text{threshold} \left(1 + \text{threshold conflict}"
        r" \left(\frac{1}{|\Delta| + 1} - 1\right)\right)",
        r"\text{ndt}_t = \text{ndt} \cdot \exp(\text{ndt context} \cdot (V - V_0))",
        _WIENER,
    )

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Tensor]:
        conflict = 1 / (pt.abs(offer.values[1] - offer.values[0]) + 1)
        learned = offer.state.context_value - offer.trial.initial_context
        stretch = pt.exp(p.ndt_context * learned)
        own = super().quantities(offer, p) | {
            "threshold": p.threshold * (1 + p.threshold_conflict * (conflict - 1)),
            "ndt": p.ndt * stretch,
        }
        if "ndt_variability" in own:  # Stretched alike, the range never reaches below 0.
            own["ndt_variability"] *= stretch
        return own


class FreeDiffusion(Diffusion):
    """The drift is a parameter, so that no values are needed."""

    parameters = (
        Parameter(
            "drift",
            "identity",
            Prior(0, 2, spread=1, effect_sd=1.5, effect_spread=0.5),
            "Drift towards the upper boundary or, with `correct=`, the correct one",
            "1/s",
        ),
        _THRESHOLD,
        NDT,
        _BIAS,
        _DRIFT_VARIABILITY,
        *_EXTENSIONS,
    )
    equations = (_WIENER,)

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Tensor]:
        own = {"drift": p.drift, "threshold": p.threshold, "ndt": p.ndt, **_not_resting(p)}
        if offer.correct is not None:
            own["drift"] *= offer.correct[1] - offer.correct[0]
        return own

    def statements(self, decisions: Decisions) -> list[str]:
        menu = decisions.menu
        if menu.correct is None:
            return []
        upper = "option_2" if menu.recombines else f"the choice {as_text(menu.names[1])}"
        return [f"The drift ran towards the correct option, and the upper boundary was {upper}."]

    def require_fitting(self, decisions: Decisions) -> None:
        super().require_fitting(decisions)
        menu = decisions.menu
        if menu.correct is not None:
            return
        stated = menu.declared or getattr(decisions.table["choice"].dtype, "ordered", False)
        if not (menu.recombines or stated or menu.names in ([0, 1], [-1, 1])):
            raise DataError(
                f"Column 'choice' holds {menu.names}, and which is the upper boundary sets the "
                "drift's sign. Recode it as 0 (lower) and 1 (upper), or pass `upper=` to zoo.read."
            )


def _not_resting(p: Parameters) -> dict[str, Tensor]:
    return {name: p[name] for name, default in _RESTING.items() if not equals(p[name], default)}


def _wiener(quantities: Quantities) -> dict[str, Any]:
    """The arguments of the likelihood's functions."""
    own = {name: vars(quantities).get(name, default) for name, default in _RESTING.items()}
    own["variability"] = own.pop("drift_variability")
    return {"drift": quantities.drift, "threshold": quantities.threshold, **own}


DIFFUSION = Timed(Diffusion())
MODULATED_DIFFUSION = Timed(ModulatedDiffusion())
FREE_DIFFUSION = Timed(FreeDiffusion())
