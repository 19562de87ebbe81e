"""A report's third finding: the effects in the formulas, or else the typical values."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from zoo.families.contract import Description
from zoo.reading.notes import count, in_words
from zoo.reporting.blocks import Finding, gap
from zoo.reporting.subject import Subject
from zoo.reporting.wording import amount, interval, number

_QUESTION = "What are the main effects?"
_MOST_LISTED = 10


class _Effect(NamedTuple):
    parameter: str
    cause: str
    sentence: str
    row: pd.Series

    @property
    def is_clear(self) -> bool:
        return self.row["lower"] > 0 or self.row["upper"] < 0


def main_effects(subject: Subject) -> Finding:
    try:
        effects = [*_differences(subject), *_further(subject)]
    except ValueError as error:
        return Finding(_QUESTION, gap("The list of effects", error).text, "gap")
    if effects:
        answer, details, footnote = _of_effects(effects)
    else:
        answer = "No condition or covariate is in the model, so no effect was tested."
        details = list(_typical_values(subject.description))
        footnote = "These are the typical participant's values. To test an effect, add `formulas=`."
    if not subject.verdict.ok:
        footnote = f"The fit failed its verdict, so these numbers may be wrong. {footnote}"
    return Finding(_QUESTION, answer, "plain" if subject.verdict.ok else "gap", details, footnote)


def _of_effects(effects: list[_Effect]) -> tuple[str, list[str], str]:
    tested = [each for each in effects if each.row[["lower", "upper"]].notna().all()]
    if not tested:
        sentences = [each.sentence for each in effects]
        return "There are too few participants to test an effect.", _capped(sentences), ""
    clear = [each for each in tested if each.is_clear]
    answer = (
        f"Of {count(len(tested), 'effect')} tested, {len(clear) or 'none'} "
        f"{'have' if len(clear) > 1 else 'has'} a 95% interval that excludes zero."
    )
    shown = {each[:2] for each in clear}
    unclear: dict[str, list[str]] = {}
    for parameter, cause in dict.fromkeys(x[:2] for x in tested if x[:2] not in shown):
        unclear.setdefault(cause, []).append(parameter)
    details = _capped([each.sentence for each in clear])
    details += [f"No clear effect of {x} on {in_words(own, 'or')}." for x, own in unclear.items()]
    footnote = (
        "Differences between levels are averaged over the other factors. The intervals are not "
        "corrected for the number of effects, and one that includes zero does not show that there "
        "is no effect."
    )
    return answer, details, footnote


def _capped(sentences: list[str]) -> list[str]:
    rest = sentences[_MOST_LISTED:]
    return sentences[:_MOST_LISTED] + [f"Estimates has {len(rest)} more."] * bool(rest)


def _differences(subject: Subject) -> Iterator[_Effect]:
    for _, row in subject.contrasts.dropna(subset="mean").iterrows():
        name, factor = row["parameter"], row["factor"]
        unit = subject.description.unit(name)
        levels = row["contrast"].split(" - ")
        if len(levels) == 2:
            sign = 1 if row["mean"] >= 0 else -1
            ends = sorted(sign * row[["lower", "upper"]])
            text = (
                f"is {amount(abs(row['mean']), unit)} {'higher' if sign > 0 else 'lower'} where "
                f"{factor} is {levels[0]} than where it is {levels[1]} ({interval(*ends)})"
            )
        else:  # A level's own label holds a dash.
            text = (
                f"differs by {amount(row['mean'], unit)} with {factor} ({row['contrast']}; "
                f"{interval(row['lower'], row['upper'])})"
            )
        yield _Effect(name, factor, f"{_named(name, subject.description)} {text}.", row)


def _further(subject: Subject) -> Iterator[_Effect]:
    """Covariates and interactions, which have no single size in natural units."""
    description = subject.description
    further = description.further_terms()
    for _, row in subject.effects.iterrows():
        name, term = row["parameter"], row["term"]
        if (name, term) not in further:
            continue
        levels = f" ({row['contrast']})" if row.get("contrast") else ""
        scale = description.effect_unit(name)
        size = f"{number(row['mean'])} ({scale}; {interval(row['lower'], row['upper'])})"
        if ":" in term:
            cause, text = f"the interaction {term}", f"has the interaction {term}{levels} of {size}"
        else:
            way = "rises" if row["mean"] >= 0 else "falls"
            cause, text = term, f"{way} with {term}{levels}, with a slope of {size}"
        yield _Effect(name, cause, f"{_named(name, description)} {text}.", row)


def _typical_values(description: Description) -> Iterator[str]:
    for _, row in description.summary().iterrows():
        if not row.get("fixed"):
            name = row["parameter"]
            yield (
                f"{_named(name, description)} is {amount(row['mean'], description.unit(name))} "
                f"({interval(row['lower'], row['upper'])})."
            )


def _named(parameter: str, description: Description) -> str:
    meaning = description.meaning(parameter)
    return f"{parameter} ({meaning})" if meaning else parameter
