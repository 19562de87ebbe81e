"""The commands, and the arguments of each."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from zoo.cli.exits import HELP
from zoo.cli.options import (
    SOURCES,
    add_checks,
    add_design,
    add_exports,
    add_fitting,
    add_jobs,
    add_model,
    add_names,
    add_output,
    add_pairs,
    add_plot,
    add_progress,
    add_reading,
    add_sampler,
    add_schedule,
    add_source,
    add_switch,
    add_units,
)
from zoo.cli.values import NamesOrAll, label, number_or_text, prior

# Public calls, by name. To look them up here would import them, which takes seconds.
TABLES = (
    "summary",
    "effects",
    "estimates",
    "contrasts",
    "correlations",
    "reliability",
    "sensitivity",
    "latents",
    "trials",
    "bayes_factors",
    "inclusion_bayes_factors",
    "two_step_selection",
)
PLOTS = (
    "learning_curves",
    "rt_distributions",
    "signature",
    "effects",
    "posteriors",
    "participants",
    "contrasts",
    "correlations",
    "bayes_factors",
    "score",
    "retest",
    "latents",
    "predictive",
    "quantile_probability",
    "defective_cdfs",
    "conditional_accuracy",
    "quantile_curves",
)
_KINDS = ("curves", "quantiles", "conditions", "contrasts", "statistics")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Raises `SystemExit` after printing help or a usage error."""
    style: dict[str, Any] = {
        "epilog": HELP,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }
    about = "Fit, compare and check models of learning and decisions."
    example = "zoo fit rlddm --example valence_feedback"
    top = argparse.ArgumentParser("zoo", description=f"{about}\n\n  {example}", **style)
    top.add_argument("--version", action="version", version=version("decision-zoo"))
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("models", "list the models, or describe one", _models),
        ("fit", "fit a model, save it and print the estimates", _fit),
        ("check", "set the data beside what saved fits predict", _check),
        ("compare", "rank saved fits of the same data", _compare),
        ("table", "give a saved fit's estimates, tests or latent variables", _table),
        ("plot", "draw a saved fit, or trials alone", _plot),
        ("report", "print a saved fit, and write its report or tables", _report),
        ("events", "write a saved fit's latent variables as BIDS events files", _events),
        ("simulate", "simulate trials from parameter values", _simulate),
        ("recover", "check that parameters, or models, can be recovered", _recover),
        ("power", "find how often studies of several sizes detect each effect", _power),
    ):
        command = commands.add_parser(name, help=summary, description=summary, **style)
        add_options(command)
        command.add_argument(
            "--model-file",
            action="append",
            default=[],
            type=Path,
            metavar="FILE.py",
            help="run this Python file, and register each zoo.Card in it; repeatable",
        )
        command.add_argument("--traceback", action="store_true", help="show where an error arose")
        if name != "models":
            command.add_argument("--overwrite", action="store_true", help="replace output files")
    if not argv or argv[0] not in commands.choices:
        return top.parse_args(argv)
    # Only a command's own parser allows options between its positional arguments.
    command = commands.choices[argv[0]]
    return command.parse_intermixed_args(argv[1:], argparse.Namespace(command=argv[0]))


