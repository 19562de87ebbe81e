"""How much we agree to take on, so that a hopeless request fails at once and says why."""

import psutil

from zoo.errors import DataError

MAX_ROWS = 100_000_000
MAX_FILE_BYTES = 20_000_000_000


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `MemoryError` unless `n_bytes` are free. `what` is the subject of the message."""
    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise MemoryError(
            f"{what} needs about {_size(n_bytes)} of memory, "
            f"but only {_size(available)} is free. {remedy}"
        )


def require_rows(n_rows: int, what: str) -> None:
    if n_rows > MAX_ROWS:
        raise DataError(
            f"{what} has {n_rows:,} rows, and the limit is {MAX_ROWS:,}. "
            "Fit the experiments or groups separately."
        )


def require_file_size(n_bytes: int, what: str) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise DataError(
            f"{what} holds {_size(n_bytes)}, and the limit is {_size(MAX_FILE_BYTES)}. "
            "Save only the columns that the model needs, or split it by experiment."
        )


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"
