"""The log density of all trials as PyTensor Ops, and the rewrites that choose how they run.

A model holds `TrialLogp`. Its sum and its gradient both become the same `TotalLogp` node, so one
pass gives both. For JAX, both Ops are rewritten to the `scan` that they stand for.
"""

import ctypes
from typing import Any

import numpy as np
import pytensor.tensor as pt
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key
from pytensor.scalar import Second
from pytensor.tensor import TensorVariable as Tensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.math import Sum
from pytensor.tensor.rewriting.basic import register_canonicalize

from zoo.engine import kernels
from zoo.engine.compiling import compiling
from zoo.engine.layout import Blocks
from zoo.engine.recurrence import Recurrence
from zoo.engine.scanning import by_scan


class _OverStreams(Op):
    """Takes coefficients shaped (participants, columns), and then the arrays of `Blocks`."""

    __props__ = ("recurrence",)

    def __init__(self, recurrence: Recurrence) -> None:
        self.recurrence = recurrence

    def __str__(self) -> str:
        return type(self).__name__

    def _only_coefficients(self, inputs: list[Tensor], gradient: Tensor) -> list[Tensor]:
        data = enumerate(inputs[1:], start=1)
        return [gradient, *(grad_not_implemented(self, index, each) for index, each in data)]


class TrialLogp(_OverStreams):
    """The log density at `entries`, the last input: those of the trials whose weight is 1."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(each) for each in inputs], [pt.dvector()])

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        return [shapes[-1]]

    def perform(self, node: Apply, inputs: list[Any], storage: Any) -> None:
        blocks = Blocks(*map(np.ascontiguousarray, inputs[1:-1]))
        logp = kernels.trial_outputs(self.recurrence, ("logp",), inputs[0], blocks)
        storage[0][0] = logp.ravel()[inputs[-1]]

    def pullback(self, inputs: list[Tensor], outputs: Any, cotangents: Any) -> list[Tensor]:
        blocks, factor = Blocks(*inputs[1:-1]), _if_uniform(cotangents[0])
        if factor is None:
            blocks, factor = with_column(blocks, 0, inputs[-1], cotangents[0]), 1.0
        gradient = TotalLogp(self.recurrence)(inputs[0], *blocks)[1]
        return self._only_coefficients(inputs, factor * gradient)


class TotalLogp(_OverStreams):
    """Each participant's weighted log density, and its gradient."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor(each) for each in inputs], [pt.dvector(), pt.dmatrix()])

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        return [shapes[0][:1], shapes[0]]

    def perform(self, node: Apply, inputs: list[Any], storage: Any) -> None:
        blocks = Blocks(*map(np.ascontiguousarray, inputs[1:]))
        storage[0][0], storage[1][0] = kernels.totals_and_gradient(
            self.recurrence, inputs[0], blocks
        )

    def pullback(self, inputs: list[Tensor], outputs: Any, cotangents: Any) -> list[Tensor]:
        if not isinstance(cotangents[1].type, DisconnectedType):
            raise NotImplementedError("The models' likelihoods have first derivatives only.")
        return self._only_coefficients(inputs, cotangents[0][:, None] * outputs[1])


class AnyTotalLogp(TotalLogp):
    """`TotalLogp` with one more input, `handle(recurrence)`, in place of the recurrence.

    A graph that holds it is the same for every model, and so is compiled once and cached. The
    handle holds an address, so such a graph must not leave the process.
    """

    __props__ = ()  # type: ignore[assignment]

    def __init__(self) -> None: ...

    def do_constant_folding(self, fgraph: Any, node: Apply) -> bool:
        return False


def handle(recurrence: Recurrence) -> np.ndarray:
    """The gradient kernel's address, and the state's size. The code lives while this array does."""
    return _holding(kernels.gradient_kernel(recurrence), kernels.state_size(recurrence))


def _holding(kernel: Any, size: int) -> np.ndarray:
    memory: Any = (ctypes.c_int64 * 2)(kernel.address, size)
    memory.kernel = kernel
    return np.frombuffer(memory, np.int64)


