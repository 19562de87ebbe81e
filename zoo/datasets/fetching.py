"""Public data sets, downloaded once from their authors' repositories."""

import logging
import os
import shutil
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import requests

from zoo.datasets import converters, fontanesi
from zoo.datasets.location import FILES
from zoo.reading.notes import count
from zoo.reading.reader import read

with warnings.catch_warnings():
    # Pooch imports a progress bar that we do not use, which warns in a notebook without widgets.
    warnings.filterwarnings("ignore", "IProgress not found")
    import pooch

_HOST = "https://raw.githubusercontent.com"
_CONVERTERS = {
    "fontanesi2019": fontanesi.convert,
    "reversal_reiter2017": converters.reversal,
    "pst_turi2017": converters.selection,
    "discount_ds000009": converters.discounting,
    "gamble_tom2007": converters.gambles,
    "rlwm_collins2012": converters.working_memory,
}
_CONNECTIONS = 4
_log = logging.getLogger("zoo")


def catalogue() -> dict[str, dict[str, Any]]:
    """Each data set's description, citation, licence, source and checksums, by name."""
    return tomllib.loads((FILES / "catalogue.toml").read_text(encoding="utf-8"))


def fetch(
    name: str, *, cache: str | os.PathLike[str] | None = None, mirror: str | None = None
) -> pd.DataFrame:
    """A public data set as a trial table, with its `citation` and `licence` in `attrs`.

    >>> data = zoo.datasets.fetch("fontanesi2019")
    >>> data.attrs["citation"]

    Args:
        name: `"fontanesi2019"`, `"rlssm"`, `"hddm_rl"`, `"cavanagh2011"`,
            `"reversal_reiter2017"`, `"pst_turi2017"`, `"discount_ds000009"`, `"gamble_tom2007"` or
            `"rlwm_collins2012"`.
        cache: Where downloads are kept. By default `$ZOO_DATA_CACHE`, or else the user's cache
            folder.
        mirror: An address that serves `OWNER/REPOSITORY/COMMIT/PATH` in place of GitHub. By default
            `$ZOO_DATA_MIRROR`. The same checksums apply.
    """
    files, entry = _cached(name, cache, mirror), catalogue()[name]
    table = read(_CONVERTERS[name](files) if name in _CONVERTERS else next(iter(files.values())))
    source = f"https://github.com/{entry['repository']}/tree/{_version(entry)}"
    table.attrs |= {"citation": entry["citation"], "licence": entry["licence"], "source": source}
    table.attrs["notes"].append(f"Data from {entry['citation']} Licence: {entry['licence']}.")
    return table


def download(
    name: str,
    folder: str | os.PathLike[str],
    *,
    cache: str | os.PathLike[str] | None = None,
    mirror: str | None = None,
) -> list[Path]:
    """Put a public data set's files in a folder, as their authors wrote them, and list them.

    >>> zoo.datasets.download("pst_turi2017", "raw")

    Args:
        name: As for `fetch`, which gives the same data as a trial table.
        folder: It is made if need be. A file there that differs from the authors' is an error.
        cache: As for `fetch`.
        mirror: As for `fetch`.
    """
    files = _cached(name, cache, mirror)
    copies = {Path(folder).expanduser() / file: path for file, path in files.items()}
    for copy, path in copies.items():
        if copy.exists() and copy.read_bytes() != path.read_bytes():
            raise FileExistsError(
                f"{copy} exists, and is not the authors' file. Move it, or give another folder."
            )
    for copy, path in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists():
            shutil.copyfile(path, copy)
    return list(copies)


def _version(entry: dict[str, Any]) -> str:
    return f"{entry['commit']}/{entry['folder']}".rstrip("/")


def _cached(name: str, cache: str | os.PathLike[str] | None, mirror: str | None) -> dict[str, Path]:
    entries = catalogue()
    if name not in entries:
        raise ValueError(f"There is no public data set {name!r}. Choose from {', '.join(entries)}.")
    entry = entries[name]
    root = cache or os.environ.get("ZOO_DATA_CACHE") or pooch.os_cache("decision-zoo")
    host = mirror or os.environ.get("ZOO_DATA_MIRROR") or _HOST
    place = f"{entry['repository']}/{_version(entry)}"
    address, folder = f"{host.rstrip('/')}/{place}", Path(root).expanduser() / place
    return _retrieved(name, entry["sha256"], address, folder)


def _retrieved(name: str, checksums: dict[str, str], address: str, folder: Path) -> dict[str, Path]:
    """Each file's place in the cache. Only those absent or damaged are downloaded."""
    files = {file: folder / file for file in checksums}
    needed = [
        file
        for file, path in files.items()
        if not path.is_file() or pooch.file_hash(str(path)) != checksums[file]
    ]
    if not needed:
        return files
    # Made first, so that a folder we cannot write to is not blamed on the network.
    for parent in {path.parent for path in files.values()}:
        parent.mkdir(parents=True, exist_ok=True)
    _log.warning(f"Downloading {count(len(needed), 'file')} of {name}, to keep for next time.")

    def retrieve(file: str) -> None:
        path = files[file]
        try:
            pooch.retrieve(f"{address}/{file}", checksums[file], path.name, path.parent)
        except ValueError as error:
            # Pooch and requests raise this for an address too, and only its text tells them apart.
            if "does not match the known hash" not in str(error):
                raise ValueError(
                    f"Cannot download from {address!r}: {error} Give mirror= or ZOO_DATA_MIRROR as "
                    "a web address that starts with https:// or http://. For a folder on this "
                    "machine, pass cache=."
                ) from error
            raise ConnectionError(
                f"{address}/{file} does not match its checksum, and was discarded. A proxy or a "
                "login page may have answered in its place. Try again on another network."
            ) from error
        except requests.RequestException as error:
            raise ConnectionError(
                f"Could not download {address}/{file} ({_reason(error)}). If this machine is "
                f"offline, run zoo.datasets.fetch({name!r}) on one that is not, and copy its cache "
                f"so that the files are in {folder}; or pass mirror=. "
                "zoo.datasets.load('valence_feedback') is simulated, and needs no network."
            ) from error

    # Pooch would announce each of some 200 small files.
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            list(pool.map(retrieve, needed))
    finally:
        logger.disabled = was_disabled
    return files


def _reason(error: requests.RequestException) -> str:
    if error.response is None:
        return "no connection"
    return f"the server answered {error.response.status_code}"
