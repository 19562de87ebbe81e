"""Turns behaviour into the statistics that `zoo.check` compares, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zoo.checks.distributions import RT_BINS, Distributions, Key
from zoo.checks.habits import Habits
from zoo.checks.measures import Cells, compared
from zoo.checks.misfits import slowing_of_errors, symptoms
from zoo.checks.scoring import Scoring
from zoo.errors import warn
from zoo.simulation.behaviour import Behaviour
from zoo.spec.response import Misfit
from zoo.table.factors import as_text

type Statistics = Mapping[str, Callable[[pd.DataFrame], Any]]
type Tables = dict[str, list[pd.DataFrame]]


@dataclass(frozen=True)
class Wanted:
    by: list[str]
    bins: int
    quantiles: np.ndarray
    correct: str | None = None  # the column with each trial's correct option


def of_trials(scoring: Scoring, wanted: Wanted, batches: Iterable[Behaviour]) -> Tables:
    """The first replication of the first batch is the observed behaviour."""
    setup = scoring.problem.setup
    keys, position = setup.table[wanted.by], setup.decisions.firsts.position
    layout = Distributions(keys, setup.people.owner, position, wanted.bins, wanted.quantiles)
    cells = layout.cells
    kept: dict[Key, list[np.ndarray]] = defaultdict(list)
    signs: dict[Misfit, list[np.ndarray]] = defaultdict(list)
    habits = Habits(scoring)
    for behaviour in batches:
        averaged = dict(scoring.by_trial(behaviour))
        for name, values in averaged.items():
            kept[Key("conditions", name)].append(cells.means(values))
            kept[Key("curves", name)].append(layout.binned.means(values))
        if scoring.problem.response.can_miss:
            misses = cells.counts(scoring.missed(behaviour))
            kept[Key("conditions", "misses")].append(misses)
            signs[Misfit.EXCESS_MISSES].append(misses.sum(1))
        if measured := scoring.measured(behaviour):
            for key, found in layout.statistics(measured, scoring.responses(behaviour), averaged):
                kept[key].append(found)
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
    for key, parts in kept.items():
        values = np.concatenate(parts)
        if key.table == "conditions":
            for kind, own in comparisons_of_means(cells, key.statistic, values).items():
                tables[kind] += own
        elif key.table == "curves":
            labels = layout.curve_labels.assign(statistic=key.statistic)
            tables[key.table].append(compared(labels, values))
        else:
            tables[key.table].append(compared(layout.labels(key), values))
    return tables


def comparisons_of_means(cells: Cells, name: str, values: np.ndarray) -> Tables:
    """One statistic in each condition, and its contrasts."""
    tables = {"conditions": [compared(cells.labels.assign(statistic=name), values)]}
    if name != "misses":
        labels, differences = cells.contrasts(values)
        tables["contrasts"] = [compared(labels.assign(statistic=name), differences)]
    return tables


class OwnStatistics:
    """The user's functions of a table. The first table added is the observed one."""

    def __init__(self, functions: Statistics, advice: str = "") -> None:
        self.functions, self.advice = functions, advice
        self.included: list[str] = []
        self.found: dict[str, list[pd.Series]] = {name: [] for name in functions}

    def include(self, functions: Statistics) -> None:
        """Add functions, before any table. The user's own of the same name stay."""
        self.included += functions
        self.functions = {**functions, **self.functions}
        self.found = {name: [] for name in self.functions}

    def add(self, table: pd.DataFrame) -> None:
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
            series = pd.Series(value if isinstance(value, pd.Series | Mapping) else {"": value})
            self.found[name].append(series.astype(float).set_axis(list(map(as_text, series.index))))

    def tables(self) -> Iterator[pd.DataFrame]:
        for name, found in self.found.items():
            values = pd.DataFrame(found)
            if values.empty:  # The table has no trials of the kind that it describes.
                continue
            if len(values) > 2 and (values.nunique() <= 1).all():
                warn(
                    f"The statistic {name!r} is the same in every replication. If it reads a "
                    "column that you derived from behaviour, derive that inside the function."
                )
            labels = pd.DataFrame({"statistic": name, "label": values.columns})
            yield compared(labels, values.to_numpy())
