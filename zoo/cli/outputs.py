"""Where a command writes: checked before the work, and used after it."""

import io
import tempfile
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from zoo import storage
from zoo.cli import exports
from zoo.cli.exits import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = (".html", ".htm")
PLOT = (".png", ".pdf", ".svg")
_INPUT_OPTIONS = ("data", "design", "parameters", "schedule", "fit")


def check_paths(
    arguments: Namespace,
    *,
    fit: Path | None = None,
    page: Path | None = None,
    plot: Path | None = None,
    tables: Iterable[Path | None] = (),
    sources: Iterable[Path] = (),
) -> None:
    """Raise now whatever writing would raise later, and protect the inputs and older results."""
    table_paths = [path for path in tables if path]
    for table in table_paths:
        exports.check_format(table)
    for named, suffixes in ((page, PAGE), (plot, PLOT)):
        if named and named.suffix.lower() not in suffixes:
            raise ValueError(f"{named.name} must end in {' or '.join(suffixes)}.")
    given = [getattr(arguments, name, None) for name in _INPUT_OPTIONS]
    given = [each for each in given if not isinstance(each, list)]  # --parameters can be names
    taken = [Path(x).expanduser().resolve() for x in (*given, *sources, *arguments.model_file) if x]
    for path in filter(None, (fit, page, plot, *table_paths)):
        storage.check_writable(path)
        target = path.expanduser().resolve()
        if target in taken:
            raise ValueError(f"{path} is already an input or an output of this command.")
        # Were this run to be killed, the older file could pass for its result.
        if target.exists() and not arguments.overwrite:
            raise FileExistsError(f"{path} exists. Name another file, or pass --overwrite.")
        taken.append(target)


def save_fit(fit: xr.DataTree, path: Path) -> None:
    """If the disk has filled or gone since the start, try the temporary folder before failing."""
    try:
        storage.save(fit, path)
    except OSError as error:
        try:
            spare = Path(tempfile.mkdtemp(prefix="zoo-")) / path.name
            storage.save(fit, spare)
        except OSError:
            raise error from None
        raise OSError(f"{error} The fit is saved in {spare} instead.") from error
    say(f"wrote {path}")


def save_table(table: pd.DataFrame, path: Path) -> None:
    """A labelled index becomes a column."""
    labelled = table.index.name is not None or table.index.dtype.kind not in "iu"
    exports.export(table.reset_index() if labelled else table, path)
    say(f"wrote {path}")


def save_plot(figure: Figure, path: Path) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=path.suffix[1:].lower(), dpi=200)
    storage.write_whole(content.getbuffer(), path)
    say(f"wrote {path}")
