"""One parameter's priors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from math import isfinite
from typing import Any

import numpy as np

# For parameters that conditions move little, such as a threshold or a non-decision time.
SMALL_EFFECTS: dict[str, Any] = {"effect_sd": 0.3, "effect_spread": 0.2}


@dataclass(frozen=True)
class Prior:
    """The priors of one parameter, all on its link scale.

    >>> zoo.fit("rlddm", data, priors={"ndt": zoo.Prior(mean=-1, sd=0.3)})

    Attributes:
        mean: The population intercept is Normal(mean, sd), at the covariates' means.
        sd: See `mean`.
        spread: The SD of participants' intercepts is HalfNormal(spread); 0 makes them equal.
        effect_sd: Every other term is Normal(0, effect_sd), for each SD of a covariate.
        effect_spread: The SD of participants' slopes is HalfNormal(effect_spread), likewise.
        experiment_share: The SD of experiments is HalfNormal(this share of either spread).
        terms: (mean, sd) for single terms, in their own units, such as `{"theta": (0, 0.1)}`.
    """

    mean: float
    sd: float
    spread: float = 0.5
    effect_sd: float = 0.5
    effect_spread: float = 0.3
    experiment_share: float = 0.75
    terms: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if any(np.shape(each) != (2,) for each in self.terms.values()):
            raise ValueError(f"Each of a prior's `terms` is a (mean, sd) pair: {self.terms}.")
        widths = [self.sd, self.effect_sd, self.effect_spread, self.experiment_share]
        widths += [sd for _, sd in self.terms.values()]
        means = [self.mean, *(mean for mean, _ in self.terms.values())]
        if (
            not all(map(isfinite, [*means, *widths, self.spread]))
            or min(widths) <= 0
            or self.spread < 0
        ):
            raise ValueError(f"A prior needs finite means and positive widths: {self}.")

    def updated(self, change: Any) -> Prior:
        """With a user's change: a `Prior`, a (mean, sd) pair, or a dict of some fields."""
        names = [each.name for each in fields(self)]
        if isinstance(change, Prior):
            return change
        if isinstance(change, tuple | list) and len(change) == 2:
            return replace(self, mean=change[0], sd=change[1])
        if isinstance(change, Mapping) and set(change) <= set(names):
            return replace(self, **change)
        raise ValueError(
            f"Cannot read {change!r} as a prior. Give (mean, sd) on the link scale, a zoo.Prior, "
            "an interval such as '95% between 0.05 and 0.5', or a dict with some of "
            f"{', '.join(names)}."
        )