def _models(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", nargs="?", help="show its parameters, priors and citation")


def _fit(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", help="a name from `zoo models`")
    add_source(command, "a file of trials, or a folder of them")
    add_output(command, "FIT.nc", "save the fit here")
    command.add_argument("--report", type=Path, metavar="PAGE.html", help="also write a report")
    add_exports(command)
    add_model(command)
    anova = command.add_argument_group("anova")
    anova.add_argument("--response", metavar="COLUMN", help="what to explain")
    anova.add_argument("--random-slopes", action=argparse.BooleanOptionalAction, help="default: on")
    add_fitting(command, "auto")
    command.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="to resume from; default: FIT.nc.checkpoint"
    )
    add_reading(command)


def _compare(command: argparse.ArgumentParser) -> None:
    _fits(command)
    command.add_argument(
        "--criterion",
        choices=["loo", "waic", "kfold", "evidence", "bic", "aic"],
        help="default: loo",
    )
    command.add_argument("--unit", choices=["trial", "participant"], help="what is held out")
    command.add_argument("--on", choices=["choices"], help="score choices, and not their RTs")
    command.add_argument(
        "--allow-failed", action="store_true", help="compare fits that failed their verdict"
    )
    command.add_argument("--seed", type=int, metavar="N", help="default: 0")
    add_output(command, "TABLE", "write the ranking as .csv, .tsv, .xlsx or .parquet")
    command.add_argument("--report", type=Path, metavar="PAGE.html", help="also write a report")
    _title(command)
    add_plot(command)
    command.add_argument("--by", metavar="COLUMN", help="give the ranking within each level too")
    group = command.add_argument_group("K-fold")
    group.add_argument("--folds", type=int, metavar="N", help="default: 10")
    add_sampler(group)
    add_jobs(group)
    add_progress(group)


def _report(command: argparse.ArgumentParser) -> None:
    command.add_argument("fit", type=Path, metavar="FIT.nc")
    add_output(command, "PAGE.html", "write the report here")
    add_exports(command)
    _title(command)
    add_checks(command, "the fit's own")


def _title(command: argparse.ArgumentParser) -> None:
    command.add_argument("--title", metavar="TEXT", help="the report's heading")


def _fits(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "fits", nargs="+", metavar="[NAME=]FIT.nc", help="by default named after their files"
    )


def _check(command: argparse.ArgumentParser) -> None:
    _fits(command)
    add_exports(command, "conditions, contrasts, curves, quantiles, statistics and so on")
    add_plot(command)
    command.add_argument("--kind", choices=_KINDS, help="which table the plot shows")
    add_checks(command, "drawn, and printed")


def _table(command: argparse.ArgumentParser) -> None:
    command.add_argument("name", choices=TABLES, metavar="TABLE", help=", ".join(TABLES))
    command.add_argument("fit", type=Path, metavar="FIT.nc")
    add_output(command, "FILE", "write it as .csv, .tsv, .xlsx or .parquet; default: print it")
    command.add_argument("--level", help="effects: population, participant, participant_sd, ...")
    _factor(command, "reliability")
    add_names(command, "--parameters", "NAME", "reliability: which to give")
    add_names(command, "--by", "FACTOR", "contrasts: at each level of these")
    _regressors(command.add_argument_group("latents"))
    command.add_argument("--seed", type=int, metavar="N", help="for sensitivity or an ANOVA")
    anova = command.add_argument_group("an ANOVA's Bayes factors")
    anova.add_argument("--against", metavar="MODEL", help="null, intercept, best, or terms")
    add_names(anova, "--models", "'TERMS'", "the candidates")
    anova.add_argument("--jointly", metavar="FACTOR", help="whose interactions enter together")
    add_switch(anova, "--matched", "inclusion: only models that differ by the term")
    anova.add_argument("--first", metavar="FACTOR", help="two-step selection: the first step's")


def _factor(command: Any, other: str) -> None:
    command.add_argument("--factor", metavar="COLUMN", help=f"for contrasts or {other}")
    add_names(command, "--levels", "LEVEL", f"{other}: which visits", type=label)


def _regressors(group: Any) -> None:
    group.add_argument(
        "--keep", nargs="*", action=NamesOrAll, metavar="COLUMN", help="these columns too, or all"
    )
    group.add_argument("--draws", type=int, metavar="N", help="posterior draws; default: 500")


def _plot(command: argparse.ArgumentParser) -> None:
    command.add_argument("name", choices=PLOTS, metavar="PLOT", help=", ".join(PLOTS))
    add_source(command, "a saved FIT.nc, or a file or folder of trials")
    add_output(command, "FILE", "as .png, .pdf or .svg", required=True)
    group = command.add_argument_group("what to show, in the plots that take it")
    add_names(group, "--parameters", "NAME", "default: all")
    add_names(group, "--measures", "COLUMN", "learning_curves: choice, accuracy, rt or any number")
    add_names(group, "--quantities", "NAME", "latents: such as value or prediction_error")
    add_names(group, "--participant", "ID", "these people alone", type=label)
    group.add_argument("--session", type=label, help="latents: which one")
    add_names(group, "--context", "CONTEXT", "latents: which ones", type=label)
    group.add_argument("--model", help="signature: any model of the task")
    group.add_argument("--score", dest="column", help="score: a number for each participant")
    _factor(group, "retest")
    group.add_argument("--kind", choices=_KINDS, help="predictive: which table")
    group.add_argument("--intercepts", action=argparse.BooleanOptionalAction, help="for effects")
    add_checks(command, "drawn")
    add_reading(command)


def _events(command: argparse.ArgumentParser) -> None:
    command.add_argument("fit", type=Path, metavar="FIT.nc")
    add_output(command, "FOLDER", "where the sub- folders go", required=True)
    command.add_argument("--task", metavar="LABEL", help="as in the names of the scans")
    for flag, form in (("--onset", "COLUMN"), ("--duration", "COLUMN_OR_SECONDS")):
        add_names(command, flag, f"[EVENT=]{form}", f"default: {flag[2:]}")
    command.add_argument("--time-unit", choices=["s", "ms"], help="of those columns; default: s")
    command.add_argument("--session", metavar="COLUMN", help="what gives ses-")
    command.add_argument("--run", metavar="COLUMN", help="what gives run-")
    labels = command.add_mutually_exclusive_group()
    add_pairs(labels, "--subject", "subjects", "ID=LABEL", str, "a participant's label after sub-")
    labels.add_argument("--subject-digits", type=int, metavar="N", help="2 makes 7 sub-07")
    _regressors(command)


def _power(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", metavar="MODEL", help="a name, or a pilot's saved FIT.nc")
    meaning = "the sizes to try, counting every group"
    add_names(command, "--participants", "N", meaning, dest="sizes", type=int, required=True)
    add_design(command, sized=False)
    add_output(command, "TABLE", "write the summary")
    add_exports(command, "estimates, verdicts")
    add_plot(command)
    group = command.add_argument_group("the true population; default: the pilot's")
    meaning = "a parameter in natural units, or a term such as alpha[group] on the link scale"
    add_pairs(group, "--set", "values", "NAME=VALUE", float, meaning)
    meaning = "over participants, on the link scale; or TERM=GROUP:SD,..."
    add_pairs(group, "--spread", "spreads", "TERM=SD", prior, meaning)
    group.add_argument(
        "--correlation",
        dest="correlations",
        nargs=3,
        action="append",
        metavar=("TERM", "TERM", "R"),
        help="repeatable",
    )
    group = command.add_argument_group("the job")
    group.add_argument("--replications", type=int, metavar="N", help="of each size; default: 100")
    add_jobs(group)
    add_schedule(group)
    add_model(command)
    add_fitting(command, "auto")
    add_reading(command)


def _simulate(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", help="a name from `zoo models`")
    add_design(command)
    meaning = "a parameter in natural units, or the design's column that holds it"
    add_pairs(command, "--set", "values", "NAME=VALUE", number_or_text, meaning)
    command.add_argument(
        "--parameters", type=Path, metavar="FILE", help="a table with a row for each participant"
    )
    add_output(command, "TABLE", "write the trials as .csv, .tsv, .xlsx or .parquet", required=True)
    command.add_argument("--seed", type=int, metavar="N", help="default: drawn, and printed")
    add_units(command.add_argument_group("the model"))
    add_reading(command)


def _recover(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "models",
        nargs="+",
        metavar="MODEL",
        help="a name, or a saved FIT.nc; with several, the confusion matrix is computed",
    )
    add_design(command)
    add_output(command, "TABLE", "write the summary, or the confusion matrix")
    add_exports(command, "estimates, scores and so on")
    add_plot(command)
    group = command.add_argument_group("the job")
    group.add_argument("--replications", type=int, metavar="N", help="default: 20")
    group.add_argument("--source", choices=SOURCES, help="of a fit's true values")
    meaning = "as --prior, but only for drawing the true values"
    add_pairs(group, "--true-prior", "true_priors", "NAME=MEAN,SD", prior, meaning)
    group.add_argument("--criterion", choices=["bic", "aic"], help="among several; default: bic")
    add_jobs(group)
    add_schedule(group)
    add_model(command)
    add_fitting(command, "auto, or a fit's own; mle among several models")
    add_reading(command)
