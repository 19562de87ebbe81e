"""The Wiener log density, mixed with stray responses, and its analytic partial derivatives."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from likelihoods import series
from likelihoods.ops import WithPartials, equals


class WienerLogp(WithPartials):
    """log(genuine * density + stray), and its partials, in one pass.

    The properties select cheaper graphs for a bias of 0.5 and for a drift that does not vary.
    """

    __props__ = ("unbiased", "steady")
    flags = 1
    unbiased: bool
    steady: bool

    def build_inner_graph(self, *inputs: Tensor) -> list[Tensor]:
        upper, time, drift, threshold, bias, variability, genuine, stray = inputs
        # Below 1e-150 the density is zero to any precision, and its parts would overflow.
        impossible = time <= 1e-150
        time = pt.switch(impossible, 1.0, time)
        per_time, per_threshold = 1 / time, 1 / threshold
        scaled, rate = time * per_threshold**2, threshold**2 * per_time

        # The upper boundary is the lower boundary of the mirrored process.
        mirror = pt.switch(upper, -1.0, 1.0)
        drift = mirror * drift
        if self.unbiased:
            start, base = 0.5, series.from_midpoint(scaled, rate)
        else:
            start = pt.switch(upper, 1 - bias, bias)
            base = series.from_anywhere(scaled, rate, start, pt.minimum(bias, 1 - bias))

        distance = start * threshold
        travel = distance + drift * time
        exponent, factor = -0.5 * drift * (distance + travel), base.factor * per_threshold**2
        pull, d_time, d_variability = -drift, base.d_log_time * per_time, pt.zeros_like(time)
        if not self.steady:
            variance = variability**2
            shrink = 1 / (1 + variance * time)
            exponent = (exponent + 0.5 * variance * distance**2) * shrink
            factor *= pt.sqrt(shrink)
            travel, pull = travel * shrink, (variance * distance - drift) * shrink
            d_time -= 0.5 * variance * shrink
            d_variability = variability * (travel**2 - time * shrink)
        exponent += base.exponent

        # Without stray responses nothing stops underflow, so the exponent stays outside the log.
        outside = pt.switch(stray > 0, 0.0, exponent)
        density = pt.switch(impossible, 0.0, factor * pt.exp(exponent - outside))
        total = genuine * density + stray
        per_total = pt.switch(total > 0, 1 / total, 0.0)
        share = genuine * density * per_total
        return [
            outside + pt.log(total),
            share * (d_time - 0.5 * pull**2),
            share * -mirror * travel,
            share * (start * pull - 2 * (1 + base.d_log_time) * per_threshold),
            share * mirror * (base.d_start + threshold * pull),
            share * d_variability,
            density * per_total,
            pt.switch(stray > 0, per_total, 0.0),
        ]


def mixture_logp(
    time: Any,
    upper: Any,
    drift: Any,
    threshold: Any,
    bias: Any,
    variability: Any,
    genuine: Any,
    stray: Any,
) -> Tensor:
    """log(genuine * density + stray) at a decision time, with no check on the parameters."""
    return WienerLogp.apply(
        *(upper, time, drift, threshold, bias, variability, genuine, stray),
        unbiased=equals(bias, 0.5),
        steady=equals(variability, 0),
    )


def wiener_logp(
    rt: Any,
    choice: Any,
    drift: Any,
    threshold: Any,
    bias: Any,
    ndt: Any,
    *,
    drift_variability: Any = 0.0,
    contaminant: Any = 0.0,
    window: Any = None,
) -> Tensor:
    """The joint log density of a response time and a choice. Arguments broadcast.

    >>> wiener_logp(0.9, 1, drift=1.0, threshold=1.5, bias=0.5, ndt=0.3).eval()

    The result is `-inf` where `rt <= ndt` (unless stray responses allow it), where `choice` is
    not 0 or 1, and where a parameter is out of range.

    Args:
        rt: Response time in seconds.
        choice: 1 for the upper boundary, 0 for the lower.
        drift: Mean drift rate towards the upper boundary.
        threshold: Distance between the boundaries.
        bias: Starting point as a share of `threshold`, strictly between 0 and 1.
        ndt: Non-decision time in seconds.
        drift_variability: Standard deviation of the drift across trials.
        contaminant: Share of responses that are uniform over both choices and (0, `window`).
        window: In seconds; required with `contaminant`.
    """
    window = stray_window(contaminant, window)
    rt, choice, ndt, contaminant = (as_double(x) for x in (rt, choice, ndt, contaminant))
    stray = pt.switch((rt > 0) & (rt <= window), contaminant / (2 * as_double(window)), 0.0)
    logp = mixture_logp(
        rt - ndt,
        pt.eq(choice, 1),
        drift,
        threshold,
        bias,
        drift_variability,
        1 - contaminant,
        stray,
    )
    invalid = out_of_range(threshold, bias, ndt, drift_variability)
    invalid |= (contaminant < 0) | (contaminant > 1) | (pt.neq(choice, 0) & pt.neq(choice, 1))
    return pt.switch(invalid | pt.isinf(rt), -np.inf, logp)


def stray_window(contaminant: Any, window: Any) -> Any:
    if window is None and not equals(contaminant, 0):
        raise ValueError("`contaminant` needs `window`: the longest stray response, in seconds.")
    return 1.0 if window is None else window


def out_of_range(threshold: Any, bias: Any, ndt: Any, variability: Any) -> Tensor:
    outside = pt.le(bias, 0) | pt.ge(bias, 1)
    return outside | pt.le(threshold, 0) | pt.lt(ndt, 0) | pt.lt(variability, 0)


def as_double(value: Any) -> Tensor:
    return pt.as_tensor(value).astype("float64")
