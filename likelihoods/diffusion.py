"""A diffusion process in the form that the series need: fixed boundaries at 0 and 1.

Boundaries that close in at the rate k are fixed ones on the clock t / (1 - k t). There the drift
gains k times the start's distance from the midline, and its variance gains k.
"""

from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from likelihoods.ops import as_double, equals


class Diffusion(NamedTuple):
    """Distances are in thresholds, and times in squared thresholds. Constants stay constants."""

    drift: Tensor
    bias: Tensor
    width: Tensor  # of the start's range
    variance: Tensor  # of the drift, on the other clock
    collapse: Tensor

    @classmethod
    def scaled(
        cls, drift: Any, threshold: Any, bias: Any, variability: Any, width: Any, collapse: Any
    ) -> Diffusion:
        drift, threshold, collapse = map(as_double, (drift, threshold, collapse))
        if not equals(collapse, 0):
            collapse = collapse * threshold**2
        variance = collapse
        if not equals(variability, 0):
            variance = collapse + (threshold * variability) ** 2
        return cls(drift * threshold, as_double(bias), as_double(width), variance, collapse)

    def facing(self, upper: Any) -> Diffusion:
        """Mirrored where `upper` holds, so that the boundary in question is the one at 0."""
        drift = pt.switch(upper, -self.drift, self.drift)
        if equals(self.bias, 0.5):
            return self._replace(drift=drift)
        return self._replace(drift=drift, bias=pt.switch(upper, 1 - self.bias, self.bias))

    def start_at(self, position: Any) -> Tensor:
        """The start at a position from 0 to 1 along its range."""
        return self.bias if equals(self.width, 0) else self.bias + (position - 0.5) * self.width

    def drift_from(self, start: Any) -> Tensor:
        """The mean drift on the other clock."""
        if equals(self.collapse, 0):
            return self.drift
        return self.drift + self.collapse * (start - 0.5)


def other_clock(time: Tensor, collapse: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The time on the other clock, its ratio to `time`, and whether the boundaries have met.

    Once they have, the first two are huge but finite.
    """
    if equals(collapse, 0):
        return time, as_double(1.0), pt.as_tensor(np.False_)
    remaining = 1 - collapse * time
    closed = remaining < 1e-14
    stretch = 1 / pt.switch(closed, 1e-14, remaining)
    return time * stretch, stretch, closed
