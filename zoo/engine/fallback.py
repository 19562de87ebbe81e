"""The kernels by `scan`, for graphs that hold an operation which the fast loop lacks.

Each step of these scans is one trial of one stream, so that any graph will do, even one whose
shapes vary. The kernels take the same arrays as the fast ones, and have an address as those do.
"""

import ctypes
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph import clone_replace
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.backward import Backward
from zoo.engine.compiling import compiled_once, compiling
from zoo.engine.machine import signature
from zoo.engine.recurrence import Recurrence

Given = dict[Tensor, Tensor]  # what stands for each placeholder


class Scanned(ABC):
    """A kernel that calls one compiled function for each stream."""

    arrays: int

    def __init__(self, recurrence: Recurrence, lacking: str) -> None:
        self.recurrence = recurrence
        self.lacking = lacking  # the operation that calls for `scan`
        self._callback = signature(self.arrays)(self._at_addresses)

    @abstractmethod
    def __call__(self, count: int, *arrays: np.ndarray) -> None: ...

    @abstractmethod
    def _graphs(self, given: Given, rows: Tensor) -> list[Tensor]: ...

    @abstractmethod
    def _result_shapes(self, people: int, steps: int) -> list[tuple[int, ...]]: ...

    @property
    def address(self) -> Any:
        self._function()  # now, and not in one of a sampler's threads
        return ctypes.cast(self._callback, ctypes.c_void_p).value

    @compiled_once
    def _function(self) -> Callable[..., Any]:
        recurrence, settings = self.recurrence, self.recurrence.hoisted.settings
        coefficients, constants, rows = pt.dvector(), pt.dvector(), pt.dmatrix()
        given = _split(coefficients, recurrence.coefficients)
        given |= _split(constants, list(recurrence.constants.values()))
        given |= dict(zip(settings, _with(list(settings.values()), given), strict=True))
        return _compile([coefficients, constants, rows], self._graphs(given, rows))

    def _streams(self, arrays: Sequence[np.ndarray]) -> Iterator[tuple[int, slice, int, Any]]:
        """Each lane's participant, steps and number, and the function's inputs."""
        coefficients, owner, offsets, constants, rows = arrays[:5]
        for (block, lane), person in np.ndenumerate(owner):
            steps = slice(offsets[block], offsets[block + 1])
            inputs = coefficients[person], constants[block, :, lane], rows[steps, :, lane]
            yield person, steps, lane, [each.copy() for each in inputs]

    def _forward(self, given: Given, rows: Tensor, outputs: list[Tensor]) -> list[Tensor]:
        """Each of the outputs, for every trial."""
        graphs = self.recurrence.hoisted

        def step(row: Tensor, *state: Tensor) -> list[Tensor]:
            return _with([*graphs.following, *outputs], self._at(given, row, state))

        initial = _with(graphs.initial, given)
        return _scan(step, [rows], [*initial, *[None] * len(outputs)])[len(initial) :]

    def _at(self, given: Given, row: Tensor, state: Sequence[Tensor]) -> Given:
        before = dict(zip(self.recurrence.state, state, strict=True))
        return given | _split(row, list(self.recurrence.row.values())) | before

    def _at_addresses(self, count: int, *addresses: int) -> None:
        recurrence, lanes = self.recurrence, self.recurrence.lanes
        owner = _view(addresses[1], (count, lanes), ctypes.c_int64)
        offsets = _view(addresses[2], (count + 1,), ctypes.c_int64)
        people, steps = owner.max() + 1, offsets[-1]
        coefficients = _view(addresses[0], (people, len(recurrence.coefficients)))
        constants = _view(addresses[3], (count, len(recurrence.constants), lanes))
        rows = _view(addresses[4], (steps, len(recurrence.row), lanes))
        results = list(map(_view, addresses[5:], self._result_shapes(people, steps), strict=True))
        try:
            self(count, coefficients, owner, offsets, constants, rows, *results)
        except BaseException:
            # The machine code that called us sees no exception, and would use half a result.
            for each in results:
                each.fill(np.nan)
            raise


class ScannedForward(Scanned):
    arrays = 6

    def __init__(self, recurrence: Recurrence, lacking: str, names: tuple[str, ...]) -> None:
        super().__init__(recurrence, lacking)
        self.names = names

    def __call__(self, count: int, *arrays: np.ndarray) -> None:
        for _, steps, lane, inputs in self._streams(arrays):
            [arrays[5][steps, :, lane]] = self._function()(*inputs)

    def _graphs(self, given: Given, rows: Tensor) -> list[Tensor]:
        outputs = [self.recurrence.hoisted.outputs[name] for name in self.names]
        return self._forward(given, rows, [_joined(outputs)])

    def _result_shapes(self, people: int, steps: int) -> list[tuple[int, ...]]:
        return [(steps, len(self.names), self.recurrence.lanes)]


