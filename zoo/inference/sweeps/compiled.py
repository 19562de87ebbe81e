"""How the kernels are compiled: once on a machine, and to run without Python's lock."""

from collections.abc import Callable
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS

from zoo.engine import ops
from zoo.hierarchy import conditioning

# Numba's own key would ignore the files that a function calls into.
_KERNELS = ("compiled", "hamiltonian", "participants", "population", "tempering", "sweeping")
_FILES = [Path(__file__).with_stem(name) for name in _KERNELS]
_FILES += [Path(getfile(each)) for each in (ops, conditioning)]
_KEY = sha256(b"".join(each.read_bytes() for each in _FILES)).hexdigest()[:24]


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compiled[T: Callable[..., Any]](function: T) -> T:
    CACHED_SRC_FUNCTIONS[function] = f"zoo_{_KEY}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


def inner[T: Callable[..., Any]](function: T) -> T:
    """For what only compiled code calls, which is quicker to compile. Python must not call it."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def call(density: Any, position: np.ndarray) -> Any:
    """`density(position)`, which Numba does not know how to do for a named tuple."""
    return density(position)


@overload(call, strict=False, inline="always")
def _call(density: Any, position: Any) -> Any:
    return density.instance_class.__call__
