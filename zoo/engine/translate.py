"""Translate a PyTensor graph into operations on packs.

The graph describes one stream, so its tensors are tiny, with known shapes. Each becomes a NumPy
array of packs, which unrolls every axis; values known in advance stay ordinary arrays.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import FromFunctionOp, ViewOp
from pytensor.graph import Constant
from pytensor.graph.traversal import toposort
from pytensor.tensor import basic, extra_ops, subtensor
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Argmax, Dot
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from likelihoods.ops import Quadrature, Rare
from zoo.engine import indexing
from zoo.engine.layout import LANES
from zoo.engine.packs import Pack
from zoo.engine.quadrature import integrate
from zoo.engine.scalars import on_packs

# Ops that only move the elements of their first input about, whatever those elements are.
_MOVES = (
    *(ViewOp, Reshape, SpecifyShape, JoinDims, SplitDims),
    *(basic.Split, basic.ExtractDiag, extra_ops.Repeat),
)
_READS = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
_WRITES = (subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor)


class Unsupported(Exception):
    """The graph holds an operation that has no translation. The argument is its name."""


def translate(builder: Any, outputs: Sequence[Any], given: Mapping[Any, Any]) -> list[np.ndarray]:
    """Emit the instructions for `outputs`, and return each as an array of packs."""
    return [_packs(builder, each) for each in _evaluate(builder, outputs, given)]


def _evaluate(builder: Any, outputs: Sequence[Any], given: Mapping[Any, Any]) -> list[np.ndarray]:
    known = {variable: np.asarray(value) for variable, value in given.items()}

    def value_of(variable: Any) -> Any:
        return variable.data if isinstance(variable, Constant) else known[variable]

    for node in toposort(outputs, blockers=list(given)):
        results = _apply(builder, node, [value_of(each) for each in node.inputs])
        known.update(zip(node.outputs, map(np.asarray, results), strict=True))
    return [np.asarray(value_of(each)) for each in outputs]


def _apply(builder: Any, node: Any, inputs: list[Any]) -> Sequence[Any]:
    op = node.op
    if isinstance(op, Rare):
        return _if_needed(builder, op, inputs)
    if isinstance(op, Quadrature):
        return integrate(builder, op, [_packs(builder, each) for each in inputs], translate)
    if isinstance(op, OpFromGraph):
        return _inline(builder, op, inputs)
    if isinstance(op, Shape | Shape_i) or not any(map(_is_symbolic, inputs)):
        return _perform(node, inputs)
    if isinstance(op, _READS):
        return [indexing.read(_packs(builder, inputs[0]), _indices(node, inputs, first=1))]
    if isinstance(op, _WRITES) and not getattr(op, "ignore_duplicates", False):
        target, values = (_packs(builder, each) for each in inputs[:2])
        indices = _indices(node, inputs, first=2)
        return [indexing.write(target, indices, values, add=not op.set_instead_of_inc)]
    if isinstance(op, (*_MOVES, basic.Alloc)):
        return _move(node, inputs)
    return [_calculate(node, [_packs(builder, each) for each in inputs])]


def _calculate(node: Any, inputs: list[np.ndarray]) -> Any:
    op, first = node.op, inputs[0]
    if isinstance(op, Elemwise):
        return np.frompyfunc(_scalar(node), len(inputs), 1)(*inputs)
    if isinstance(op, CAReduce) and first.size:
        function = np.frompyfunc(_scalar(node), 2, 1)
        for axis in sorted(_axes(op, first), reverse=True):
            first = function.reduce(first, axis)
        return first
    if isinstance(op, Argmax):
        return indexing.argmax(first, _axes(op, first))
    if isinstance(op, extra_ops.CumOp):
        return (np.cumsum if op.mode == "add" else np.cumprod)(first, op.axis)
    if isinstance(getattr(op, "core_op", op), Dot):
        return np.matmul(*inputs)
    if isinstance(op, DimShuffle):
        sizes = [1 if axis == "x" else first.shape[axis] for axis in op.new_order]
        return first.transpose([*op.shuffle, *op.drop]).reshape(sizes)
    if isinstance(op, basic.Join):
        return np.concatenate(inputs, op.axis)
    if isinstance(op, basic.MakeVector):
        return np.stack(inputs)
    if isinstance(op, basic.ScalarFromTensor | basic.TensorFromScalar):
        return first
    raise Unsupported(name_of(op))


def name_of(op: Any) -> str:
    """An operation's name, without what spreads it over arrays."""
    op = getattr(op, "core_op", op)
    if isinstance(op, FromFunctionOp):
        return str(op)
    return type(op.scalar_op if isinstance(op, Elemwise) else op).__name__


