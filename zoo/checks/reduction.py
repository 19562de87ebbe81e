"""Turns behaviour into the statistics that `zoo.check` compares, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from zoo.checks.course import course_of
from zoo.checks.distributions import RT_BINS, Distributions, Key, without_unplaced
from zoo.checks.groups import Statistics, labelled
from zoo.checks.habits import Habits
from zoo.checks.measures import Cells, StandardErrors, compared
from zoo.checks.misfits import slowing_of_errors, symptoms
from zoo.checks.scoring import Scoring
from zoo.errors import warn
from zoo.simulation.behaviour import Behaviour
from zoo.spec.response import Misfit
from zoo.tasks.summaries import Pattern

type Tables = dict[str, list[pd.DataFrame]]


@dataclass(frozen=True)
class Wanted:
    by: list[str]
    bins: int
    quantiles: np.ndarray
    correct: str | None = None  # the column with each trial's correct option
    along: pd.Series | None = None  # what curves run along, if not the trial's position
    groups: list[str] = field(default_factory=list)  # those of `by` that split the signature

    @property
    def columns(self) -> list[str]:
        """Those by which trials are sorted, which every replication must share."""
        return self.by if self.along is None else [*self.by, str(self.along.name)]


def of_trials(scoring: Scoring, wanted: Wanted, batches: Iterable[Behaviour]) -> Tables:
    """The first replication of the first batch is the observed behaviour."""
    setup = scoring.problem.setup
    course = course_of(setup.decisions.firsts.position, wanted.along, wanted.bins)
    design = setup.table[wanted.by], setup.people.owner, course, wanted.quantiles
    layout = Distributions(*design)
    cells = layout.cells
    errors: dict[Key, np.ndarray] = {}
    observed: dict[str, np.ndarray] = {}
    kept: dict[Key, list[np.ndarray]] = defaultdict(list)
    signs: dict[Misfit, list[np.ndarray]] = defaultdict(list)
    habits = Habits(scoring)
    for behaviour in batches:
        averaged = dict(scoring.by_trial(behaviour))
        parts = scoring.measured(behaviour), scoring.responses(behaviour), averaged
        if not kept:
            observed = averaged
            errors = dict(Distributions(*design, StandardErrors).statistics(*parts))
        for key, found in layout.statistics(*parts):
            kept[key].append(found)
        if scoring.problem.response.can_miss:
            misses = cells.counts(scoring.missed(behaviour))
            kept[Key("conditions", "misses")].append(misses)
            signs[Misfit.EXCESS_MISSES].append(misses.sum(1))
        if {"rt", "accuracy"} <= set(averaged):
            signs[Misfit.SLOW_ERRORS].append(
                slowing_of_errors(averaged["rt"], averaged["accuracy"])
            )
            fastest = kept[Key("rt_bins", "accuracy")][-1][:, ::RT_BINS]
            signs[Misfit.FAST_ERRORS].append(pd.DataFrame(fastest).mean(axis=1).to_numpy())
        for misfit, values in habits.of(behaviour):
            signs[misfit].append(values)

    tables: Tables = defaultdict(list)
    tables["symptoms"] += symptoms(scoring.problem, {x: np.concatenate(signs[x]) for x in signs})
    for key, pieces in kept.items():
        values, name = np.concatenate(pieces), key.statistic
        if key.table != "conditions":
            table = compared(layout.labels(key), values, errors[key][0])
            tables[key.table].append(without_unplaced(table))
        elif name == "misses":
            tables[key.table].append(compared(layout.labels(key), values))
        else:
            for kind, own in comparisons_of_means(cells, name, values, observed[name]).items():
                tables[kind] += own
    return tables


def comparisons_of_means(
    cells: Cells, name: str, means: np.ndarray, observed: np.ndarray
) -> Tables:
    """One statistic in each condition, and its contrasts. `observed` is shaped (1, trials)."""
    deviations = cells.deviations(observed)
    labels, differences = cells.contrasts(np.vstack([means, deviations]))
    parts = {
        "conditions": (cells.labels, means, deviations),
        "contrasts": (labels, differences[: len(means)], differences[len(means) :]),
    }
    return {
        kind: [compared(rows.assign(statistic=name), values, np.linalg.norm(own, axis=0))]
        for kind, (rows, values, own) in parts.items()
    }


class OwnStatistics:
    """The user's functions of a table. The first table added is the observed one."""

    def __init__(self, functions: Statistics, advice: str = "") -> None:
        self.functions, self.advice = functions, advice
        self.included: list[str] = []
        self.found: dict[str, list[pd.Series]] = {name: [] for name in functions}
        self.errors: dict[str, pd.Series] = {}

    @property
    def patterns(self) -> dict[str, Pattern]:
        return {name: each for name, each in self.functions.items() if isinstance(each, Pattern)}

    @property
    def axes(self) -> dict[str, tuple[str, str]]:
        return {name: (each.measure, each.across) for name, each in self.patterns.items()}

    def include(self, functions: Statistics) -> None:
        """Add functions, before any table. The user's own of the same name stay."""
        self.included += functions
        self.functions = {**functions, **self.functions}
        self.found = {name: [] for name in self.functions}

    def add(self, table: pd.DataFrame) -> None:
        if not self.errors:
            self.errors = {x: labelled(y.standard_errors(table)) for x, y in self.patterns.items()}
        for name, function in self.functions.items():
            try:
                value = function(table.copy(deep=False))
            except (KeyError, AttributeError) as error:
                if not self.advice:
                    raise
                raise ValueError(
                    f"The statistic {name!r} failed ({error}). {self.advice}"
                ) from error
            if not isinstance(value, pd.Series | Mapping) and np.ndim(value):
                raise TypeError(f"The statistic {name!r} must return a number or a Series.")
            self.found[name].append(labelled(value))

    def observed(self) -> Iterator[pd.DataFrame]:
        """Each statistic's labels, with their observed values and standard errors."""
        for name, found in self.found.items():
            if len(first := pd.DataFrame(found).iloc[0]):  # The table may have no such trials.
                table = first.rename_axis("label").reset_index(name="observed")
                errors = table["label"].map(self.errors.get(name, {})).astype(float)
                yield table.assign(statistic=name, observed_se=errors)

    def tables(self) -> Iterator[pd.DataFrame]:
        for table in self.observed():
            name = table["statistic"].iloc[0]
            values = pd.DataFrame(self.found[name])
            if len(values) > 2 and (values.nunique() <= 1).all():
                warn(
                    f"The statistic {name!r} is the same in every replication. If it reads a "
                    "column that you derived from behaviour, derive that inside the function."
                )
            yield compared(table[["statistic", "label"]], values.to_numpy(), table["observed_se"])
