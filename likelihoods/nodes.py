"""Where along the start's range to put quadrature nodes, and how many.

At a given time each image's term is a Gaussian in the start. Its slope and width over the range
say how many nodes it needs, and its height how many digits. Nothing here is differentiated.
"""

from math import pi
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.tensor import TensorVariable as Tensor

from likelihoods.diffusion import Diffusion, other_clock
from likelihoods.passages import CROSSOVER, drift_exponent

# An image lies at offset + sign * start, and is added with that sign. The start itself is listed
# twice, for two parts of the range: just after time 0 the first part holds a sharp step.
OFFSETS = np.array([0.0, 0.0, 2.0, 2.0, 4.0])
SIGNS = np.array([1.0, 1.0, -1.0, 1.0, -1.0])
_PRECISION = 13.0  # minus the log of the relative error aimed at
_NEGLIGIBLE = 17.0  # a fall in the exponent, past which the range is cut


class Panels(NamedTuple):
    """Parts of the start's range, as shares of it, with one for each image on the last axis."""

    order: Tensor
    begin: Tensor
    length: Tensor


def log_scale(process: Diffusion, first: Tensor, last: Tensor) -> Tensor:
    """About the largest exponent of the density, over the starts and these times."""
    early_last = pt.minimum(last, CROSSOVER)
    times = [first]
    if last is not first:
        times += [early_last, pt.clip(_likeliest_time(process), first, early_last)]
    early = pt.stack([_Gaussian.at(process, time).peak(process) for time in times]).max(0)
    late_first = pt.maximum(first, CROSSOVER)
    late = _late_exponents(process, late_first).max(0)
    early = pt.switch(first < CROSSOVER, early, -np.inf)
    return disconnected_grad(pt.maximum(early, pt.switch(last < CROSSOVER, -np.inf, late)))


def early_panels(process: Diffusion, first: Tensor, last: Tensor, scale: Tensor) -> Panels:
    """For a density at `first`, if `last` is the same variable, or else for a mass."""
    times = [first] if last is first else [first, last]
    gaussians = [_Gaussian.at(process, time) for time in times]
    top, step = gaussians[-1].extent(process), gaussians[0].extent(process)
    sharp = (step < 0.35 * top) & (gaussians[0].peak(process) > scale - _NEGLIGIBLE)
    split = pt.switch(sharp, step, 0.0)
    begin = split[..., None] * np.array([0.0, 1.0, 0.0, 0.0, 0.0])
    length = pt.stack([split, top - split, top, top, top], axis=-1)

    precision = _precision(process)[..., None]
    process = Diffusion(*(each[..., None] for each in process))
    half = 0.5 * length * process.width
    low = process.start_at(begin)
    order = 0.0
    for time, gaussian in zip(times, gaussians, strict=True):
        centre, variance = (each[..., None] for each in gaussian)
        per_time, per_variance = 1 / time[..., None], 1 / variance
        middle = centre - SIGNS * OFFSETS * variance * per_time
        best = pt.clip(middle, low, low + 2 * half)
        height = -0.5 * (best - centre) ** 2 * per_variance - _image_drop(best) * per_time
        slope = pt.abs(low + half - middle) * per_variance * half
        needed = _order(precision + height - scale[..., None], slope, half * pt.sqrt(per_variance))
        order = pt.maximum(order, needed)
    if last is not first:
        # An image that the drift reaches by then adds a term nearly exponential in the start.
        nearest = pt.switch(SIGNS > 0, low, low + 2 * half)
        drop = _image_drop(nearest) / last[..., None]
        speed = 2 * pt.abs(process.drift) + 3 * pt.sqrt(process.variance) + 2 * process.collapse
        slope = half * (speed + OFFSETS * process.collapse)
        reached = 0.5 * speed * last[..., None] > OFFSETS + SIGNS * nearest
        order = pt.maximum(order, reached * _order(precision - drop, slope, 0.0))
    order = pt.switch((first[..., None] < CROSSOVER) & (length > 0), order, 0.0)
    return Panels(order, disconnected_grad(begin), disconnected_grad(length))


