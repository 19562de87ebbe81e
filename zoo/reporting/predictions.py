"""A report's predictive checks, and what the top of the page says about them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr

from zoo import plots
from zoo.api.checking import check
from zoo.checks.result import Check
from zoo.errors import DataError
from zoo.reading.notes import count, in_words
from zoo.reporting.agreement import agreement, question
from zoo.reporting.blocks import Block, Finding, Items, Text, gap, image, table
from zoo.reporting.subject import Subject

_FIGURES = {
    "curves": "Behaviour over trials",
    "conditions": "Means in each condition",
    "quantiles": "Quantiles",
}


@dataclass(frozen=True)
class Checked:
    result: Check
    one_step_ahead: bool
    refusal: str = ""  # why the checks are one step ahead, though the user did not ask for that

    def findings(self, subjects: Mapping[str, Subject]) -> Iterator[Block]:
        for name, subject in subjects.items():
            yield agreement(self.result, name, subject, one_step_ahead=self.one_step_ahead)

    def section(self) -> Iterator[Block]:
        result = self.result
        if self.refusal:
            yield Text(
                "These checks are one step ahead: each trial is predicted from the observed trials "
                "before it, which is an easier test than redoing the task. The task could not be "
                f"simulated. {self.refusal}",
                "gap",
            )
        yield Text(
            f"Each model simulated {count(result.draws, 'data set')}, with seed {result.seed}. "
            "p_value is the share of them above the observed value: near 0 or 1, the model misses "
            "the data."
        )
        yield Items([f"{name}: {' '.join(each)}" for name, each in result.notes.items()])
        if len(result.statistics):
            subject = "The task's signature" if result.signature else "Further statistics"
            figure = plots.predictive(result, "statistics")
            yield image(f"{subject}, observed and predicted", figure)
        for kind, meaning in _FIGURES.items():
            if len(getattr(result, kind)):
                yield image(f"{meaning}, observed and predicted", plots.predictive(result, kind))
        for kind in ("statistics", "symptoms", "contrasts", "conditions"):
            frame = getattr(result, kind).drop(columns="finding", errors="ignore")
            if len(frame):
                labels = {name: str for name in result.by if name in frame}
                frame = result.readable(frame).astype(labels)
                yield table(f"Observed and predicted {kind}", frame, folded=kind == "conditions")

    def method(self) -> Iterator[Block]:
        how = ""
        if self.one_step_ahead:
            how = ", in which each trial was predicted from the observed trials before it"
        draws = count(self.result.draws, "simulated data set")
        yield Text(f"To check the predictions, we compared the data with {draws}{how}.")


@dataclass(frozen=True)
class Unchecked:
    reason: Text

    def findings(self, subjects: Mapping[str, Subject]) -> Iterator[Block]:
        answer = "Unknown: nothing here compares the predictions with the data."
        yield Finding(question(in_words(list(subjects), "or")), answer, "gap", [self.reason.text])

    def method(self) -> Iterator[Block]:
        yield from ()

    def section(self) -> Iterator[Block]:
        yield self.reason


def run_checks(fits: Mapping[str, xr.DataTree], options: Mapping[str, Any]) -> Checked | Unchecked:
    try:
        return _freely_or_one_step_ahead(fits, options)
    except (ValueError, MemoryError) as error:
        # A mistaken option is an error, not a gap.
        if set(options) - {"draws", "seed"}:
            raise
        return Unchecked(gap("The predictive checks", error))


def _freely_or_one_step_ahead(
    fits: Mapping[str, xr.DataTree], options: Mapping[str, Any]
) -> Checked:
    try:
        return Checked(check(fits, **options), options.get("one_step_ahead", False))
    except DataError as refusal:
        if options.get("schedule") is not None or "one_step_ahead" in options:
            raise
        try:
            result = check(fits, **options, one_step_ahead=True)
        except ValueError:
            raise refusal from None  # So the task was not what stood in the way.
        return Checked(result, True, str(refusal))
