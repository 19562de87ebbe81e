"""A report's verdict, estimates and ranking. Each function yields the blocks of one section."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import pandas as pd

from zoo import plots
from zoo.comparison.result import Comparison
from zoo.families.lookup import family_of
from zoo.families.meanings import effects_meaning, summary_meaning
from zoo.plots.estimates import effects_figure, participants_figure
from zoo.plots.labels import median_note, reference_note
from zoo.reporting.blocks import (
    Block,
    Heading,
    Items,
    Text,
    attempt,
    by_participant,
    image,
    table,
    tables,
)
from zoo.reporting.subject import Subject
from zoo.results.bayes_factors import COLUMNS as BAYES_FACTOR_COLUMNS

_FIGURES = {
    "rhat": "Largest R-hat, population level",
    "ess": "Smallest bulk effective sample size, population level",
    "tail_ess": "Smallest tail effective sample size, population level",
    "participant_rhat": "Largest R-hat of a participant",
    "divergences": "Divergent or stuck draws",
    "draws": "Draws",
    "participants": "Participants",
    "unconverged": "Participants for whom the optimiser did not converge",
    "unconfirmed": "Participants whose optimum only one start reached",
}


def verdict(subject: Subject) -> Iterator[Block]:
    judged = subject.verdict
    yield Text(f"The fit {'met' if judged.ok else 'did not meet'} the criteria for convergence.")
    yield Items([*judged.problems, *judged.remarks])
    rows = [
        (_FIGURES.get(name, name), f"{value:.3f}" if "rhat" in name else f"{value:,.0f}")
        for name, value in judged.figures.items()
    ]
    yield table("Diagnostics", pd.DataFrame(rows, columns=["", "value"]))


def summary(subject: Subject) -> Iterator[Block]:
    caption = f"{subject.description.summary_title}: {summary_meaning(subject.fit)}"
    yield table(caption, _with_errors(subject.description.summary(), subject))


def estimates(subject: Subject) -> Iterator[Block]:
    yield from summary(subject)
    fit = subject.fit
    description = subject.description
    family = family_of(fit)
    effects = _with_errors(subject.effects.copy(), subject)
    effects["scale"] = [description.effect_unit(name) for name in effects["parameter"]]
    has_terms = bool((effects["term"] != "Intercept").any())
    yield from attempt("The table of differences", _contrasts, subject)
    caption = f"{description.effects_title}: {effects_meaning(fit)}.{reference_note(effects)}"
    tests = [name for name in BAYES_FACTOR_COLUMNS if name in effects]
    yield table(caption, effects.drop(columns=tests), folded=not has_terms)
    if tests and effects["log_bf"].notna().any():
        tested = effects.loc[effects["log_bf"].notna(), ["parameter", "term", *tests]]
        caption = "Each term against none: the natural log of its Bayes factor, under its prior"
        yield table(caption, tested.loc[:, (tested != "").any()], folded=not has_terms)
    if has_terms:
        yield image("Effects and their intervals", effects_figure(fit, subject.verdict))
    yield from attempt("The Bayes factors", tables, description.evidence)
    if "estimates" in family.tables:
        yield image("Each participant's estimates", participants_figure(fit, subject.verdict))
        own = family.estimates(fit)
        yield by_participant(f"Each participant's estimates.{median_note(own, own)}", own)


def _contrasts(subject: Subject) -> Iterator[Block]:
    if len(subject.contrasts):
        caption = f"Differences between levels, in natural units: {summary_meaning(subject.fit)}"
        yield table(caption, _with_errors(subject.contrasts.drop(columns="given"), subject))


def _with_errors(frame: pd.DataFrame, subject: Subject) -> pd.DataFrame:
    return frame if subject.sampled else frame.rename(columns={"sd": "se"})


def ranking(result: Comparison) -> Iterator[Block]:
    yield table("The models, best first", pd.DataFrame(result).reset_index(names="model"))
    yield image("Each model's difference from the best", plots.comparison(result))


def for_each(
    subjects: Mapping[str, Subject], make: Callable[[Subject], Iterable[Block]]
) -> Iterator[Block]:
    for name, subject in subjects.items():
        yield Heading(name)
        yield from make(subject)