class ScannedGradient(Scanned):
    arrays = 8

    def __init__(self, recurrence: Recurrence, lacking: str, back: Backward) -> None:
        super().__init__(recurrence, lacking)
        self.back = back

    def __call__(self, count: int, *arrays: np.ndarray) -> None:
        totals, gradient = arrays[6:]
        for person, _, _, inputs in self._streams(arrays):
            if inputs[2][:, 0].any():  # a lane of padding has no weight
                [result] = self._function()(*inputs)
                totals[person] += result[0]
                gradient[person] += result[1:]

    def _graphs(self, given: Given, rows: Tensor) -> list[Tensor]:
        back, state = self.back, self.recurrence.state
        size = len(state)
        history = self._forward(given, rows, [each.copy() for each in state]) if state else []

        def step(row: Tensor, *inputs: Tensor) -> list[Tensor]:
            later = dict(zip(back.later, inputs[size:], strict=True))
            return _with([*back.per_trial, back.logp], self._at(given, row, inputs[:size]) | later)

        zeros = [pt.zeros(each.type.shape, "float64") for each in state]
        sequences = [each[::-1] for each in (rows, *history)]
        *pulled, logp = _scan(step, sequences, [*zeros, *[None] * (len(back.settings) + 1)])
        first = {x: each[-1] for x, each in zip(back.later, pulled[:size], strict=True)}
        at_start = _with(back.at_start, given | first)
        summed = {
            x: each.sum(0) + extra
            for x, each, extra in zip(back.summed, pulled[size:], at_start, strict=True)
        }
        return [_joined([logp.sum(), *_with(back.per_stream, given | summed)])]

    def _result_shapes(self, people: int, steps: int) -> list[tuple[int, ...]]:
        history = (0,)  # `scan` keeps its own
        return [history, (people,), (people, len(self.recurrence.coefficients))]


@compiling()
def over_cases(inputs: Sequence[Tensor], outputs: list[Tensor]) -> Callable[..., np.ndarray]:
    """A function from (cases, input elements) to (cases, output elements)."""
    cases = pt.dmatrix()
    graphs = _scan(lambda case: [_joined(_with(outputs, _split(case, inputs)))], [cases], [None])
    function = _compile([cases], graphs)
    return lambda cases: function(np.array(cases, float, order="C"))[0]


def _compile(inputs: list[Tensor], outputs: list[Tensor]) -> Callable[..., Any]:
    """Numba's own function, which unlike PyTensor's can be called from several threads."""
    with warnings.catch_warnings():
        # These say that an operation is slow, which the fit's notes already do.
        warnings.filterwarnings("ignore", "Numba will use object mode")
        warnings.simplefilter("ignore", numba.NumbaWarning)
        function = pytensor.function(inputs, outputs, mode="NUMBA", on_unused_input="ignore")
        arrays = tuple(numba.types.Array(numba.float64, each.ndim, "C") for each in inputs)
        function.vm.jit_fn.get_call_template(arrays, {})  # compiles it
    return function.vm.jit_fn


def _scan(step: Callable[..., list[Tensor]], sequences: list[Tensor], initial: list[Any]) -> Any:
    results = pytensor.scan(step, sequences, initial, return_updates=False)
    return results if isinstance(results, list) else [results]


def _with(graphs: Sequence[Tensor], given: Mapping[Tensor, Tensor]) -> list[Tensor]:
    typed = {x: x.type.filter_variable(value.astype(x.dtype)) for x, value in given.items()}
    return clone_replace(list(graphs), typed)


def _split(vector: Tensor, variables: Sequence[Tensor]) -> Given:
    pieces, start = {}, 0
    for variable in variables:
        shape = variable.type.shape
        stop = start + prod(shape)
        pieces[variable] = vector[start:stop].reshape(shape) if shape else vector[start]
        start = stop
    return pieces


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    if any(each.ndim for each in tensors):
        return pt.concatenate([each.ravel() for each in tensors]).astype("float64")
    return pt.stack(tensors).astype("float64")


def _view(address: int, shape: tuple[int, ...], kind: Any = ctypes.c_double) -> np.ndarray:
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(kind)), shape)
