"""The commands that fit, rank and simulate. Every one checks its output paths before it starts."""

import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

import zoo
from zoo import record
from zoo.api.fitting import can_resume
from zoo.cli import exports, inputs, outputs, printing, results, studies
from zoo.cli.exits import Exit, say
from zoo.cli.inputs import given, keywords
from zoo.errors import NoCheckpointWarning
from zoo.families.lookup import family_named
from zoo.inference.sampler import SAMPLER_SETTINGS
from zoo.table import checks


def run(arguments: Namespace) -> Exit:
    for path in arguments.model_file:
        inputs.run_model_file(path)
    commands = [models, fit, compare, report, simulate, studies.recover, studies.power]
    commands += [results.check, results.table, results.plot, results.events]
    return {each.__name__: each for each in commands}[arguments.command](arguments)


def models(arguments: Namespace) -> Exit:
    print(printing.models() if arguments.model is None else printing.card(arguments.model))
    return Exit.OK


def fit(arguments: Namespace) -> Exit:
    zoo.card(arguments.model)
    tables = _fit_tables(arguments, arguments.model)
    outputs.check_paths(
        arguments, fit=arguments.output, page=arguments.report, tables=tables.values()
    )
    data = inputs.trials(arguments)
    options = inputs.fit_options(arguments)
    how = options.get("method", "auto"), options.get("backend", "numba")
    if arguments.output and can_resume(family_named(arguments.model), *how):
        options.setdefault("checkpoint", Path(f"{arguments.output}.checkpoint"))
    with printing.without_verdict_warning():
        if arguments.checkpoint is None:  # any checkpoint is then our idea, and not the user's
            warnings.simplefilter("ignore", NoCheckpointWarning)
        result = zoo.fit(arguments.model, data, **options)
    if arguments.output:
        outputs.save_fit(result, arguments.output)
        if "checkpoint" in options:
            options["checkpoint"].expanduser().unlink(missing_ok=True)
    code = _publish(result, tables, arguments.report, {})
    if not arguments.output:
        say("the fit was not saved; to keep one, add -o fit.nc")
    return code


def report(arguments: Namespace) -> Exit:
    checking = given(arguments, ["title", *keywords(zoo.check)])
    if not arguments.output:
        inputs.refuse(checking, "a fit's tables; add -o PAGE.html")
    result = zoo.load(arguments.fit)
    tables = _fit_tables(arguments, result.attrs["model"])
    outputs.check_paths(arguments, page=arguments.output, tables=tables.values())
    return _publish(result, tables, arguments.output, checking | inputs.schedule(arguments))


def compare(arguments: Namespace) -> Exit:
    paths = inputs.named_fits(arguments.fits)
    outputs.check_paths(
        arguments,
        page=arguments.report,
        plot=arguments.plot,
        tables=[arguments.output],
        sources=paths.values(),
    )
    if not arguments.report:
        inputs.refuse(given(arguments, ["title"]), "a ranking; add --report PAGE.html")
    if arguments.output:
        exports.check_format(arguments.output, pd.DataFrame({"model": list(paths)}))
    fits = {name: zoo.load(path) for name, path in paths.items()}
    for name, each in fits.items():
        if arguments.by:
            checks.require_columns(zoo.trials(each), [arguments.by], "--by")
        if not arguments.allow_failed and not zoo.diagnose(each).ok:
            say(f"error: {name!r} failed its verdict. Fit it again, or pass --allow-failed.")
            return Exit.VERDICT
    options = given(arguments, ["criterion", "unit", *keywords(zoo.compare)])
    options["progress"] = inputs.progress(arguments)
    options["sampler"] = given(arguments, SAMPLER_SETTINGS) or None
    result = zoo.compare(fits, **options)
    print(result)
    if arguments.output:
        outputs.save_table(pd.DataFrame(result).rename_axis("model"), arguments.output)
    if arguments.by:
        print(f"\n{printing.table(result.by(arguments.by).reset_index())}")
    if arguments.plot:
        outputs.save_plot(zoo.plots.comparison(result), arguments.plot)
    if arguments.report:
        say(f"wrote {zoo.report(result, arguments.report, fits=fits, title=arguments.title)}")
    return Exit.OK if result["ok"].all() else Exit.VERDICT


def simulate(arguments: Namespace) -> Exit:
    outputs.check_paths(arguments, tables=[arguments.output])
    options = given(arguments, keywords(zoo.simulate))
    options["seed"] = record.settled_seed(arguments.seed)
    design = inputs.design(arguments, [arguments.model])
    parameters = inputs.parameters(arguments)
    table = zoo.simulate(arguments.model, design, parameters, **options)
    outputs.save_table(table.reset_index(drop=True), arguments.output)
    people = table["participant"].nunique()
    print(f"Simulated {len(table):,} trials of {people:,} participants, seed {options['seed']}.")
    return Exit.OK


def _fit_tables(arguments: Namespace, model: str) -> dict[str, Path]:
    return dict(inputs.exported(arguments, family_named(model).tables))


def _publish(
    result: xr.DataTree, tables: dict[str, Path], page: Path | None, checking: dict[str, Any]
) -> Exit:
    verdict = zoo.diagnose(result)
    print(f"{printing.fit(result)}\n\n{verdict}", flush=True)
    for name, path in tables.items():
        table = getattr(zoo, name)(result)
        outputs.save_table(table.reset_index(drop=True) if name == "latents" else table, path)
    if page:
        say(f"wrote {zoo.report(result, page, **checking)}")
    return Exit.OK if verdict.ok else Exit.VERDICT
