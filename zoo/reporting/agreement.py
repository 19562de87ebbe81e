"""A report's second finding: where a model misses the data, and what to try."""

from collections.abc import Iterator

import pandas as pd

from zoo.checks.departures import KINDS, Departure, departures
from zoo.checks.result import Check
from zoo.families.contract import Description
from zoo.reading.notes import count, in_words
from zoo.reporting.blocks import Finding
from zoo.reporting.subject import Subject
from zoo.reporting.wording import amount, interval, number
from zoo.table.factors import as_text

_MOST_PATTERNS = 3
_ONE_AT_A_TIME = "One fault can upset several statistics, so change one thing and check again."
_POINT_ESTIMATES = (
    "Point estimates are noisy, and MAP pulls them towards the prior. Either can cause a misfit, "
    "so confirm it with the default sampler."
)
_MEANINGS = {
    "accuracy": "accuracy",
    "risky": "the share of risky choices",
    "rt": "mean RT",
    "misses": "the number of missed trials",
    "upper": "the share of responses at the upper boundary",
}


def question(model: str) -> str:
    return f"Does {model} reproduce the data?"


def agreement(result: Check, model: str, subject: Subject, *, one_step_ahead: bool) -> Finding:
    found = list(_distinct(departures(result, model)))
    known = result.findings[model]
    if any("missed trials" in each for each in known):
        found = [each for each in found if each.row["statistic"] != "misses"]
    notes = [] if subject.verdict.ok else ["The fit failed its verdict, so this may be wrong."]
    scope = _scope(result, model, one_step_ahead)
    if not (found or known):
        tone, footnote = "good" if subject.verdict.ok else "gap", " ".join([*notes, scope])
        return Finding(question(model), "No clear misfit was found.", tone, (), footnote)

    # An effect that the model lacks also upsets other statistics, so it is the first to mend.
    effects = [each for each in found if each.kind == "contrasts"][:_MOST_PATTERNS]
    others = [each for each in found if each.kind != "contrasts"][:_MOST_PATTERNS]
    details = [*(_missed_effect(each.row, subject.description) for each in effects), *known]
    details += [_missed_pattern(each, result) for each in others]
    if len(details) > 1:
        notes.append(_ONE_AT_A_TIME)
    if not subject.sampled:
        notes.append(_POINT_ESTIMATES)
    if not all(" Try " in each for each in details):
        details.append(subject.description.advice())
    answer = "Not all of it. The model misses the data here:"
    return Finding(question(model), answer, "bad", details, " ".join([*notes, scope]))


def _distinct(found: list[Departure]) -> Iterator[Departure]:
    """A mean that is missed in a contrast is missed in its conditions and its curves too."""
    told = set()
    for each in found:
        statistic = each.row["statistic"]
        if each.kind not in ("conditions", "curves") or statistic not in told:
            told.add(statistic)
            yield each


def _scope(result: Check, model: str, one_step_ahead: bool) -> str:
    tables = [getattr(result, kind).dropna(subset="observed") for kind in (*KINDS, "symptoms")]
    compared = sum(int((table["model"] == model).sum()) for table in tables)
    by = f", by {in_words(result.by)}" if result.by else ""
    checks = "one-step-ahead checks, which are an easy test," if one_step_ahead else "checks"
    return (
        f"The {checks} compared {count(compared, 'statistic')} with "
        f"{count(result.draws, 'simulated data set')}{by}. A misfit is named only if chance "
        "cannot well explain it. Other patterns were not tested."
    )


def _missed_effect(row: pd.Series, description: Description) -> str:
    text = f"The effect of {row['factor']} on {_meaning(row)} ({row['contrast']}) {_beside(row)}"
    return f"{text} {description.advice_on(row['factor'], row['statistic'])}".strip()


def _missed_pattern(departure: Departure, result: Check) -> str:
    row, what = departure.row, _meaning(departure.row)
    if departure.kind == "statistics":
        label = f", at {row['label']}," if row["label"] else ""
        return f'The statistic "{row["statistic"]}"{label} {_beside(row)}'
    if departure.kind == "curves":
        along = result.along or "trial"
        place = row[along] if isinstance(row[along], str) else number(row[along])
        what += f" around {along} {place}" if result.along else f" around trial {row[along]:.0f}"
    if departure.kind == "quantiles":
        name = "RT" if row["statistic"] == "rt" else row["statistic"]
        what = f"the {row['quantile']:g} quantile of {name}"
        what += "" if row["response"] == "all" else f' for "{row["response"]}" responses'
    if levels := [f"{name} is {as_text(row[name])}" for name in result.by]:
        what = f"where {in_words(levels)}, {what}"
    return f"{what[0].upper()}{what[1:]} {_beside(row)}"


def _meaning(row: pd.Series) -> str:
    name = row["statistic"]
    if name.startswith("chose "):
        return f"the share of choices of {name.removeprefix('chose ')}"
    return _MEANINGS.get(name, f"the mean of {name}")


def _beside(row: pd.Series) -> str:
    return (
        f"is {amount(row['observed'], 's' if row['statistic'] == 'rt' else '')}, and the model "
        f"predicts {number(row['predicted'])} ({interval(row['lower'], row['upper'])})."
    )