def _axes(op: Any, array: np.ndarray) -> Sequence[int]:
    return range(array.ndim) if op.axis is None else op.axis


def _move(node: Any, inputs: list[Any]) -> list[Any]:
    moved, *sizes = inputs
    if any(map(_is_symbolic, sizes)):
        raise Unsupported(f"{name_of(node.op)} to a size that varies")
    if isinstance(node.op, basic.Alloc):
        return [np.broadcast_to(moved, [int(size) for size in sizes])]
    return _perform(node, inputs)


def _indices(node: Any, inputs: list[Any], first: int) -> list[Any]:
    """One slice or array for each axis that is indexed, by the inputs from `first` on."""
    for variable, value in zip(node.inputs[first:], inputs[first:], strict=True):
        if variable.dtype == "bool" and _is_symbolic(value):
            raise Unsupported("indexing by a mask that varies")
    indices: list[Any] = []
    for index in subtensor.unflatten_index_variables(inputs[first:], node.op.idx_list):
        if isinstance(index, slice):
            if any(map(_is_symbolic, (index.start, index.stop, index.step))):
                raise Unsupported("a slice whose ends vary")
            indices.append(index)
        elif np.asarray(index).dtype == bool:
            indices.extend(np.nonzero(index))
        else:
            indices.append(np.asarray(index))
    return indices


def _if_needed(builder: Any, op: Any, inputs: list[Any]) -> list[Any]:
    """Branch around the Op when no lane needs it. It would give zeros."""
    if builder.lanes > LANES:
        return _by_halves(builder, op, inputs)
    needed = reduce(operator.or_, _packs(builder, inputs[0]).flat).anywhere()
    before = builder.block
    with builder.if_then(needed, likely=False):
        results = [_packs(builder, each) for each in _inline(builder, op, inputs)]
        values = np.frompyfunc(lambda pack: pack.doubles, 1, 1)
        results, inside = [values(each) for each in results], builder.block

    def merge(value: Any) -> Pack:
        merged = builder.phi(value.type)
        merged.add_incoming(value, inside)
        merged.add_incoming(value.type(None), before)
        return Pack(builder, merged)

    return [np.frompyfunc(merge, 1, 1)(each) for each in results]


def _by_halves(builder: Any, op: Any, inputs: list[Any]) -> list[Any]:
    """One lane that needs a rare Op then costs only its own half of a wide pack."""
    whole, halves = range(builder.lanes), []
    builder.lanes //= 2
    for lanes in (whole[: builder.lanes], whole[builder.lanes :]):
        take = np.frompyfunc(
            lambda x, at=lanes: x.like(builder.lanes_of(x.value, x.value, at)), 1, 1
        )
        narrow = [np.asarray(take(each)) if _is_symbolic(each) else each for each in inputs]
        halves.append(_if_needed(builder, op, narrow))
    builder.lanes *= 2
    join = np.frompyfunc(lambda x, y: x.like(builder.lanes_of(x.value, y.value, whole)), 2, 1)
    return list(map(join, *halves, strict=True))


def _inline(builder: Any, op: Any, inputs: list[Any]) -> list[np.ndarray]:
    return _evaluate(builder, op.inner_outputs, dict(zip(op.inner_inputs, inputs, strict=True)))


def _scalar(node: Any) -> Callable[..., Pack]:
    function = on_packs(node.op.scalar_op, node.outputs[0].dtype)
    if function is None:
        raise Unsupported(name_of(node.op))
    return function


def _perform(node: Any, inputs: list[Any]) -> list[Any]:
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    with np.errstate(all="ignore"):
        node.op.perform(node, inputs, storage)
    return [each[0] for each in storage]


def _is_symbolic(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _packs(builder: Any, value: Any) -> np.ndarray:
    if _is_symbolic(value):
        return value
    return np.asarray(np.frompyfunc(lambda number: Pack(builder, number), 1, 1)(value))
