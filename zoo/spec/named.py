"""What the parts of a model are handed: values by name, which say so when one is missing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np

from zoo.errors import DataError


class Named(SimpleNamespace):
    """Entries are read as `x.name` or `x["name"]`."""

    _kind: ClassVar[str]

    def __getattr__(self, name: str) -> Any:
        known = ", ".join(vars(self)) or "none"
        raise AttributeError(f"there is no {self._kind} {name!r} (there are: {known})")

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __contains__(self, name: str) -> bool:
        return name in vars(self)


class State(Named):
    _kind = "entry of the state"


class Parameters(Named):
    _kind = "parameter"


class Quantities(Named):
    _kind = "quantity"


class Responded(Named):
    _kind = "observed column"


class Row:
    """The trials that some simulated agents are on. Each column is an array, one entry an agent."""

    def __init__(self, positions: np.ndarray, read: Callable[[str], np.ndarray]) -> None:
        self.positions, self._read = positions, read

    def __len__(self) -> int:
        return len(self.positions)

    def __getattr__(self, name: str) -> np.ndarray:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._read(name)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._read(name)


@contextmanager
def blamed(part: str, usage: str) -> Iterator[None]:
    """Turn whatever a user's function raises into a message that names it and says how it goes."""
    try:
        yield
    except DataError, MemoryError:
        raise
    except Exception as error:
        cause = str(error).rstrip(".")
        if "bool" in cause.lower():
            cause += ". A value cannot be tested with `if`; use pt.switch, or np.where on arrays"
        raise ValueError(f"{part} failed: {cause}. {usage}") from error
