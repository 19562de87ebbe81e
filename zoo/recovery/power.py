"""`zoo.power`: how often a study of a given size finds an effect."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from zoo import record
from zoo.errors import require_count
from zoo.hierarchy.structure import labels
from zoo.parameters.parameter import Parameter
from zoo.reading.reader import read
from zoo.recovery import refitting
from zoo.recovery.refitting import Fitter, Origin
from zoo.recovery.truth import Truth, truth_of
from zoo.results import tables
from zoo.results.bayes_factors import testable
from zoo.simulation.study import Model, Study
from zoo.table.streams import people_of

_KEYS = ["parameter", "term"]
_FIGURES = ["mean", "sd", "lower", "upper"]


@dataclass(frozen=True, repr=False)
class Power:
    """The result of `zoo.power`.

    Attributes:
        summary: For each parameter, term and number of `participants`: the `true` effect; `power`,
            the share of studies whose 95% interval excludes 0 on the true side; its own 95%
            interval, from `lower` to `upper`; `wrong_sign`, the share that exclude 0 on the other
            side; and `count`. For a true effect of 0, `power` is the rate of false alarms.
        estimates: Each study's effects: participants, replication, parameter, term, true, mean,
            sd, lower and upper.
        verdicts: For each study, `ok` and the verdict's figures. All count above.
        failures: The traceback of each study that gave no fit.
        notes: Where outcomes came from.
        seed: Gives these results again.
        parameters: The model's free ones, by name.
    """

    summary: pd.DataFrame
    estimates: pd.DataFrame
    verdicts: pd.DataFrame
    failures: dict[str, str]
    notes: tuple[str, ...]
    seed: int
    parameters: dict[str, Parameter] = field(default_factory=dict)

    def __repr__(self) -> str:
        return refitting.printed(self.summary, self.notes, self.verdicts, self.failures)


def power(
    model: Model,
    design: Any = None,
    values: Mapping[str, float] | None = None,
    *,
    participants: int | Sequence[int],
    spreads: Mapping[str, Any] | None = None,
    correlations: Mapping[tuple[str, str], float] | None = None,
    replications: int = 100,
    schedule: Any = None,
    seed: int | None = None,
    executor: Any = None,
    folder: str | PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Power:
    """Simulate studies of several sizes from one population, and count those that find each effect.

    >>> zoo.power(pilot, values={"alpha[group]": 0.3}, participants=[40, 80], seed=1)

    Args:
        model: A model's name or card; or a pilot's fit, whose posterior means are then the defaults
            of `values`, `spreads` and `correlations`.
        design: A table with or without behaviour; by default the fit's own. Its participants are
            copied to reach each size, with groups and scores in proportion. Or a function from a
            number of participants to a table.
        values: The population. A parameter's name takes its intercept in natural units. A term, as
            `"alpha[group]"`, takes its effect on the link scale, as in `zoo.effects`.
        participants: The sizes to try, counting every group.
        spreads: For each term that varies by participant, its SD on the link scale, or a dict of
            them by group. Experiments do not differ.
        correlations: By pair of those terms. Any other pair is uncorrelated.
        replications: How many studies of each size.
        schedule: What each option pays, as in `zoo.predict`.
        seed: The same seed gives the same results, on any executor.
        executor: Where the fits run, as in `zoo.recover`.
        folder: Keeps each finished study, so that the same call resumes the job, and one with more
            sizes or replications extends it.
        progress: Whether to show a progress bar.
        **options: Those of `zoo.fit`. A fit keeps its own model, and takes only the sampler's.
    """
    seed = refitting.job_seed(seed, folder)
    fitter = refitting.fitter_for(model, options.pop("method", None), options)
    if fitter.method in record.OPTIMISERS:
        raise ValueError("zoo.power counts the hierarchy's intervals. Use a `method` that samples.")
    start = truth_of(model) if isinstance(model, xr.DataTree) else Truth()
    jobs, keys = {}, {}
    for size in _sizes(participants):
        origin = _origin(model, design, size, schedule, options)
        truth = start.updated(origin.free, values or {}, spreads or {}, correlations or {})
        means, distribution = truth.population(origin.structure)
        tested = np.array(labels(origin.structure.effects))[testable(origin.study.problem())]
        if not len(tested):
            raise ValueError("This model has no effect to find. Give one in `formulas=`.")
        true = {str(label): truth.effects[label] for label in tested}
        for number in range(require_count("replications", replications)):
            rng, coefficients = np.random.default_rng([seed, size, number]), means.copy()
            coefficients[:, origin.structure.varying] = distribution.draw(rng)
            keys[job := f"{size} participants, replication {number}"] = size, number
            seeds = rng.integers(2**62, size=2).tolist()
            jobs[job] = (origin.study, coefficients[None], true, fitter, *seeds)
    done, failures = refitting.run_and_report(
        _replicate, jobs, executor=executor, folder=folder, progress=progress
    )

    index = pd.MultiIndex.from_tuples(
        [keys[x] for x in done], names=["participants", "replication"]
    )
    estimates, verdicts = refitting.gathered(done, index)
    summary = estimates.groupby([*_KEYS, "participants"], sort=False).apply(_found)
    summary = summary.astype({"count": int}).reset_index()
    return Power(
        summary, estimates, verdicts, failures, origin.study.notes, seed, origin.parameters
    )


def _sizes(participants: Any) -> list[int]:
    sizes = sorted({require_count("participants", x) for x in np.atleast_1d(participants).tolist()})
    if not sizes or sizes[0] < 2:
        raise ValueError("`participants` takes sizes of 2 or more, such as [20, 40, 80].")
    return sizes


def _origin(model: Model, design: Any, size: int, schedule: Any, options: dict[str, Any]) -> Origin:
    if "true_priors" in options:
        raise TypeError("`true_priors` is not an option here. Give `values` and `spreads`.")
    if callable(design):
        table = design(size)
    else:
        whole = refitting.origin_of(model, design, None, schedule, options).study
        table = whole.table if design is None else read(design)
        table = resized(table, size, " ".join(whole.options["formulas"].values()))
    origin = refitting.origin_of(model, table, None, schedule, options)
    if (made := len(origin.structure.people.ids)) != size:
        raise ValueError(f"`design` gave {made} participants where {size} were asked for.")
    return origin


def resized(design: pd.DataFrame, size: int, formulas: str) -> pd.DataFrame:
    """Participants taken evenly from the design's, in the order of what formulas read of them."""
    owner = people_of(design).owner
    named = [
        x for x in design if re.search(rf"(?<!\w){re.escape(x)}(?!\w)", f"experiment {formulas}")
    ]
    by_person = design[[x for x in named if x != "participant"]].groupby(owner)
    between = by_person.first().loc[:, by_person.nunique().max() <= 1]
    # Factors come before scores, so that it is their proportions which are kept best.
    order = between.sort_values(list(between.nunique().sort_values().index), kind="stable").index
    rows = pd.Series(owner).groupby(owner).indices
    taken = [rows[each] for each in order[(2 * np.arange(size) + 1) * len(order) // (2 * size)]]
    numbers = np.repeat(np.arange(1, size + 1), list(map(len, taken)))
    return design.iloc[np.concatenate(taken)].assign(participant=numbers).reset_index(drop=True)


def _replicate(
    study: Study,
    coefficients: np.ndarray,
    true: dict[str, float],
    fitter: Fitter,
    data_seed: int,
    fit_seed: int,
) -> dict[str, Any]:
    fit, verdict = fitter(study, refitting.simulated(study, coefficients, data_seed), fit_seed)
    table = tables.effects(fit)
    table["true"] = [true.get(label, np.nan) for label in labels(table)]
    return refitting.packed(table.dropna(subset="true")[[*_KEYS, "true", *_FIGURES]], verdict)


def _found(rows: pd.DataFrame) -> pd.Series:
    true, above, below = rows["true"].iloc[0], rows["lower"] > 0, rows["upper"] < 0
    wrong = (above & (true < 0)) | (below & (true > 0))
    found = (above | below) & ~wrong
    lower, upper = stats.binomtest(int(found.sum()), len(rows)).proportion_ci(method="wilson")
    figures = {"true": true, "power": found.mean(), "lower": lower, "upper": upper}
    return pd.Series(figures | {"wrong_sign": wrong.mean(), "count": len(rows)})
