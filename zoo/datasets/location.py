"""Where the data files that come with the package are."""

from pathlib import Path

_IN_WHEEL = Path(__file__).parent / "files"
FILES = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "datasets"
