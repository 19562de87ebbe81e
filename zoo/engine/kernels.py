"""The loops that stand in for `scan` and its gradient. They allocate nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

import numpy as np
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.backward import Backward, backward
from zoo.engine.compiling import compiled_once, compiling
from zoo.engine.fallback import Scanned, ScannedForward, ScannedGradient, over_cases
from zoo.engine.layout import LANES, Blocks
from zoo.engine.machine import Carried, Compiled, Routine
from zoo.engine.packs import INTEGER, Pack
from zoo.engine.recurrence import Recurrence
from zoo.engine.stability import stabilised
from zoo.engine.translate import Unsupported, translate


def totals_and_gradient(
    recurrence: Recurrence, coefficients: np.ndarray, blocks: Blocks
) -> tuple[np.ndarray, np.ndarray]:
    """Each participant's weighted log density, and its gradient in their coefficients."""
    inputs = _inputs(recurrence, coefficients, blocks)
    totals, gradient = np.zeros(len(coefficients)), np.zeros(coefficients.shape)
    history = np.empty(blocks.offsets[1] * state_size(recurrence) * recurrence.lanes)
    gradient_kernel(recurrence)(*inputs, history, totals, gradient)
    return totals, gradient


def trial_outputs(
    recurrence: Recurrence, names: tuple[str, ...], coefficients: np.ndarray, blocks: Blocks
) -> np.ndarray:
    """The named outputs, shaped (steps, names, lanes)."""
    outputs = np.empty((len(blocks.rows), len(names), recurrence.lanes))
    forward_kernel(recurrence, names)(*_inputs(recurrence, coefficients, blocks), outputs)
    return outputs


def state_size(recurrence: Recurrence) -> int:
    return sum(prod(each.type.shape) for each in recurrence.state)


def _inputs(recurrence: Recurrence, coefficients: np.ndarray, blocks: Blocks) -> tuple[Any, ...]:
    # The kernels check no bounds.
    people, columns = coefficients.shape
    if columns != len(recurrence.coefficients) or blocks.owner.max() >= people:
        raise ValueError(f"Coefficients shaped {coefficients.shape} do not fit these trials.")
    return len(blocks.owner), np.ascontiguousarray(coefficients, float), *blocks[:4]


@compiled_once
def unsupported_operation(recurrence: Recurrence) -> str | None:
    """The first operation that the fast loop lacks, so that `scan` runs instead. Compiles nothing.

    Raises:
        ValueError: If an operation on the way to the log density has no gradient.
    """
    others = tuple(name for name in recurrence.outputs if name != "logp")
    return gradient_kernel(recurrence).lacking or forward_kernel(recurrence, others).lacking


@compiled_once
def forward_kernel(recurrence: Recurrence, names: tuple[str, ...]) -> Compiled | Scanned:
    try:
        return _forward_loop(recurrence, names)
    except Unsupported as operation:
        return ScannedForward(recurrence, str(operation), names)


@compiled_once
def gradient_kernel(recurrence: Recurrence) -> Compiled | Scanned:
    back = backward(recurrence)
    try:
        return _gradient_loop(recurrence, back)
    except Unsupported as operation:
        return ScannedGradient(recurrence, str(operation), back)


