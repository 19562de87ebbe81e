"""The commands that simulate many studies and fit each: recovery and power."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import zoo
from zoo.cli import inputs, outputs
from zoo.cli.exits import Exit
from zoo.cli.inputs import given

_JOB = ("replications", "executor", "folder")


def recover(arguments: Namespace) -> Exit:
    several = len(arguments.models) > 1
    kind = zoo.ModelRecovery if several else zoo.Recovery
    models, tables = _prepared(arguments, arguments.models, kind)
    options = _options(arguments, ["source", "true_priors", "criterion"])
    design = inputs.design(arguments, models.values())
    if several:
        matrix = zoo.recover_models(models, design, **options)
        return _published(arguments, matrix, matrix.scores["ok"].all(), tables, zoo.plots.confusion)
    inputs.refuse(given(arguments, ["criterion"]), "a single model")
    (model,) = models.values()
    result = zoo.recover(model, design, **options)
    return _published(arguments, result, result.verdicts["ok"].all(), tables, zoo.plots.recovery)


def power(arguments: Namespace) -> Exit:
    models, tables = _prepared(arguments, [arguments.model], zoo.Power)
    (model,) = models.values()
    options = _options(arguments, ["values", "spreads"])
    if arguments.correlations:
        options["correlations"] = {(a, b): float(r) for a, b, r in arguments.correlations}
    design = inputs.design(arguments, [model])
    result = zoo.power(model, design, participants=arguments.sizes, **options)
    return _published(arguments, result, result.verdicts["ok"].all(), tables, zoo.plots.power)


def _prepared(
    arguments: Namespace, texts: list[str], kind: Any
) -> tuple[dict[str, Any], list[tuple[str, Path]]]:
    """The models or fits by name, and the tables to write, whose paths are checked."""
    known = inputs.tables_in(kind)
    tables = inputs.exported(arguments, known)
    if arguments.output:
        tables.append((known[0], arguments.output))
    saved = inputs.saved_among(texts)
    paths = inputs.named_fits(saved)
    written = [path for _, path in tables]
    outputs.check_paths(arguments, plot=arguments.plot, tables=written, sources=paths.values())
    models = {name: name for name in texts if name not in saved}
    fits = {name: zoo.load(path) for name, path in paths.items()}
    if len(models | fits) < len(texts):
        raise ValueError("Two of the models have one name. Name a fit, as in first=fit.nc.")
    return models | fits, tables


def _options(arguments: Namespace, own: list[str]) -> dict[str, Any]:
    job = given(arguments, [*_JOB, *own])
    return inputs.fit_options(arguments) | job | inputs.schedule(arguments)


def _published(
    arguments: Namespace, result: Any, ok: bool, tables: list[tuple[str, Path]], draw: Callable
) -> Exit:
    print(f"{result}\n\nSeed {result.seed}.")
    for name, path in tables:
        outputs.save_table(getattr(result, name), path)
    if arguments.plot:
        outputs.save_plot(draw(result), arguments.plot)
    return Exit.OK if ok and not result.failures else Exit.VERDICT
