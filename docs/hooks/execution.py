"""Runs the code of a page or a notebook, or takes its outputs from the cache."""

import logging
import os
import sys
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".notebook_cache"
_VARIABLES = {
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    # Bambi 0.21 calls a name that xarray has deprecated.
    "PYTHONWARNINGS": "ignore::FutureWarning:bambi.utils",
}
# Tables show three decimals, or two digits of a smaller number.
_TABLES = """import pandas
pandas.options.display.float_format = lambda x: f"{x:.2g}" if abs(x) < 0.01 else f"{round(x, 3):g}"
pandas.options.display.max_colwidth = None
pandas.options.display.width = 110"""
_log = logging.getLogger("mkdocs.hooks")


def environment_key() -> str:
    """Changes with the package's code and data, and with any installed version."""
    versions = sorted(f"{each.name} {each.version}" for each in distributions())
    digest = sha256(f"{sys.version} {versions}".encode())
    for folder in ("zoo", "likelihoods", "datasets"):
        for path in sorted((ROOT / folder).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.read_bytes())
    return digest.hexdigest()


def executed(place: str, sources: list[str], environment: str) -> list[list[NotebookNode]]:
    """Each source's outputs, run in order in an empty folder. Prose is no part of the key."""
    sources = [_TABLES, *sources]
    key = sha256(repr([environment, *sources]).encode()).hexdigest()
    cached = CACHE / place / f"{key[:16]}.ipynb"
    if not cached.exists():
        _log.info(f"Running {place}")
        code = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(x) for x in sources])
        with TemporaryDirectory() as folder:
            client = NotebookClient(code, kernel_name="python3", coalesce_streams=True)
            client.execute(cwd=folder, env=os.environ | _VARIABLES)
        cached.parent.mkdir(parents=True, exist_ok=True)
        for stale in cached.parent.iterdir():
            stale.unlink()
        nbformat.write(code, cached)
    return [cell.outputs for cell in nbformat.read(cached, as_version=4).cells[1:]]
