"""Make Numba's disk cache a convenience, whose failures cost only a compilation.

PyTensor gives every operation in a graph its own entry, and Numba has no setting for this, so
the methods that read and write entries are wrapped, for functions already defined as well.
"""

from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from numba.core.caching import IndexDataCacheFile

_load, _save = IndexDataCacheFile.load, IndexDataCacheFile.save


def tolerate_failures() -> None:
    IndexDataCacheFile.load = _load_or_forget
    IndexDataCacheFile.save = _save_or_forget


def _load_or_forget(entry: Any, key: Any) -> Any:
    try:
        return _load(entry, key)
    except Exception:  # a damaged pickle can raise anything
        _forget(entry)
        return None


def _save_or_forget(entry: Any, key: Any, data: Any) -> None:
    try:
        _save(entry, key, data)
    except OSError, EOFError, UnpicklingError:
        # The index is written first, and could now point to a file of older code.
        _forget(entry)


def _forget(entry: Any) -> None:
    with suppress(OSError):
        Path(entry._index_path).unlink()