@compiling()
def elementwise(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Callable[[np.ndarray], np.ndarray]:
    """Compile a graph as a function from (cases, input elements) to (cases, output elements)."""
    graphs = stabilised(outputs)
    try:
        return _loop_over_cases(inputs, graphs)
    except Unsupported:
        return over_cases(inputs, graphs)


def _forward_loop(recurrence: Recurrence, names: tuple[str, ...]) -> Compiled:
    routine, graphs = Routine(arrays=6, lanes=recurrence.lanes), recurrence.hoisted
    wanted = [graphs.outputs[name] for name in names]
    with _each_block(routine, recurrence) as block, block.forward(wanted) as (step, _, outputs):
        routine.store(routine.arrays[5], routine.builder.add(block.first, step), outputs)
    return routine.finish()


def _gradient_loop(recurrence: Recurrence, back: Backward) -> Compiled:
    """Forward, only learn and store the states; back, score each trial and pull back through it."""
    routine = Routine(arrays=8, lanes=recurrence.lanes)
    builder, (history, totals, gradient) = routine.builder, routine.arrays[5:]
    settings, later, summed, logp, per_trial, at_start, per_stream = back
    size = state_size(recurrence)
    with _each_block(routine, recurrence) as block:
        with block.forward([]) as (step, state, _):
            routine.store(history, step, state)
        cotangents = Carried(builder, [0] * size)
        sums = Carried(builder, [0] * (sum(block.given[each].size for each in settings) + 1))
        with routine.loop(block.length) as loop:
            step = builder.sub(builder.sub(block.length, loop.index), INTEGER(1))
            given = block.at(step, routine.load(history, step, size))
            packs = _flat(builder, [*per_trial, logp], given | _bind(later, cotangents.get()))
            cotangents.set(packs[:size])
            sums.set([old + new for old, new in zip(sums.get(), packs[size:], strict=True)])
        *pulled, total = sums.get()
        extra = _flat(builder, at_start, block.given | _bind(later, cotangents.get()))
        pulled = [old + new for old, new in zip(pulled, extra, strict=True)]
        given = block.given | _bind(summed, pulled, [block.given[x].shape for x in settings])
        routine.scatter_add(gradient, block.owners, _flat(builder, per_stream, given))
        routine.scatter_add(totals, block.owners, [total])
    return routine.finish()


def _loop_over_cases(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Callable[[np.ndarray], np.ndarray]:
    routine = Routine(arrays=2, lanes=LANES)
    width = sum(prod(each.type.shape) for each in inputs)
    with routine.loop(routine.count) as loop:
        rows = [
            routine.builder.add(routine.builder.mul(loop.index, INTEGER(LANES)), INTEGER(lane))
            for lane in range(LANES)
        ]
        given = _bind(inputs, routine.gather(routine.arrays[0], rows, width))
        packs = _flat(routine.builder, outputs, given)
        routine.scatter_add(routine.arrays[1], rows, packs)
    compiled = routine.finish()

    def run(cases: np.ndarray) -> np.ndarray:
        count = len(cases)
        padded = np.zeros((count + -count % LANES, width))
        padded[:count] = cases
        results = np.zeros((len(padded), len(packs)))
        compiled(len(padded) // LANES, padded, results)
        return results[:count]

    return run


class _Block:
    """What is known once a block's participants and settings are loaded."""

    def __init__(self, routine: Routine, recurrence: Recurrence, index: Any) -> None:
        self.routine, self.recurrence, builder = routine, recurrence, routine.builder
        coefficients, owner, offsets, constants, self.rows = routine.arrays[:5]

        def integer(array: Any, width: int, column: int) -> Any:
            return builder.load(routine.at(array, index, width, column, INTEGER), typ=INTEGER)

        self.owners = [integer(owner, routine.lanes, lane) for lane in range(routine.lanes)]
        self.first = integer(offsets, 1, 0)
        self.length = builder.sub(integer(offsets, 1, 1), self.first)
        own = routine.gather(coefficients, self.owners, len(recurrence.coefficients))
        loaded = routine.load(constants, index, len(recurrence.constants))
        shared = [  # Given a literal, LLVM drops the branches that are never taken.
            Pack(builder, 1) if name in recurrence.ones else each
            for name, each in zip(recurrence.constants, loaded, strict=True)
        ]
        self.given = _bind([*recurrence.coefficients, *recurrence.constants.values()], own + shared)
        settings = recurrence.hoisted.settings
        values = translate(builder, list(settings.values()), self.given)
        self.given |= dict(zip(settings, values, strict=True))

    def at(self, step: Any, state: list[Pack]) -> dict[Tensor, np.ndarray]:
        routine, recurrence = self.routine, self.recurrence
        row = routine.load(self.rows, routine.builder.add(self.first, step), len(recurrence.row))
        return self.given | _bind([*recurrence.row.values(), *recurrence.state], row + state)

    @contextmanager
    def forward(self, outputs: list[Tensor]) -> Iterator[tuple[Any, list[Pack], list[Pack]]]:
        """Loop over the steps, giving each one's number, prior state and outputs."""
        builder, graphs = self.routine.builder, self.recurrence.hoisted
        carried = Carried(builder, _flat(builder, graphs.initial, self.given))
        with self.routine.loop(self.length) as loop:
            state = carried.get()
            packs = _flat(builder, [*graphs.following, *outputs], self.at(loop.index, state))
            carried.set(packs[: len(state)])
            yield loop.index, state, packs[len(state) :]


@contextmanager
def _each_block(routine: Routine, recurrence: Recurrence) -> Iterator[_Block]:
    with routine.loop(routine.count) as loop:
        yield _Block(routine, recurrence, loop.index)


def _bind(variables: Sequence[Tensor], packs: Sequence[Pack], shapes: Any = None) -> dict[Any, Any]:
    remaining = iter(packs)
    return {
        variable: np.array([next(remaining) for _ in range(prod(shape))]).reshape(shape)
        for variable, shape in zip(
            variables, shapes or [x.type.shape for x in variables], strict=True
        )
    }


def _flat(builder: Any, graphs: Sequence[Tensor], given: Mapping[Any, Any]) -> list[Pack]:
    return [pack for array in translate(builder, graphs, given) for pack in array.flat]
