"""A density as one C function, kept on disk, and the two that nutpie calls it through.

The density's arrays reach it through a table of addresses and shapes. Numba optimises all that a
function calls afresh, so nutpie's two call it by its address, and are the same for every density.
"""

from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
import pytensor
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numba.np.arrayobj import get_itemsize, populate_array
from pytensor.compile import get_mode
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS

from zoo.engine.ops import call_at
from zoo.inference.keys import Graph, key_for

_DOUBLES, _SIZE = types.CPointer(types.float64), types.uint64
_INTEGERS = types.CPointer(types.int64)
_DIVERGED = 3  # nutpie goes on after a positive code


def compile_density(graph: Graph, mode: str) -> Any:
    # We made these arrays, so their shapes need no checking on every gradient.
    trusting = get_mode(mode).including("local_remove_all_assert")
    function = pytensor.function(*graph, mode=trusting, on_unused_input="ignore")
    return function.vm.jit_fn


def table_of(address: int, arrays: Sequence[np.ndarray], details: int = 0) -> np.ndarray:
    """The density's address, and how many details to give; then each array's address and shape."""
    if not all(each.flags.c_contiguous for each in arrays):
        raise TypeError("The density takes contiguous arrays.")
    entries = [x for each in arrays for x in (each.ctypes.data, *each.shape)]
    return np.array([address, details, *entries], "int64")


def compile_evaluation(form: str, arrays: Sequence[np.ndarray], build: Callable[[], Graph]) -> Any:
    """`_evaluate`, which serves any arrays of these types.

    `form` names the graph. It is built only where the disk cache cannot do without it.
    """
    graph = cache(build)
    key = key_for(form, graph, compiler=__file__)
    unpack = _unpacker([types.Array(numba.from_dtype(x.dtype), x.ndim, "C") for x in arrays])
    made = cache(lambda: compile_density(graph(), "NUMBA"))

    def density(*inputs: Any) -> None: ...

    # Numba asks for this only when the disk cache misses.
    @overload(density, strict=False)
    def _(*inputs: Any) -> Any:
        return made().py_func

    # A closure would do, but Numba would make its contents part of the key.
    function = FunctionType(
        _evaluate.__code__, globals() | {"_density": density, "_unpack": unpack}
    )
    CACHED_SRC_FUNCTIONS[function] = f"zoo_{key}"
    signature = types.void(types.int64, _DOUBLES, _DOUBLES, _INTEGERS)
    return numba.cfunc(signature, cache=pytensor.config.numba__cache)(function)


# Each copy of `_evaluate` is given its own.
_density: Any = None
_unpack: Any = None


def _evaluate(size: int, point: Any, results: Any, table: Any) -> None:
    """`results` gets the point's untransformed values, the gradient, log density and details."""
    inputs = (numba.carray(point, (size,)), *_unpack(table))
    try:
        log_density, gradient, values, details = _density(*inputs)
    except Exception:  # a singular matrix, far out in the tails
        for index in range(2 * size + 1 + table[1]):
            results[index] = np.nan
        return
    for index in range(size):
        results[index], results[size + index] = values[index], gradient[index]
    results[2 * size] = log_density
    for index in range(table[1]):
        results[2 * size + 1 + index] = details[index]


@cache
def for_nutpie() -> tuple[Any, Any]:
    """The log density with its gradient, and the draw."""
    logp = types.int64(_SIZE, _DOUBLES, _DOUBLES, _DOUBLES, _INTEGERS)
    expand = types.int64(_SIZE, _SIZE, _DOUBLES, _DOUBLES, _INTEGERS)
    return numba.cfunc(logp, cache=True)(_logp), numba.cfunc(expand, cache=True)(_expand)


@numba.njit(inline="always")
def _results(size: Any, point: Any, table: Any) -> np.ndarray:
    results = np.empty(2 * size + 1)
    call_at(table[0], size, (numba.carray(point, (size,)), results, numba.carray(table, (1,))))
    return results


def _logp(size: int, point: Any, gradient: Any, logp: Any, table: Any) -> int:
    count = np.int64(size)
    results = _results(count, point, table)
    for index in range(count):
        gradient[index] = results[count + index]
    logp[0] = results[-1]
    return 0 if np.isfinite(results[count:].sum()) else _DIVERGED


def _expand(size: int, draw_size: int, point: Any, draw: Any, table: Any) -> int:
    results = _results(np.int64(size), point, table)
    for index in range(np.int64(size)):
        draw[index] = results[index]
    return 0


def _unpacker(kinds: list[Any]) -> Any:
    """Undoes `table_of`, in compiled code. A loop there could not give arrays of several types."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = sum(1 + kind.ndim for kind in kinds)
        places = [cgutils.gep(builder, arguments[0], 2 + each) for each in range(count)]
        entries = iter([builder.load(each) for each in places])
        arrays = []
        for kind in kinds:
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(next(entries), array.data.type)
            shape = [next(entries) for _ in range(kind.ndim)]
            itemsize = context.get_constant(types.intp, get_itemsize(context, kind))
            strides = [itemsize]
            for length in reversed(shape):
                strides.insert(0, builder.mul(strides[0], length))
            populate_array(array, data, shape, strides[1:], itemsize, meminfo=None)
            arrays.append(array._getvalue())
        return context.make_tuple(builder, signature.return_type, arrays)

    return intrinsic(lambda context, table: (types.Tuple(kinds)(table), generate))
