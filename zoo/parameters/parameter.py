"""What a rule or a response declares about each of its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, isfinite
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from zoo.parameters.links import LINKS, Link
from zoo.parameters.prior import Prior

_SDS_SEARCHED = 3


@dataclass(frozen=True)
class Parameter:
    """One parameter of a rule or a response.

    >>> zoo.Parameter("curvature", "probit", zoo.Prior(0, 0.8), valid=(0, 2))

    Attributes:
        link: `"probit"` for a value between two limits, `"log"` for one above a limit, or
            `"identity"` for any number.
        default: A value at which it rests until `free=`, a formula or a prior names it.
        needs: A column without whose values the data say nothing about it; it is then fixed at 0.
        valid: Its range, onto which the link is stretched. By default 0 to 1 for `"probit"`, and
            0 to infinity for `"log"`.
        ends: Whether it may be fixed at an end of its range.
        start: From one participant's trials to the lowest and highest value, in natural units,
            at which to start searching. By default the starts come from the prior.
        prior_for: From the table to the default prior, where that must follow the table's units.
        optional: Whether it extends the model, so that results leave it out while it rests at its
            `default`. A response's gives way to a rule's parameter of the same name.
        width_of: Another parameter, about which this is the full width of a range. Its probit
            link and its prior are then on the share that it takes of the room which that one
            leaves. It is fixed, simulated and reported as the width itself.
        default_for: From the table to its `default`, where that must follow the table's units.
        equation: LaTeX for what it does, where the card's equations leave it out. A report adds
            this unless it rests at its `default`.
    """

    name: str
    link: str
    prior: Prior
    meaning: str = ""
    unit: str = ""
    default: float | None = None
    needs: str | None = None
    valid: tuple[float, float] | None = None
    ends: bool = True
    start: Callable[[pd.DataFrame], Any] | None = None
    prior_for: Callable[[pd.DataFrame], Prior] | None = None
    optional: bool = False
    width_of: str | None = None
    default_for: Callable[[pd.DataFrame], float] | None = None
    equation: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise ValueError(f"{self.name!r} cannot name a parameter: use letters and underscores.")
        if not isinstance(self.prior, Prior):
            raise ValueError(f"The prior of {self.name} must be a zoo.Prior(mean, sd).")
        if not isinstance(self.link, str) or self.link not in LINKS:
            raise ValueError(f"The link of {self.name} must be one of {', '.join(LINKS)}.")
        if self.valid is not None and not self._link_covers(self.valid):
            raise ValueError(
                f"`valid` for {self.name} is (lowest, highest): both finite for the probit link, "
                "the lowest alone for log, and neither for identity. Change it, or the link."
            )
        if self.start is not None and not callable(self.start):
            raise ValueError(
                f"`start` for {self.name} is a function of one participant's trials, such as "
                "lambda trials: (0.1, 0.5)."
            )
        if self.optional and self.default is None:
            raise ValueError(f"{self.name} is optional, so it needs a `default`.")
        if self.width_of is not None and (self.link != "probit" or self.valid is not None):
            raise ValueError(f"{self.name} is a width, so it takes the probit link and no `valid`.")
        if self.default is not None:
            self.checked(self.default)

    @property
    def transform(self) -> Link:
        """Its link, over its own range."""
        link = LINKS[self.link]
        return link if self.valid is None else link.onto(*self.valid)

    @property
    def search_range(self) -> tuple[float, float]:
        """Where an optimiser looks, on the link scale. It moves with a prior that has units."""
        low, high = self.transform.search_range
        if self.link == "probit":
            return low, high
        mean, reach = self.prior.mean, _SDS_SEARCHED * self.prior.sd
        if self.link == "log":
            reach = min(reach, high)  # so that a vague prior cannot overflow
        centre = mean if self.prior_for else 0.0
        return min(centre + low, mean - reach), max(centre + high, mean + reach)

    def resting_on(self, table: pd.DataFrame) -> float:
        """Its value on this table while it is not estimated."""
        return self.default_for(table) if self.default_for else self.default or 0.0

    def checked(self, value: Any) -> float:
        """A value that a user chose, if it lies in the range."""
        low, high = self.transform.natural_range if self.width_of is None else (0, inf)
        if not (isinstance(value, Real) and isfinite(value) and low <= float(value) <= high):
            raise ValueError(
                f"{self.name} is one number in natural units, from {low} to {high}; not {value}."
            )
        if not self.ends and value in (low, high):
            raise ValueError(f"{self.name} must lie strictly between {low} and {high}.")
        return float(value)

    def _link_covers(self, valid: Any) -> bool:
        if np.shape(valid) != (2,) or not valid[0] < valid[1]:
            return False
        return np.array_equal(np.isfinite(valid), np.isfinite(LINKS[self.link].natural_range))
