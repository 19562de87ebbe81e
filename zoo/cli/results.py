"""The commands that ask something of saved fits: checks, tables, figures and events files."""

import inspect
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

import zoo
from zoo.cli import inputs, outputs, printing
from zoo.cli.arguments import PLOTS, TABLES
from zoo.cli.exits import Exit, say
from zoo.cli.inputs import given, keywords
from zoo.table.factors import as_text


def check(arguments: Namespace) -> Exit:
    paths = inputs.named_fits(arguments.fits)
    tables = dict(inputs.exported(arguments, inputs.tables_in(zoo.Check)))
    outputs.check_paths(
        arguments, plot=arguments.plot, tables=tables.values(), sources=paths.values()
    )
    if not arguments.plot:
        inputs.refuse(given(arguments, ["kind"]), "a check's tables; add --plot FILE")
    fits = {name: zoo.load(path) for name, path in paths.items()}
    result = zoo.check(fits, **given(arguments, keywords(zoo.check)) | inputs.schedule(arguments))
    print(f"{result}\n\nSeed {result.seed}.")
    for name, path in tables.items():
        outputs.save_table(getattr(result, name), path)
    if arguments.plot:
        outputs.save_plot(zoo.plots.predictive(result, arguments.kind), arguments.plot)
    return _judged({paths[name]: fit for name, fit in fits.items()})


def table(arguments: Namespace) -> Exit:
    options = _options(arguments, zoo, TABLES)
    outputs.check_paths(arguments, tables=[arguments.output])
    fit = zoo.load(arguments.fit)
    found = getattr(zoo, arguments.name)(fit, **options)
    if arguments.name in ("latents", "trials"):  # Their index is the input's, and says nothing.
        found = found.reset_index(drop=True)
    if medians := found.attrs.get("medians"):
        say(f"these are posterior medians, and not means: {', '.join(medians)}")
    if arguments.output:
        outputs.save_table(found, arguments.output)
    else:
        print(printing.table(found))
    return _judged({arguments.fit: fit})


def plot(arguments: Namespace) -> Exit:
    options = _options(arguments, zoo.plots, PLOTS) | inputs.schedule(arguments)
    for name in ("by", "participant"):  # Some plots take only one.
        if len(options.get(name, ())) == 1:
            (options[name],) = options[name]
    outputs.check_paths(arguments, plot=arguments.output)
    draw, fits = getattr(zoo.plots, arguments.name), {}
    if arguments.data and arguments.data.suffix.lower() == ".nc":
        inputs.refuse(given(arguments, ["example", "dataset", *keywords(zoo.read)]), "a saved fit")
        fits[arguments.data] = zoo.load(arguments.data)
    elif next(iter(inspect.signature(draw).parameters)) not in ("data", "source"):
        raise ValueError(f"The plot {arguments.name} needs a saved fit, whose name ends in .nc.")
    source = fits[arguments.data] if fits else inputs.trials(arguments)
    outputs.save_plot(draw(source, **options), arguments.output)
    return _judged(fits)


def events(arguments: Namespace) -> Exit:
    options = given(arguments, keywords(zoo.write_events))
    options |= {x: inputs.by_event(options[x]) for x in ("onset", "duration") if x in options}
    if arguments.subjects:
        options["subjects"] = lambda person: arguments.subjects.get(as_text(person))
    if arguments.subject_digits:
        options["subjects"] = lambda person: as_text(person).zfill(arguments.subject_digits)
    fit = zoo.load(arguments.fit)
    with printing.without_verdict_warning():
        print(*zoo.write_events(fit, arguments.output, **options), sep="\n")
    return _judged({arguments.fit: fit})


def _options(arguments: Namespace, module: Any, calls: tuple[str, ...]) -> dict[str, Any]:
    """Of those that any of the calls takes, the ones given. The chosen call must take them all."""
    offered = [x for name in calls for x in inputs.options_of(getattr(module, name))]
    function = getattr(module, arguments.name)
    options, own = given(arguments, offered), inputs.options_of(function)
    inputs.refuse([name for name in options if name not in own], arguments.name)
    for name, each in own.items():
        if each.default is each.empty and name not in options:
            raise ValueError(f"{arguments.name} needs --{'score' if name == 'column' else name}.")
    return options


def _judged(fits: Mapping[Path, xr.DataTree]) -> Exit:
    failed = [path for path, fit in fits.items() if not zoo.diagnose(fit).ok]
    for path in failed:
        say(f"warning: {path} failed its verdict. `zoo report {path}` says why.")
    return Exit.VERDICT if failed else Exit.OK
