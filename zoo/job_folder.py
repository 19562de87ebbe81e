"""Jobs' results on disk: NumPy archives without pickle, each tied to the call that made it."""

import hashlib
import os
import re
import site
import sys
import sysconfig
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr


class JobFolder:
    """For each job, `<name>.zip` if it finished, or `<name>.failed.txt` if it did not."""

    def __init__(
        self, path: str | os.PathLike, function: Callable[..., Any], jobs: Mapping[str, tuple]
    ) -> None:
        self.path = Path(path).expanduser()
        self.path.mkdir(parents=True, exist_ok=True)
        fingerprint, release = _Fingerprints(), version("decision-zoo")
        self.calls = {name: fingerprint((release, function, job)) for name, job in jobs.items()}

    def finished(self) -> Iterator[tuple[str, bytes]]:
        for name, call in self.calls.items():
            try:
                with zipfile.ZipFile(self._file(name, "zip")) as archive:
                    made_by, result = archive.read("call").decode(), archive.read("result.npz")
            except FileNotFoundError, zipfile.BadZipFile:  # A damaged result is made again.
                continue
            if made_by != call:
                raise ValueError(
                    f"{self.path} holds {name!r} from a different job: its model, data, options, "
                    "seed or version of zoo differ. Give another folder, or empty this one."
                )
            yield name, result

    def keep(self, name: str, outcome: bytes | str) -> None:
        if isinstance(outcome, str):
            self._file(name, "failed.txt").write_text(outcome, encoding="utf-8")
            return
        unfinished = self._file(name, f"{os.getpid()}.part")
        with zipfile.ZipFile(unfinished, "w") as archive:
            archive.writestr("call", self.calls[name])
            archive.writestr("result.npz", outcome)
        unfinished.replace(self._file(name, "zip"))
        self._file(name, "failed.txt").unlink(missing_ok=True)

    def _file(self, name: str, ending: str) -> Path:
        # The hash keeps apart names that differ only in case or punctuation.
        readable = re.sub(r"\W+", "-", name, flags=re.ASCII)[:80]
        return self.path / f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:8]}.{ending}"


class _Fingerprints:
    """Hashes of content that, unlike hashes of pickles, are the same in every session."""

    def __init__(self) -> None:
        # By id; the object is held so that its id is not used again.
        self.known: dict[int, tuple[Any, str]] = {}

    def __call__(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | complex | range):
            return repr(value)
        if id(value) not in self.known:
            self.known[id(value)] = value, "a cycle"
            text = repr([type(value).__name__, *map(self, self._parts(value))])
            self.known[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()
        return self.known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        match value:
            case np.ndarray() | np.generic():
                if value.dtype.kind in "OUT":
                    return value.shape, repr(value.tolist())
                return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).digest()
            case pd.DataFrame():
                return list(value.items())
            case pd.Series():
                levels = getattr(value.dtype, "categories", None)
                return value.index, value.to_numpy(), levels
            case pd.Index():
                return [value.to_numpy()]
            case xr.DataTree():
                return value.attrs, {node.path: node.to_dataset() for node in value.subtree}
            case xr.Dataset():
                return [{name: (x.dims, x.values, x.attrs) for name, x in value.variables.items()}]
            case xr.DataArray():
                return [value.to_dataset(name="values")]
            case Mapping():
                return sorted(map(self, list(value.items())))
            case list() | tuple():
                return value
            case set() | frozenset():
                return sorted(map(self, value))
            case partial():
                return value.func, value.args, value.keywords
            case MethodType():
                return value.__func__, value.__self__
            case FunctionType():
                return self._function_parts(value)
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case property():
                return [value.fget]
            case staticmethod() | classmethod():
                return [value.__func__]
            case type() if _is_users(value.__module__):
                members = {name: x for name, x in vars(value).items() if _is_written(name, x)}
                return value.__name__, value.__bases__, members
            case type() | ModuleType():
                return [value.__name__]
        return type(value), vars(value) if hasattr(value, "__dict__") else repr(value)

    def _function_parts(self, function: FunctionType) -> Any:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        # The version stands for our own code. A user's also depends on their constants and helpers.
        near = function.__globals__ if _is_users(function.__module__) else {}
        used = _reached(near, _names(function.__code__))
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure, used


@cache
def _is_users(module: str | None) -> bool:
    """Whether this is a notebook, a script or a file of the user's, and not a library."""
    if module == "__main__":
        return True
    file = getattr(sys.modules.get(module or ""), "__file__", None)
    if not file or str(module).partition(".")[0] in ("zoo", "likelihoods"):
        return False
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    return not any(Path(file).is_relative_to(folder) for folder in libraries)


def _is_written(name: str, member: Any) -> bool:
    """Whether a class's member is a method or a constant, and not Python's bookkeeping."""
    if name == "__annotate_func__":  # made by Python, and holds all of that bookkeeping
        return False
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))


def _reached(namespace: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    """What `names` stand for there, and in the user's modules among them, as in `helpers.f`."""
    found: dict[str, Any] = {}
    waiting, seen = [("", namespace)], set()
    for prefix, space in waiting:
        for name in sorted(names & space.keys()):
            value = found[prefix + name] = space[name]
            if isinstance(value, ModuleType) and value not in seen and _is_users(value.__name__):
                seen.add(value)
                waiting.append((f"{prefix}{name}.", vars(value)))
    return found


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