def with_column(blocks: Blocks, column: int, entries: Tensor, values: Tensor) -> Blocks:
    lanes = blocks.rows.shape[2]
    return blocks._replace(rows=blocks.rows[entries // lanes, column, entries % lanes].set(values))


def _if_uniform(cotangent: Tensor) -> Tensor | None:
    """The scalar that a vector repeats, as the cotangent of a sum does."""
    while cotangent.ndim and cotangent.owner is not None:
        op = cotangent.owner.op
        if not isinstance(op, DimShuffle) and not isinstance(getattr(op, "scalar_op", 0), Second):
            break
        cotangent = cotangent.owner.inputs[-1]
    return cotangent.squeeze() if all(cotangent.type.broadcastable) else None


@register_canonicalize
@node_rewriter([Sum])
def sum_in_one_pass(fgraph: Any, node: Apply) -> list[Tensor] | None:
    source = node.inputs[0].owner
    if source is None or not isinstance(source.op, TrialLogp) or node.outputs[0].ndim:
        return None
    return [TotalLogp(source.op.recurrence)(*source.inputs[:-1])[0].sum()]


@node_rewriter([TrialLogp, TotalLogp])
@compiling()
def as_scan(fgraph: Any, node: Apply) -> list[Tensor]:
    coefficients, blocks = node.inputs[0].copy(), Blocks(*node.inputs[1 : 1 + len(Blocks._fields)])
    logp = by_scan(node.op.recurrence, "logp", coefficients, blocks)
    if isinstance(node.op, TrialLogp):
        return [logp.ravel()[node.inputs[-1]]]
    weight = blocks.rows[:, 0]
    weighted = pt.switch(pt.neq(weight, 0), weight * logp, 0.0)
    totals = pt.zeros(coefficients.shape[:1])[blocks.owner[blocks.places[0]]].inc(weighted)
    return [totals, pt.grad(weighted.sum(), coefficients)]


optdb.register("zoo_as_scan", in2out(sum_in_one_pass, as_scan), "jax", position=-0.5)


@intrinsic
def call_at(context: Any, address: Any, count: Any, arrays: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, count, packed = arguments
        pointers = [
            context.make_array(kind)(context, builder, builder.extract_value(packed, index)).data
            for index, kind in enumerate(arrays)
        ]
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (count, *pointers)])
        builder.call(builder.inttoptr(address, kind.as_pointer()), [count, *pointers])

    return types.none(address, count, arrays), generate


@njit(inline="always")
def _inputs(coefficients: Any, owner: Any, offsets: Any, constants: Any, rows: Any) -> Any:
    dense = np.ascontiguousarray
    return dense(coefficients), dense(owner), dense(offsets), dense(constants), dense(rows)


@njit
def totals_at(*inputs: Any) -> Any:
    coefficients, owner, offsets, constants, rows, _, _, kernel = inputs
    totals, gradient = np.zeros(len(coefficients)), np.zeros(coefficients.shape)
    history = np.empty(offsets[1] * kernel[1] * rows.shape[2])
    arrays = _inputs(coefficients, owner, offsets, constants, rows)
    call_at(kernel[0], len(owner), (*arrays, history, totals, gradient))
    return totals, gradient


# None of these is given a key for PyTensor's disk cache: an address holds for one process only.
@register_funcify_and_cache_key(AnyTotalLogp)
def _compile_any_total(op: AnyTotalLogp, **_: Any) -> tuple[Any, None]:
    return totals_at, None


@register_funcify_and_cache_key(TotalLogp)
def _compile_total(op: TotalLogp, **_: Any) -> tuple[Any, None]:
    kernel = handle(op.recurrence)
    return njit(lambda *inputs: totals_at(*inputs, kernel)), None


@register_funcify_and_cache_key(TrialLogp)
def _compile_trials(op: TrialLogp, **_: Any) -> tuple[Any, None]:
    kernel = _holding(kernels.forward_kernel(op.recurrence, ("logp",)), size=0)

    @njit
    def trials(*inputs: Any) -> Any:
        coefficients, owner, offsets, constants, rows, _, _, entries = inputs
        logp = np.empty(len(rows) * rows.shape[2])
        arrays = _inputs(coefficients, owner, offsets, constants, rows)
        call_at(kernel[0], len(owner), (*arrays, logp))
        return logp[entries]

    return trials, None
