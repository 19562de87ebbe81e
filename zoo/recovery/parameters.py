"""`zoo.recover`: simulate known parameters, fit them, and compare."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from zoo import record
from zoo.errors import require_count
from zoo.hierarchy import draws as hierarchy
from zoo.hierarchy.levels import EXPERIMENTS, PARTICIPANTS
from zoo.hierarchy.structure import labels
from zoo.intervals import central_interval
from zoo.parameters.parameter import Parameter
from zoo.recovery import refitting
from zoo.recovery.refitting import Fitter, Origin
from zoo.results import tables as results
from zoo.results.statistics import own_centres
from zoo.simulation.sources import Learners
from zoo.simulation.study import Model, Study

_KEYS = ["level", "parameter", "term"]
_VALUES = ["true", "estimate", "lower", "upper", "rank"]
_CORRELATION = "participant_correlation"
# variable -> its level in the results, and the dimension that labels it
_SPREADS = {
    PARTICIPANTS.sd: (PARTICIPANTS.sd, "varying_term"),
    PARTICIPANTS.group_sd: (PARTICIPANTS.sd, "group_term"),
    _CORRELATION: (_CORRELATION, "term_pair"),
    EXPERIMENTS.sd: (EXPERIMENTS.sd, "experiment_term"),
}


@dataclass(frozen=True, repr=False)
class Recovery:
    """The result of `zoo.recover`.

    A row's `level` is `participant` (natural units, with an empty `term`), or `population`,
    `participant_sd` or `experiment_sd` (the link scale, as in `zoo.effects`), or
    `participant_correlation`. A group's own spread has the group in its `term`.

    Attributes:
        summary: For each level, parameter and term: `correlation` of true and estimated values;
            `bias`; `rmse`; `coverage` of the 95% intervals; and `count`. For participants,
            `correlation` is within replications, which is what one study can tell of individual
            differences, and `pooled_correlation` is over all of them.
        estimates: Every value: replication, level, parameter, term, participant, true, estimate,
            lower, upper, and `rank`, the share of posterior draws below the true value.
        tradeoffs: Rank correlations between the errors in participants' parameters.
        population_tradeoffs: The same for the population's effects, over replications.
        verdicts: For each replication, `ok` and the verdict's figures. All count above.
        failures: The traceback of each replication that gave no fit.
        notes: Where parameters and outcomes came from.
        seed: Gives these results again.
        parameters: The model's free ones, by name.
    """

    summary: pd.DataFrame
    estimates: pd.DataFrame
    tradeoffs: pd.DataFrame
    population_tradeoffs: pd.DataFrame
    verdicts: pd.DataFrame
    failures: dict[str, str]
    notes: tuple[str, ...]
    seed: int
    parameters: dict[str, Parameter] = field(default_factory=dict)

    def __repr__(self) -> str:
        return refitting.printed(self.summary, self.notes, self.verdicts, self.failures)


def recover(
    model: Model,
    design: Any = None,
    *,
    replications: int = 20,
    method: str | None = None,
    source: str | None = None,
    true_priors: Mapping[str, Any] | None = None,
    schedule: Any = None,
    seed: int | None = None,
    executor: Any = None,
    folder: str | PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Recovery:
    """Simulate data sets from known parameters, fit each, and compare.

    >>> zoo.recover("gating", zoo.datasets.reaching_task(10), seed=1).summary
    >>> zoo.recover(fit, seed=1)  # new participants like yours, on your design

    Args:
        model: A model's name or card, to draw from its priors; or a fit.
        design: A table with or without behaviour. By default the fit's own.
        replications: How many data sets.
        method: As in `zoo.fit`. By default the fit's own, or `"auto"`.
        source: For a fit: `"population"` (new participants; the default for a sampled fit),
            `"posterior"` (the fitted ones) or `"prior"`.
        true_priors: Like `priors`, but only for drawing the true values.
        schedule: What each option pays, as in `zoo.predict`.
        seed: The same seed gives the same results, on any executor.
        executor: By default, a local process for each core. A number sets how many, and 1 is
            this process. Or any `concurrent.futures.Executor`, or a Dask client.
        folder: Keeps each finished replication, so that the same call resumes or extends the job.
        progress: Whether to show a progress bar.
        **options: Those of `zoo.fit`. A fit keeps its own model, and takes only the sampler's.
    """
    seed = refitting.job_seed(seed, folder)
    fitter = refitting.fitter_for(model, method, options)
    options["true_priors"] = true_priors
    origin = refitting.origin_of(model, design, source, schedule, options)
    jobs = {}
    for number in range(require_count("replications", replications)):
        rng = np.random.default_rng([seed, number])
        learners = origin.learners(rng)
        truth = _truth(origin, learners, sampled=fitter.method not in record.OPTIMISERS)
        seeds = rng.integers(2**62, size=2).tolist()
        jobs[f"replication {number}"] = (origin.study, learners.coefficients, truth, fitter, *seeds)
    done, failures = refitting.run_and_report(
        _replicate, jobs, executor=executor, folder=folder, progress=progress
    )

    numbers = pd.Index([int(name.split()[1]) for name in done], name="replication")
    estimates, verdicts = refitting.gathered(done, numbers)
    ids = np.array([*origin.structure.people.ids, None], object)
    estimates["participant"] = ids[estimates["participant"]]
    summary = estimates.groupby(_KEYS, sort=False).apply(_agreement).astype({"count": int})
    own, shared = (_tradeoffs(estimates, level) for level in ("participant", "population"))
    return Recovery(
        summary.reset_index(),
        estimates,
        own,
        shared,
        verdicts,
        failures,
        origin.notes,
        seed,
        origin.parameters,
    )


def _truth(origin: Origin, learners: Learners, *, sampled: bool) -> dict[str, dict[str, Any]]:
    """By level and label."""
    structure, (coefficients, draws) = origin.structure, learners
    truth = {
        "participant": {each.name: structure.natural(each, coefficients[0]) for each in origin.free}
    }
    if sampled and draws:
        names = hierarchy.coordinates(structure)
        effects = structure.uncentre @ draws["population"][0]
        truth["population"] = dict(zip(names["term"], effects, strict=True))
        spreads = dict(draws)
        if PARTICIPANTS.partial in draws:
            spreads[_CORRELATION] = PARTICIPANTS.correlations(structure, draws)
        for name, (level, dim) in _SPREADS.items():
            if name in spreads:
                truth.setdefault(level, {}).update(zip(names[dim], spreads[name][0], strict=True))
    else:
        # An optimised fit's effects are means over participants.
        means = (hierarchy.coefficient_means(structure, draws) if draws else coefficients)[0].mean(
            0
        )
        means = structure.own_uncentre @ means
        truth["population"] = dict(zip(labels(structure.coefficients), means, strict=True))
    return truth


def _replicate(
    study: Study,
    coefficients: np.ndarray,
    truth: dict[str, dict[str, Any]],
    fitter: Fitter,
    data_seed: int,
    fit_seed: int,
) -> dict[str, Any]:
    fit, verdict = fitter(study, refitting.simulated(study, coefficients, data_seed), fit_seed)
    posterior, sampled, parts = fit["posterior"].to_dataset(), record.is_sampled(fit), []
    for name, true in truth["participant"].items():
        draws = posterior[name].values
        found = _of_draws(draws, true).assign(estimate=own_centres(draws))
        found = found if sampled else found[["true", "estimate"]]
        parts.append(found.assign(level="participant", parameter=name, participant=found.index))
    for level in [x for x in truth if x == "population" or (x in _SPREADS and x in posterior)]:
        if sampled:
            table, names, draws = _labelled_draws(fit, level)
            table = table.join(
                _of_draws(draws, np.array([truth[level].get(x, np.nan) for x in names]))
            )
        else:
            table = results.effects(fit).rename(columns={"mean": "estimate"})
            table["true"] = [truth[level].get(label, np.nan) for label in labels(table)]
        parts.append(table.dropna(subset="true").assign(level=level, participant=-1))
    table = pd.concat(parts).fillna({"term": ""}).reindex(columns=[*_KEYS, "participant", *_VALUES])
    return refitting.packed(table, verdict)


def _labelled_draws(fit: xr.DataTree, level: str) -> tuple[pd.DataFrame, list[str], np.ndarray]:
    """A level's rows, their labels in the posterior, and their draws."""
    if level == _CORRELATION:
        posterior = fit["posterior"].dataset
        names = posterior["term_pair"].values.tolist()
        rows = pd.DataFrame({"parameter": [each.replace("[Intercept]", "") for each in names]})
        return rows.assign(term=""), names, posterior[level].values
    rows, draws = results.draws_at(fit, level)
    groups = pd.Series(rows.get("group", ""), rows.index).map(lambda x: f", {x}" if x else "")
    return rows.assign(term=rows["term"] + groups), (labels(rows) + groups).tolist(), draws


