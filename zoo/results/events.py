"""`zoo.write_events`: the latent variables as BIDS events files."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import xarray as xr

from zoo import record, storage
from zoo.errors import refuse_rows
from zoo.inference.stored import problem_of
from zoo.inference.verdict import diagnose, warn_unless_ok
from zoo.problem.problem import Problem
from zoo.reading.notes import count
from zoo.results.event_files import Subjects, folder_of, stems_of
from zoo.results.event_times import Duration, Onset, times_of
from zoo.results.latents import beside, kept_columns, quantities_of

_TIMES = {
    "onset": {"Description": "When the event began, from the run's first volume", "Units": "s"},
    "duration": {"Description": "How long the event lasted", "Units": "s"},
    "trial_type": {"Description": "Which event of the trial this is"},
}
_STATISTICS = {
    "sd": "Posterior SD",
    "lower": "Lower end of the central 95% interval",
    "upper": "Upper end of the central 95% interval",
}


def write_events(
    fit: xr.DataTree,
    folder: str | os.PathLike[str],
    *,
    task: str | None = None,
    onset: Onset = "onset",
    duration: Duration = "duration",
    time_unit: str = "s",
    session: str | None = None,
    run: str | None = None,
    subjects: Subjects | None = None,
    keep: bool | str | Sequence[str] = (),
    draws: int = 500,
    overwrite: bool = False,
) -> list[Path]:
    """Write `zoo.latents` as BIDS events files for fMRI, and return their paths.

    >>> zoo.write_events(fit, "events", task="bandit", run="session", duration="rt")

    Each run gets a file such as `sub-07/func/sub-07_task-bandit_run-1_events.tsv`, in the order
    of its onsets, with a JSON sidecar that describes the columns. Trials that were read from BIDS
    files keep those names, unless you give `task`.

    Args:
        fit: A fit of a trial model, whose table has the onsets.
        folder: Where the `sub-` folders go. It is made if need be.
        task: The task's label in the names of your scans.
        onset: The column of times since the run's first volume. For several events in a trial,
            a column for each `trial_type`: `{"cue": "cue_onset", "outcome": "outcome_onset"}`.
            An event with an empty onset is left out, with a warning.
        duration: A column, or a number of seconds; or one of these for each `trial_type`.
        time_unit: `"s"` or `"ms"`, for those columns. `rt` and `deadline` are always in seconds.
        session: The column that gives `ses-`. By default the names have none.
        run: The column that gives `run-`. By default `run`, if the table has it.
        subjects: A dict or a function from each participant to their label after `sub-`, such as
            `"{:02d}".format`. By default their id.
        keep: Further columns of the table, as in `zoo.latents`.
        draws: How many posterior draws to use.
        overwrite: Replace files that exist. Otherwise nothing is written if any does.
    """
    problem = problem_of(fit)
    table = problem.setup.table.reset_index(drop=True)
    stems = stems_of(table, task, session, run, subjects)
    times = times_of(table, stems, onset, duration, time_unit)
    stems = stems[times.index].reset_index(drop=True)
    paths = _vacant_paths(Path(folder).expanduser(), stems.unique(), overwrite)
    warn_unless_ok(diagnose(fit))

    written = [name for name, given in (("onset", onset), ("duration", duration)) if given == name]
    kept = _as_cells(table, [name for name in kept_columns(table, keep) if name not in written])
    quantities = quantities_of(fit, problem, draws).reset_index(drop=True)
    ours = beside(quantities.loc[times.index], times).reset_index(drop=True)
    events = beside(kept.loc[times.index].reset_index(drop=True), ours)
    events = events[list(dict.fromkeys([*times, *events]))]

    described = {name: _TIMES[name] for name in times}
    described |= {name: _described(name, quantities, fit, problem) for name in quantities}
    copied = {"Description": "A column of the table that was fitted"}
    sidecar = json.dumps({name: described.get(name, copied) for name in events}, indent=2) + "\n"
    for stem, own in events.groupby(stems):
        path = paths[str(stem)]
        path.parent.mkdir(parents=True, exist_ok=True)
        text = own.to_csv(sep="\t", na_rep="n/a", index=False, lineterminator="\n")
        storage.write_whole(text.encode(), path)
        storage.write_whole(sidecar.encode(), path.with_suffix(".json"))
    return sorted(paths.values())


def _vacant_paths(folder: Path, stems: Sequence[str], overwrite: bool) -> dict[str, Path]:
    paths = {stem: folder / folder_of(stem) / f"{stem}.tsv" for stem in stems}
    every = [each for path in paths.values() for each in (path, path.with_suffix(".json"))]
    for path in every:
        # Data sets under DataLad link to files that must not change.
        if path.is_symlink() or not path.resolve().is_relative_to(folder.resolve()):
            raise PermissionError(f"{path} is a link, or lies behind one. Choose another folder.")
    taken = [path for path in every if path.exists()]
    if taken and not overwrite:
        raise FileExistsError(
            f"This would replace {count(len(taken), 'file')}, such as {taken[0]}. Choose another "
            "folder, or pass overwrite=True."
        )
    return paths


def _as_cells(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """BIDS allows no empty cell, and an event has one line."""
    kept = table[names]
    for name in kept.select_dtypes(exclude=["number", "bool"]):
        text = kept[name].astype(str)
        broken = text.str.contains(r"[\t\r\n]")
        refuse_rows(table, broken, name, "holds a tab or a line break", "Leave it out of `keep`.")
        kept[name] = text.mask(text.str.strip() == "")
    return kept


def _described(
    name: str, quantities: pd.DataFrame, fit: xr.DataTree, problem: Problem
) -> dict[str, str]:
    quantity, _, end = name.rpartition("_")
    if end in _STATISTICS and quantity in quantities:
        statistic = _STATISTICS[end]
    else:
        quantity, statistic = name, "Posterior mean" if record.is_sampled(fit) else "Estimate"
    text = f"{statistic} of {quantity} in the decision-zoo model {fit.attrs['model']}."
    if problem.setup.card.learns:
        text += " What is learned is given before the trial's outcome."
    if problem.units.outcome_scale is not None:
        text += f" Outcomes were divided by {problem.units.outcome_scale:g}."
    return {"Description": text}
