"""Elementwise Ops that give a value and its partial derivatives together.

They are defined by PyTensor graphs, so one definition runs on every back end.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import SymbolicOp
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph.replace import _vectorize_node
from pytensor.tensor import TensorVariable as Tensor


class WithPartials(SymbolicOp):
    """Outputs a value, then its partial derivative in each input after the first `flags`."""

    inline = True
    flags = 0

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        if not all(isinstance(each.type, DisconnectedType) for each in cotangents[1:]):
            return super().pullback(inputs, outputs, cotangents)  # a second derivative
        return [disconnected_type() for _ in range(self.flags)] + [
            _sum_to(cotangents[0] * partial, like)
            for partial, like in zip(outputs[1:], inputs[self.flags :], strict=True)
        ]

    def connection_pattern(self, node: Any) -> list[list[bool]]:
        return [[index >= self.flags] * len(node.outputs) for index in range(len(node.inputs))]

    @classmethod
    def apply(cls, *inputs: Any, **properties: Any) -> Tensor:
        """The value, for inputs of any shapes that broadcast."""
        tensors = [pt.as_tensor(each) for each in inputs]
        tensors[cls.flags :] = [each.astype("float64") for each in tensors[cls.flags :]]
        types = tuple(each.type for each in tensors)
        kind: Any = cls
        return _instance(kind, types, tuple(properties.items()))(*tensors)[0]


class Rare(WithPartials):
    """`function(*inputs)` where a mask is true and 0 elsewhere, whatever it would give there.

    A compiler may skip the whole Op for a batch in which the mask is never true.
    """

    __props__ = ("function",)
    flags = 1
    function: Callable[..., Tensor]

    def build_inner_graph(self, mask: Tensor, *inputs: Tensor) -> list[Tensor]:
        spread = [each.copy() for each in pt.broadcast_arrays(*inputs)]
        value = self.function(*spread)
        partials = pt.grad(value.sum(), spread, disconnected_inputs="ignore")
        return [pt.switch(mask, each, 0.0) for each in (value, *partials)]


def equals(value: Any, number: float) -> bool:
    """Whether `value` is known to be the scalar `number` while the graph is being built."""
    data = getattr(pt.as_tensor(value), "data", None)
    return data is not None and np.ndim(data) == 0 and bool(data == number)


@cache
def _instance(cls: Any, types: tuple[Any, ...], properties: tuple[Any, ...]) -> WithPartials:
    return cls(input_types=list(types), on_unused_input="ignore", **dict(properties))


@_vectorize_node.register(WithPartials)
def _vectorize(op: WithPartials, node: Any, *inputs: Tensor) -> Any:
    return op.apply(*inputs, **{name: getattr(op, name) for name in op.__props__}).owner


def _sum_to(gradient: Tensor, like: Tensor) -> Tensor:
    """Undo the broadcasting of `like`."""
    gradient = pt.second(like, gradient)
    gradient = gradient.sum(tuple(range(gradient.ndim - like.ndim)))
    ones = [axis for axis, one in enumerate(like.type.broadcastable) if one]
    return gradient.sum(ones, keepdims=True) if ones else gradient
