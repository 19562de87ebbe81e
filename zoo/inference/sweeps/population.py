"""The model's own compiled density, as a function of everything above the participants."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from zoo.engine.ops import call_at
from zoo.hierarchy.conditioning import Arranged, in_order, solved_back
from zoo.inference.callbacks import table_of
from zoo.inference.sweeps.compiled import compiled, inner
from zoo.inference.sweeps.hamiltonian import Point
from zoo.inference.sweeps.participants import Frame


class Whole(NamedTuple):
    """The density of a flat point, whose last part is the participants' scores."""

    table: np.ndarray  # as `callbacks` has it
    order: np.ndarray  # of the coefficients, as in `Frame`
    evidence: Arranged


class Results(NamedTuple):
    """What the density gives, as views of one flat array."""

    values: np.ndarray  # the point, untransformed
    gradient: np.ndarray
    log_density: Any
    totals: np.ndarray  # the rest are by participant
    slopes: np.ndarray
    coefficients: np.ndarray
    factor: np.ndarray


def whole_of(address: int, inputs: Mapping[str, np.ndarray]) -> Whole:
    """The caller must keep `inputs` alive."""
    evidence, (people, width) = Arranged.among(inputs), inputs["blank_coefficients"].shape
    details = people * (1 + 2 * width) + evidence.precision.size
    table = table_of(address, list(inputs.values()), details)
    return Whole(table, inputs["participant_places"][evidence.order], evidence)


@compiled
def evaluated(whole: Whole, point: np.ndarray) -> np.ndarray:
    flat = np.empty(2 * len(point) + 1 + whole.table[1])
    call_at(whole.table[0], len(point), (point, flat, whole.table))
    return flat


@compiled
def results_in(whole: Whole, flat: np.ndarray) -> Results:
    (places, people), size = whole.order.shape, (len(flat) - whole.table[1]) // 2
    details = flat[2 * size + 1 :]
    last = len(details) - places * places * people
    pair = details[people:last].reshape((2, people, (last - people) // (2 * people)))
    factor = details[last:].reshape((places, places, people))
    values, gradient = flat[:size], flat[size : 2 * size]
    return Results(values, gradient, flat[2 * size], details[:people], pair[0], pair[1], factor)


def results_along(rows: np.ndarray, size: int, people: int, width: int) -> Results:
    """As `results_in`, for a history, whose leading axes they keep. What it lacks is empty."""
    cuts = np.cumsum([size, size, 1, people, people * width, people * width])
    values, gradient, log_density, totals, *rest = np.split(rows, cuts, -1)
    rest = [each.reshape(*each.shape[:-1], people, each.shape[-1] // people) for each in rest]
    return Results(values, gradient, log_density[..., 0], totals, *rest)


def row_length(size: int, people: int, width: int) -> int:
    """Of flat results up to the factor; with no people, up to the log density."""
    return 2 * size + 1 + people * (1 + 2 * width)


@compiled
def scores_in(whole: Whole, point: np.ndarray) -> np.ndarray:
    places, people = whole.order.shape
    own = point[len(point) - places * people :].reshape((people, places))
    return in_order(own, whole.evidence.order)


@compiled
def set_scores(whole: Whole, point: np.ndarray, scores: np.ndarray) -> None:
    places, first = len(scores), len(point) - scores.size
    for place in range(places):
        for person in range(scores.shape[1]):
            term = whole.evidence.order[place, person]
            point[first + person * places + term] = scores[place, person]


@compiled
def frame_at(whole: Whole, results: Results, scores: np.ndarray) -> Frame:
    """`scores` are those of the point that gave these results."""
    centre, apart = in_order(results.coefficients, whole.order), solved_back(results.factor, scores)
    coefficients = np.empty(results.coefficients.shape[::-1])
    for person in range(centre.shape[1]):
        for place in range(len(centre)):
            centre[place, person] -= apart[place, person]
        for column in range(len(coefficients)):
            coefficients[column, person] = results.coefficients[person, column]
    return Frame(coefficients, whole.order, centre, results.factor, *whole.evidence[1:])


class Carrying(NamedTuple):
    """A `Density` with one member, around `point`. Its `extra` holds `Results`.

    The participants' scores stay as they are, so their values follow the population.
    """

    whole: Whole
    point: np.ndarray
    root: np.ndarray  # of the population's covariance given the scores, roughly

    def __call__(self, position: np.ndarray) -> Point:
        flat = evaluated(self.whole, moved(self.point, self.root, position))
        return _carried(self.root, position, flat, len(self.point))


@inner
def moved(point: np.ndarray, root: np.ndarray, position: np.ndarray) -> np.ndarray:
    point = point.copy()
    for row in range(len(root)):
        for column in range(len(root)):
            point[row] += root[row, column] * position[column, 0]
    return point


@inner
def _carried(root: np.ndarray, position: np.ndarray, flat: np.ndarray, size: int) -> Point:
    slope = np.zeros(position.shape)
    for row in range(len(root)):
        for column in range(len(root)):
            slope[column, 0] += root[row, column] * flat[size + row]
    return Point(position, flat[2 * size : 2 * size + 1], slope, flat.reshape((len(flat), 1)))


def recalling(known: np.ndarray) -> dict[str, np.ndarray]:
    """The density's inputs for a likelihood that only repeats `known`, a `Conditional`'s `extra`.

    With them, the population's gradient costs no pass over the trials.
    """
    return {
        "owner": np.empty((known.shape[1], 0), "int64"),
        "offsets": np.array([len(known) - 1, 0], "int64"),
        "rows": known[None],
        "kernel": np.array([_recall_kernel().address, 0], "int64"),
    }


@cache
def _recall_kernel() -> Any:
    doubles, integers = types.CPointer(types.float64), types.CPointer(types.int64)
    arguments = types.int64, doubles, integers, integers, *[doubles] * 5
    return numba.cfunc(types.void(*arguments), cache=True)(_recall)


def _recall(
    people: int,
    coefficients: Any,
    owner: Any,
    offsets: Any,
    constants: Any,
    known: Any,
    history: Any,
    totals: Any,
    slopes: Any,
) -> None:
    """It stands in for the engine's gradient kernel."""
    width = offsets[0]
    for person in range(people):
        totals[person] = known[person]
        for column in range(width):
            slopes[person * width + column] = known[(1 + column) * people + person]
