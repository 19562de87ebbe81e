"""Runs a notebook, or takes its outputs from the cache."""

import logging
import os
import sys
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".notebook_cache"
# Bambi 0.21 calls a name that xarray has deprecated.
_QUIET = {"PYTHONWARNINGS": "ignore::FutureWarning:bambi.utils"}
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


def executed(path: Path, environment: str) -> NotebookNode:
    """The notebook with its outputs. An edit to its prose alone does not run it again."""
    notebook = jupytext.read(path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    key = sha256(repr([environment, *(cell.source for cell in cells)]).encode()).hexdigest()
    cached = CACHE / f"{path.stem}-{key[:16]}.ipynb"
    if not cached.exists():
        _log.info(f"Running {path.name}")
        code = nbformat.v4.new_notebook(cells=cells)
        with TemporaryDirectory() as folder:
            client = NotebookClient(code, kernel_name="python3", coalesce_streams=True)
            client.execute(cwd=folder, env=os.environ | _QUIET)
        CACHE.mkdir(exist_ok=True)
        for stale in CACHE.glob(f"{path.stem}-*.ipynb"):
            stale.unlink()
        nbformat.write(code, cached)
    for cell, done in zip(cells, nbformat.read(cached, as_version=4).cells, strict=True):
        cell.outputs = done.outputs
    return notebook