def _of_draws(draws: np.ndarray, true: np.ndarray) -> pd.DataFrame:
    lower, upper = central_interval(draws.reshape(-1, draws.shape[-1]))
    values = [true, draws.mean((0, 1)), lower, upper, (draws < true).mean((0, 1))]
    return pd.DataFrame(dict(zip(_VALUES, values, strict=True)))


def _agreement(rows: pd.DataFrame) -> pd.Series:
    values, error = rows[["true", "estimate"]], rows["estimate"] - rows["true"]
    covered = rows["true"].between(rows["lower"], rows["upper"])[rows["lower"].notna()]
    within = values
    if rows["replication"].duplicated().any():
        within = values - values.groupby(rows["replication"]).transform("mean")
    return pd.Series(
        {
            "correlation": _correlation(within),
            "pooled_correlation": _correlation(values),
            "bias": error.mean(),
            "rmse": np.sqrt((error**2).mean()),
            "coverage": covered.mean(),
            "count": len(rows),
        }
    )


def _correlation(pairs: pd.DataFrame) -> float:
    # Two points always lie on a line, and equal values differ only by rounding.
    return pairs.corr().iloc[0, 1] if len(pairs) > 2 and pairs.std().min() > 1e-12 else np.nan


def _tradeoffs(estimates: pd.DataFrame, level: str) -> pd.DataFrame:
    rows = estimates[estimates["level"] == level]
    names = rows["parameter"].tolist() if level == "participant" else labels(rows)
    errors = (rows["estimate"] - rows["true"]).groupby(np.array(names), sort=False)
    table = pd.DataFrame({name: each.to_numpy() for name, each in errors})
    return table.corr("spearman", min_periods=3)
