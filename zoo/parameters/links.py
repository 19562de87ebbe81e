"""Links between natural units and the scale on which the hierarchy is normal."""

from collections.abc import Callable
from math import inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from scipy import special


class Link(NamedTuple):
    to_link: Callable[[Any], Any]
    to_natural: Callable[[Any], Any]
    to_natural_graph: Callable[[Any], Any]
    natural_range: tuple[float, float]
    search_range: tuple[float, float]  # on the link scale, for maximum likelihood

    def onto(self, low: float, high: float) -> Link:
        """The same link, moved and stretched to cover another range."""
        if (low, high) == self.natural_range:
            return self
        width = 1.0 if high == inf else high - low
        return Link(
            lambda value: self.to_link((value - low) / width),
            lambda linked: low + width * self.to_natural(linked),
            lambda linked: low + width * self.to_natural_graph(linked),
            (low, high),
            self.search_range,
        )


LINKS = {
    "identity": Link(np.asarray, np.asarray, lambda x: x, (-inf, inf), (-50, 50)),
    "log": Link(np.log, np.exp, pt.exp, (0, inf), (log(1e-3), log(1e3))),
    "probit": Link(
        special.ndtri, special.ndtr, lambda x: 0.5 * pt.erfc(-sqrt(0.5) * x), (0, 1), (-4, 4)
    ),
}
