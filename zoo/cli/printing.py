"""Models and fits as text for a terminal or a log."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill

import pandas as pd
import xarray as xr

import zoo
from zoo import record
from zoo.families.lookup import describe
from zoo.families.meanings import effects_meaning, summary_meaning
from zoo.reading.notes import count

_WIDTH = 100


def models() -> str:
    described = zoo.models()["description"]
    width = max(map(len, described.index)) + 2
    return "\n".join(f"{name:<{width}}{text}" for name, text in described.items())


def card(name: str) -> str:
    found = zoo.card(name)
    lines = [f"{name}: {found.description}", f"Columns: {', '.join(found.columns)}", ""]
    width = max((len(each.name) + 2 for each in found.parameters), default=0)
    for each in found.parameters:
        prior = f"Normal({each.prior.mean:g}, {each.prior.sd:g}) on the {each.link} scale"
        if each.width_of:
            prior += f" of its share of the room about {each.width_of}"
        unit = f" ({each.unit})" if each.unit else ""
        constant = each.default is not None and each.default_for is None
        default = f"; fixed at {each.default:g} by default" if constant else ""
        lines += [f"{each.name:<{width}}{each.meaning}{unit}", f"{'':<{width}}{prior}{default}"]
    return "\n".join(
        [*lines, "", *(fill(x, _WIDTH) for x in (found.citation, found.caveat))]
    ).strip()


def fit(result: xr.DataTree) -> str:
    model = result.attrs["model"]
    method = result.attrs["method"]
    trials = record.trials(result)
    people = count(trials["participant"].nunique(), "participant")
    head = [
        f"{model} by {method}, on {count(len(trials), 'row')} from {people}, "
        f"seed {result.attrs['seed']}",
        *(fill(f"- {note}", _WIDTH) for note in record.recorded(result, "notes")),
    ]
    description = describe(result)
    summary = f"{description.summary_title}: {summary_meaning(result)}"
    parts = ["\n".join(head), f"{summary}\n{table(zoo.summary(result))}"]
    effects = zoo.effects(result)
    if (effects["term"] != "Intercept").any():
        parts.append(f"{description.effects_title}: {effects_meaning(result)}\n{table(effects)}")
    return "\n\n".join(parts)


def table(frame: pd.DataFrame) -> str:
    def number(value: float) -> str:
        return f"{value:.2e}" if 0 < abs(value) < 0.01 else f"{value:.3f}"

    labelled = frame.index.name is not None
    return frame.rename_axis(None).to_string(index=labelled, float_format=number)


@contextmanager
def without_verdict_warning() -> Iterator[None]:
    """The verdict is printed with the estimates, so its warning would only repeat it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", zoo.ConvergenceWarning)
        yield