def late_order(process: Diffusion, first: Tensor, scale: Tensor) -> Tensor:
    low, middle, high = (_late_exponents(process, first)[index] for index in range(3))
    height = pt.maximum(middle, pt.maximum(low, high))
    slope = 0.5 * pt.sqrt((high - low) ** 2 + (pi * process.width) ** 2)
    bend = pt.sqrt(pt.abs(low + high - 2 * middle))
    return _order(_precision(process) + height - scale, slope, bend)


def time_order(process: Diffusion, low: Tensor, high: Tensor) -> Tensor:
    """Nodes for a distribution function, between two roots of the time."""
    half, middle = 0.5 * (high - low), 0.5 * (high + low)
    speed = pt.abs(process.drift) + 0.5 * process.collapse
    slope = (pi**2 + speed**2 / (1 + process.variance * low**2)) * middle * half
    bend = half * pt.sqrt(4 * speed**2 + process.variance)
    order = _order(_PRECISION, slope, bend) + 40 * half * pt.sqrt(process.collapse)
    return order + 0.5 + 24 * (half / middle) ** 2 + 4 * half / middle


class _Gaussian(NamedTuple):
    """The start's own term, as a function of the start."""

    centre: Tensor
    variance: Tensor

    @classmethod
    def at(cls, process: Diffusion, time: Tensor) -> _Gaussian:
        remaining = 1 / (1 + process.collapse * time)
        centre = -process.drift_from(0.0) * time * remaining
        return cls(centre, time * (1 + process.variance * time) * remaining**2)

    def peak(self, process: Diffusion) -> Tensor:
        best = pt.clip(self.centre, process.start_at(0.0), process.start_at(1.0))
        return -0.5 * (best - self.centre) ** 2 / self.variance

    def extent(self, process: Diffusion) -> Tensor:
        """The share of the range, from its low end, outside which the term is negligible."""
        gap = process.start_at(0.0) - self.centre
        beyond, room = pt.maximum(gap, 0.0), 2 * _NEGLIGIBLE * self.variance
        reach = beyond - gap + room / (pt.sqrt(beyond**2 + room) + beyond)
        return pt.switch(reach < process.width, reach / process.width, 1.0)


def _likeliest_time(process: Diffusion) -> Tensor:
    """When the exponent of the nearest start's own term is largest."""
    start, drift = process.start_at(0.0), process.drift_from(0.0)
    speed = pt.maximum(-drift, drift - 2 * (process.variance - process.collapse) * start)
    return other_clock(start / pt.maximum(speed, 1e-10), process.collapse)[0]


def _late_exponents(process: Diffusion, time: Tensor) -> Tensor:
    starts = [process.start_at(position) for position in (0.0, 0.5, 1.0)]
    exponents = [drift_exponent(time, x, process.drift_from(x), process.variance) for x in starts]
    return pt.stack([each - 0.5 * pi**2 * time for each in exponents])


def _image_drop(start: Tensor) -> Tensor:
    """Over the time, this is how far each image's exponent lies below the start's own."""
    return OFFSETS * (0.5 * OFFSETS + SIGNS * start)


def _precision(process: Diffusion) -> Tensor:
    # Next to a boundary the terms nearly cancel, so each needs more digits.
    return _PRECISION - pt.log(process.bias * (1 - process.bias))


def _order(precision: Any, slope: Tensor, bend: Any) -> Tensor:
    """Nodes that integrate exp(slope x - (bend x)^2 / 2) over (-1, 1) to within exp(-precision)."""
    difficulty = slope + bend * (bend + 0.8)
    order = 1.3 + pt.sqrt(0.42 * pt.maximum(precision, 0.0) * difficulty)
    order = 4 * pt.ceil(0.25 * order)  # vector instructions take four nodes for the price of one
    # A term is left out only with room to spare, since exponents alone understate its share.
    return pt.switch(pt.lt(precision, -2), 0.0, order)
