"""The options that commands share. Each is stored under the name that the Python call gives it."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.cli.values import NamesOrAll, Pairs, encoding, label, prior

TASKS = ("valence", "reaching")
SOURCES = ("population", "posterior", "prior")
EXAMPLES = ("valence_feedback", "reaching_bandit")


def add_pairs(
    group: Any, flag: str, dest: str, form: str, convert: Callable[[str], Any], meaning: str
) -> None:
    group.add_argument(
        flag, dest=dest, action=Pairs, const=convert, metavar=form, help=f"{meaning}; repeatable"
    )


def add_output(command: Any, form: str, meaning: str, *, required: bool = False) -> None:
    command.add_argument("-o", "--output", type=Path, metavar=form, help=meaning, required=required)


def add_names(group: Any, flag: str, form: str, meaning: str, **how: Any) -> None:
    group.add_argument(flag, nargs="+", action="extend", metavar=form, help=meaning, **how)


def add_plot(command: Any) -> None:
    command.add_argument("--plot", type=Path, metavar="FILE", help="as .png, .pdf or .svg")


def add_exports(command: Any, tables: str = "summary, effects, estimates, latents") -> None:
    meaning = f"write a table ({tables}) as .csv, .tsv, .xlsx or .parquet"
    add_pairs(command, "--export", "exports", "TABLE=FILE", Path, meaning)


def add_progress(command: Any) -> None:
    command.add_argument(
        "--progress", action=argparse.BooleanOptionalAction, help="default: only in a terminal"
    )


def add_model(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the model")
    meaning = (
        "on the link scale; or NAME='95%% between A and B' in natural units; NAME=spread:0.2,... "
        "for other fields; for anova, TERM=SCALE"
    )
    add_pairs(group, "--prior", "priors", "NAME=MEAN,SD", prior, meaning)
    add_pairs(group, "--fixed", "fixed", "NAME=VALUE", float, "hold a parameter, in natural units")
    add_names(group, "--free", "NAME", "fit what rests, or add it: collapse, stickiness, lapse")
    group.add_argument(
        "--formula", dest="formulas", action="append", metavar="'NAME ~ TERMS'", help="repeatable"
    )
    group.add_argument(
        "--correlate",
        nargs="*",
        action=NamesOrAll,
        metavar="NAME",
        help="these parameters, or all",
    )
    add_names(group, "--factors", "COLUMN", "for factorial_ddm or anova")
    group.add_argument(
        "--misses", choices=["model", "condition", "ignore"], help="how to treat missed trials"
    )
    add_units(group)


def add_units(group: Any) -> None:
    group.add_argument(
        "--rt-range", nargs=2, type=float, metavar="SECONDS", help="what the RTs were trimmed to"
    )
    group.add_argument("--correct", metavar="COLUMN", help="each trial's correct option")
    group.add_argument("--outcome-scale", type=float, metavar="X", help="the outcomes' divisor")
    group.add_argument("--initial-value", type=float, metavar="X", help="values before learning")
    group.add_argument("--initial-context", type=float, metavar="X", help="the context's value")
    group.add_argument("--contaminant", type=float, metavar="X", help="share of stray responses")
    group.add_argument(
        "--stray-window", type=float, metavar="SECONDS", help="their range, without a deadline"
    )


def add_fitting(command: argparse.ArgumentParser, method: str) -> None:
    group = command.add_argument_group("fitting")
    group.add_argument(
        "--method", choices=["auto", "sweeps", "nuts", "map", "mle"], help=f"default: {method}"
    )
    group.add_argument("--seed", type=int, metavar="N", help="default: drawn, and printed")
    add_sampler(group)
    group.add_argument("--starts", type=int, metavar="N", help="starting points, for map or mle")
    group.add_argument("--backend", choices=["numba", "jax"], help="default: numba")
    add_progress(group)


def add_sampler(group: Any) -> None:
    group.add_argument("--draws", type=int, metavar="N", help="per chain; default: as needed")
    group.add_argument("--tune", type=int, metavar="N", help="warm-up draws per chain")
    group.add_argument("--chains", type=int, metavar="N", help="default: 4")
    group.add_argument("--cores", type=int, metavar="N", help="chains that run at once")
    group.add_argument("--target-accept", type=float, metavar="X", help="between 0 and 1")


def add_reading(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading the table")
    add_pairs(group, "--column", "columns", "OURS=YOURS", str, "as in participant=subj")
    group.add_argument("--rt-unit", choices=["s", "ms"], help="default: s")
    group.add_argument(
        "--upper",
        type=label,
        metavar="CHOICE",
        help="of two choices, the one that is 1, or the upper boundary",
    )
    for flag, kind, form, meaning in (
        ("--missed-rt", float, "X", "an RT that marks a missed trial"),
        ("--missed-choice", str, "CHOICE", "a choice that marks a missed trial"),
        ("--missing", str, "TEXT", "a text that stands for an empty cell"),
        ("--keep", str, "COLUMN[=VALUE]", "keep the rows with this value, or with any"),
    ):
        group.add_argument(
            flag, type=kind, action="append", metavar=form, help=f"{meaning}; repeatable"
        )
    group.add_argument("--decimal", metavar="MARK", help="'.' or ','")
    group.add_argument("--separator", metavar="CHARACTER", help="between cells")
    group.add_argument("--encoding", type=encoding, metavar="NAME", help="default: UTF-8")
    group.add_argument("--sheet", metavar="NAME", help="in a workbook")
    group.add_argument("--header-row", type=int, metavar="N", help="counting from 1")


def add_jobs(group: Any) -> None:
    group.add_argument(
        "--workers", dest="executor", type=int, metavar="N", help="processes; default: one a core"
    )
    group.add_argument(
        "--folder", type=Path, help="keep finished fits here, so that the same command resumes"
    )


def add_source(command: argparse.ArgumentParser, meaning: str) -> None:
    source = command.add_argument_group("the data (one of these)")
    source.add_argument("data", nargs="?", type=Path, help=meaning)
    source.add_argument("--example", choices=EXAMPLES, help="built-in simulated data, offline")
    source.add_argument("--dataset", metavar="NAME", help="a public data set, downloaded once")


def add_checks(command: argparse.ArgumentParser, seed: str) -> None:
    group = command.add_argument_group("conditions, curves and predictive checks")
    group.add_argument(
        "--by", nargs="*", action="extend", metavar="COLUMN", help="the conditions; alone, none"
    )
    group.add_argument("--along", metavar="COLUMN", help="what curves run along; default: trials")
    group.add_argument("--bins", type=int, metavar="N", help="the most points on a curve")
    add_names(group, "--quantiles", "X", "of RT; default: 0.1 0.3 0.5 0.7 0.9", type=float)
    group.add_argument("--correct", metavar="COLUMN", help="each trial's correct option")
    group.add_argument("--draws", type=int, metavar="N", help="simulated data sets; default: 200")
    group.add_argument("--source", choices=SOURCES, help="of the simulated people's parameters")
    group.add_argument("--seed", type=int, metavar="N", help=f"default: {seed}")
    add_switch(group, "--one-step-ahead", "follow the observed history")
    add_schedule(group)


def add_switch(group: Any, flag: str, meaning: str) -> None:
    group.add_argument(flag, action="store_true", default=None, help=meaning)


def add_design(command: argparse.ArgumentParser, *, sized: bool = True) -> None:
    source = command.add_mutually_exclusive_group()
    source.add_argument("--design", type=Path, metavar="FILE", help="a table of trials")
    source.add_argument("--task", choices=TASKS, help="default: the model's usual design")
    group = command.add_argument_group("a built-in task")
    if sized:
        group.add_argument("--participants", type=int, metavar="N", help="reaching: in each group")
    group.add_argument("--trials", type=int, metavar="N", help="in each session and context")
    group.add_argument("--sessions", type=int, metavar="N", help="valence only")
    group.add_argument("--deadline", type=float, metavar="SECONDS", help="valence only")
    group.add_argument("--experiment", type=int, choices=[1, 2, 3], help="reaching only")


def add_schedule(group: Any) -> None:
    group.add_argument(
        "--schedule", metavar="FILE", help="a table of what each option pays, or 'stationary'"
    )
