"""A run on disk, so that a killed fit can go on. The file holds arrays and text, and no code."""

import io
import json
import time
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from zoo import record
from zoo.errors import warn
from zoo.inference.sampler import Sampler
from zoo.inference.stored import fingerprint
from zoo.inference.sweeps.state import Position, Run, Tuning
from zoo.problem.problem import Problem
from zoo.storage import check_writable, write_whole

_COUNTS = [each.name for each in fields(Run) if each.type is int]
_INCIDENTAL = ("cores", "progress", "checkpoint")  # settings that change no draw
_REST = 20  # after a save, the next waits this many times as long as it took


def seed_in(path: Any) -> int | None:
    """The seed of the fit that left this checkpoint, if there is one."""
    saved = _read(Path(path).expanduser())
    return None if saved is None else json.loads(str(saved["fit"]))["seed"]


class Checkpoint:
    """Without `sampler.checkpoint`, it does nothing."""

    def __init__(self, problem: Problem, sampler: Sampler, seed: int) -> None:
        self.path = None if sampler.checkpoint is None else Path(sampler.checkpoint).expanduser()
        if self.path is None:
            return
        check_writable(self.path)
        self.due = time.monotonic()
        fit = {
            "model": problem.setup.card.name,
            "trials": [len(problem.scored), f"{fingerprint(problem):.11g}"],
            "options": problem.options,
            "settings": {x: each for x, each in asdict(sampler).items() if x not in _INCIDENTAL},
            "seed": seed,
            "versions": record.versions(),
        }
        self.fit = record.to_json(fit)

    def save(self, run: Run) -> None:
        if self.path is None or (began := time.monotonic()) < self.due:
            return
        arrays: dict[str, Any] = {name: getattr(run, name) for name in _COUNTS} | vars(run.tuning)
        for name in vars(run.positions[0]):
            arrays[f"chains_{name}"] = [getattr(each, name) for each in run.positions]
        arrays |= {f"draws_{name}": each for name, each in run.kept().items()}
        content = io.BytesIO()
        np.savez(content, fit=self.fit, **arrays)
        try:
            write_whole(content.getvalue(), self.path)
        except OSError as error:  # a full disk must not cost the fit itself
            warn(f"{error} Sampling goes on without a checkpoint.", RuntimeWarning)
            self.path = None
        self.due = time.monotonic() + _REST * (time.monotonic() - began)

    def load(self) -> Run | None:
        if self.path is None or (saved := _read(self.path)) is None:
            return None
        ours, theirs = json.loads(self.fit), json.loads(str(saved["fit"]))
        if differing := [name for name in ours if ours[name] != theirs.get(name)]:
            raise ValueError(
                f"The checkpoint {self.path} is of another fit, which differs in its "
                f"{' and '.join(differing)}. Delete it to start afresh, or name another file."
            )
        chains = zip(*(saved[f"chains_{each.name}"] for each in fields(Position)), strict=True)
        draws = {x.removeprefix("draws_"): a for x, a in saved.items() if x.startswith("draws_")}
        return Run(
            Tuning(*(saved[each.name] for each in fields(Tuning))),
            [Position(*each) for each in chains],
            **{name: int(saved[name]) for name in _COUNTS},
            draws=[draws] if draws else [],
        )


def _read(path: Path) -> dict[str, np.ndarray] | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return {"fit": saved["fit"], **saved}
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise ValueError(
            f"{path} is not a checkpoint, or is damaged. Delete it, or name another file."
        ) from error
