"""Jobs' results on disk: NumPy archives without pickle, each tied to the call that made it."""

import hashlib
import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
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
            except (FileNotFoundError, zipfile.BadZipFile):  # A damaged result is made again.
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


def pack(result: Any) -> bytes:
    """Numbers, text and arrays, alone or in dicts, lists and tuples, as an .npz archive."""
    arrays: list[np.ndarray] = []

    def outline(value: Any) -> list:
        if isinstance(value, np.ndarray | np.generic):
            if value.dtype == object:
                return ["objects", [outline(x) for x in value.flat], value.shape]
            arrays.append(np.asarray(value))
            return ["array", len(arrays) - 1]
        if isinstance(value, Mapping):
            return ["dict", [outline(pair) for pair in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", [outline(x) for x in value]]
        if value is None or isinstance(value, str | int | float):
            return ["plain", value]
        raise TypeError(f"A job returns numbers, text and arrays, not {type(value).__name__}.")

    text, buffer = json.dumps(outline(result)), io.BytesIO()
    np.savez(buffer, *arrays, outline=np.frombuffer(text.encode(), "uint8"))
    return buffer.getvalue()


def unpack(packed: bytes) -> Any:
    def build(kind: str, content: Any, shape: Any = None) -> Any:
        if kind == "plain":
            return content
        if kind == "array":
            return arrays[f"arr_{content}"][()]
        parts = (build(*each) for each in content)
        if kind == "objects":
            return np.fromiter(parts, object).reshape(shape)
        return {"dict": dict, "list": list, "tuple": tuple}[kind](parts)

    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        return build(*json.loads(arrays["outline"].tobytes()))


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
            case type() | ModuleType():
                return [value.__name__]
        return [vars(value) if hasattr(value, "__dict__") else repr(value)]

    def _function_parts(self, function: FunctionType) -> Any:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        # A function from a notebook or script also depends on the constants and helpers there.
        near = function.__globals__ if function.__module__ == "__main__" else {}
        used = {name: near[name] for name in _names(function.__code__) if name in near}
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure, used


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)
