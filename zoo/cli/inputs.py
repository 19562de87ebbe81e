"""From parsed arguments to tables, designs and models."""

import inspect
import runpy
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

import zoo
from zoo.cli.values import label, number_or_text
from zoo.simulation.study import Model, card_of

_TASK_OPTIONS = ("participants", "trials", "sessions", "deadline", "experiment")


def given(arguments: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The options that the user set, so that the Python call keeps its own defaults."""
    return {name: x for name in names if (x := getattr(arguments, name, None)) is not None}


def keywords(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]


def refuse(names: Iterable[str], what: str) -> None:
    for name in names:
        raise ValueError(f"The option `{name}` does not apply to {what}.")


def options_of(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """All its parameters after the first. A plot's `**options` are those of `zoo.check`."""
    _, *own = inspect.signature(function).parameters.values()
    named = {each.name: each for each in own if each.kind is not each.VAR_KEYWORD}
    return named if len(named) == len(own) else options_of(zoo.check) | named


def run_model_file(path: Path) -> None:
    """Run a user's Python file, which may register its cards or merely define them."""
    before = [zoo.card(name) for name in zoo.models().index]
    if not path.is_file():
        raise FileNotFoundError(f"There is no model file at {path.absolute()}.")
    try:
        for each in runpy.run_path(str(path)).values():
            if isinstance(each, zoo.Card):
                zoo.register(each)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise ValueError(
            f"The model file {path}{''.join(lines[-1:])} failed: {type(error).__name__}: {error}"
        ) from error
    if before == [zoo.card(name) for name in zoo.models().index]:
        raise ValueError(f"{path} neither registers a zoo.Card nor assigns one to a name.")


def read(source: Any, arguments: Namespace) -> pd.DataFrame:
    options = given(arguments, keywords(zoo.read))
    if "keep" in options:
        options["keep"] = _kept(options["keep"])
    return zoo.read(source, **options)


def trials(arguments: Namespace) -> pd.DataFrame:
    if len(given(arguments, ["data", "example", "dataset"])) != 1:
        raise ValueError("Give exactly one of a data file, --example and --dataset.")
    if arguments.example:
        return read(zoo.datasets.load(arguments.example), arguments)
    return read(arguments.data or zoo.datasets.fetch(arguments.dataset), arguments)


def design(arguments: Namespace, models: Collection[Model]) -> pd.DataFrame | None:
    """None stands for a fit's own design."""
    options = given(arguments, _TASK_OPTIONS)
    if arguments.design is not None:
        refuse(options, "--design")
        return read(arguments.design, arguments)
    if arguments.task is None:
        if any(isinstance(each, xr.DataTree) for each in models):
            refuse(given(arguments, [*options, *keywords(zoo.read)]), "a fit's own design")
            return None
        refuse(set(options) - {"participants"}, "a model's usual design; add --task")
        first, *others = map(card_of, models)
        if any(each.task.name != first.task.name for each in others):
            raise ValueError("These models are of different tasks. Give --design.")
        return read(zoo.datasets.design(first, **options), arguments)
    task = getattr(zoo.datasets, f"{arguments.task}_task")
    own = inspect.signature(task).parameters
    refuse([name for name in options if name not in own], f"the {arguments.task} task")
    return read(task(**options), arguments)


def progress(arguments: Namespace) -> bool:
    return sys.stderr.isatty() if arguments.progress is None else arguments.progress


def fit_options(arguments: Namespace) -> dict[str, Any]:
    names = [name for name in keywords(zoo.fit) if name not in keywords(zoo.read)]
    return given(arguments, names) | {"progress": progress(arguments)}


def exported(arguments: Namespace, known: Collection[str]) -> list[tuple[str, Path]]:
    tables = list((arguments.exports or {}).items())
    for name, _ in tables:
        if name not in known:
            raise ValueError(f"--export here takes {', '.join(known)}; not {name!r}.")
    return tables


def tables_in(kind: Any) -> list[str]:
    """The names of the tables in a class of results, the main one first."""
    return [each.name for each in fields(kind) if each.type is pd.DataFrame]


def schedule(arguments: Namespace) -> dict[str, Any]:
    source = getattr(arguments, "schedule", None)
    if source is None:
        return {}
    return {"schedule": source if source == "stationary" else zoo.read(source)}


def parameters(arguments: Namespace) -> dict[str, Any]:
    values = dict(arguments.values or {})
    if arguments.parameters is None:
        return values
    table = zoo.read(arguments.parameters)
    if "participant" not in table or table["participant"].duplicated().any():
        raise zoo.DataError(
            f"{arguments.parameters} needs a 'participant' column, with each id once."
        )
    own = {str(name): each.to_dict() for name, each in table.set_index("participant").items()}
    if both := set(own) & set(values):
        raise ValueError(f"{both.pop()} is in both --set and --parameters. Give it once.")
    return own | values


def named_fits(texts: list[str]) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for text in texts:
        name, equals, path = text.partition("=")
        if not (name and equals) or Path(text).exists():
            name = Path(text).stem
            path = text
        if name in paths:
            raise ValueError(f"Two fits are called {name!r}. Name them, as in first={text}.")
        paths[name] = Path(path)
    return paths


def saved_among(models: list[str]) -> list[str]:
    """Those that name a file, and not a model."""
    names = zoo.models().index
    return [x for x in models if x not in names and (Path(x).suffix or Path(x).exists())]


def by_event(texts: list[str]) -> Any:
    """One column or number for all events, or else a dict of them by event."""
    pairs = [text.rpartition("=")[::2] for text in texts]
    values = {event: number_or_text(value) for event, value in pairs}
    if len(values) < len(texts) or ("" in values and len(values) > 1):
        raise ValueError(f"Give one value, or EVENT=VALUE once for each event; not {texts}.")
    return values.get("", values)


def _kept(texts: list[str]) -> dict[str, list[Any] | None]:
    wanted: dict[str, list[Any] | None] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if name in wanted and (not equals or wanted[name] is None):
            raise ValueError(f"--keep names {name!r} both alone and again. Give one form.")
        # A column may hold 1 as a number or as text.
        values = [*(wanted.get(name) or []), value, label(value)]
        wanted[name] = list(dict.fromkeys(values)) if equals else None
    return wanted
