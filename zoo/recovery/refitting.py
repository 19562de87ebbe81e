"""What recovery and power studies share: seeded replications, run as jobs."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from zoo.errors import ConvergenceWarning, warn
from zoo.hierarchy.structure import Structure
from zoo.inference.running import METHODS, fit_problem
from zoo.inference.sampler import SAMPLER_SETTINGS, Sampler
from zoo.inference.verdict import Verdict
from zoo.jobs import Finished, run_jobs
from zoo.parameters.natural import updated_prior
from zoo.parameters.parameter import Parameter
from zoo.problem.options import require_known
from zoo.record import OPTIMISERS, is_sampled, settled_seed
from zoo.simulation import sources
from zoo.simulation.behaviour import as_table
from zoo.simulation.sources import Learners
from zoo.simulation.study import Model, Study, problem_to_simulate, study_of


@dataclass(frozen=True)
class Origin:
    """A model as the maker of data."""

    study: Study
    structure: Structure
    free: list[Parameter]
    fit: xr.DataTree | None  # None for the prior
    source: str

    @property
    def notes(self) -> tuple[str, ...]:
        return sources.SOURCES[self.source], *self.study.notes

    @property
    def parameters(self) -> dict[str, Parameter]:
        """The free ones, without their functions, so that a result which holds them pickles."""
        return {x.name: replace(x, start=None, prior_for=None, default_for=None) for x in self.free}

    def learners(self, rng: np.random.Generator) -> Learners:
        """One replication's true values."""
        if self.fit is None:
            return sources.from_prior(self.structure, 1, rng)
        which = rng.integers(sources.draw_count(self.fit), size=1)
        return sources.from_fit(self.structure, self.fit, self.source, which, rng)


@dataclass(frozen=True)
class Fitter:
    method: str
    settings: dict[str, Any]

    def __call__(self, study: Study, table: pd.DataFrame, seed: int) -> tuple[xr.DataTree, Verdict]:
        return fit_problem(study.problem_on(table), seed=seed, method=self.method, **self.settings)


def origin_of(
    model: Model, design: Any, source: str | None, schedule: Any, options: Mapping[str, Any]
) -> Origin:
    """`options` shape the model, and may hold `true_priors`, which only the simulation uses."""
    options = {name: value for name, value in options.items() if value is not None}
    true_priors = options.pop("true_priors", None)
    fit = model if isinstance(model, xr.DataTree) else None
    # Shrunken estimates would be easier to recover than new people; optimised ones are not shrunk.
    default = "posterior" if fit is not None and not is_sampled(fit) else "population"
    source = sources.settled_source(
        source, default, fitted=fit is not None, new_design=design is not None
    )
    problem = problem_to_simulate(model, design, schedule, options)
    study = study_of(problem, schedule)
    if true_priors is not None:
        require_known(study.card, "true_priors", true_priors)
        if source != "prior" or set(true_priors) - {each.name for each in problem.free}:
            raise ValueError("`true_priors` is for free parameters that are drawn from the priors.")
        priors = {x.name: updated_prior(x, true_priors.get(x.name, {})) for x in problem.free}
        problem = replace(study, options=study.options | {"priors": priors}).problem()
    return Origin(
        study, problem.structure, problem.free, None if source == "prior" else fit, source
    )


def fitter_of(method: str, options: dict[str, Any]) -> Fitter:
    """Takes the sampler's or optimiser's settings out of `options`."""
    if method not in METHODS:
        raise ValueError(f"`method` is one of {METHODS}, not {method!r}.")
    given = {name: options.pop(name, None) for name in (*SAMPLER_SETTINGS, "backend", "starts")}
    settings = {name: value for name, value in given.items() if value is not None}
    if wrong := [name for name in settings if (name == "starts") != (method in OPTIMISERS)]:
        raise ValueError(f"`{wrong[0]}` does not apply to method={method!r}.")
    if method not in OPTIMISERS:
        settings = {"cores": 1, "progress": False} | settings
        Sampler(**settings)  # refuses bad settings once, not in every job
    return Fitter(method, settings)


def fitter_for(model: Model, method: str | None, options: dict[str, Any]) -> Fitter:
    """By default a fit is refitted as it was made."""
    own = model.attrs.get("method", "auto") if isinstance(model, xr.DataTree) else "auto"
    return fitter_of(method or own, options)


def job_seed(seed: int | None, folder: Any) -> int:
    if seed is None and folder is not None:
        raise ValueError("With `folder`, give a `seed`, so that the same call can resume the job.")
    return settled_seed(seed)


def simulated(study: Study, coefficients: np.ndarray, seed: int) -> pd.DataFrame:
    problem = study.problem()
    behaviour = study.simulator(problem).run(coefficients, np.random.default_rng(seed))
    return as_table(problem.setup, behaviour)


def run_and_report(function: Callable[..., Any], jobs: Mapping[str, tuple], **how: Any) -> Finished:
    finished = run_jobs(function, jobs, **how)
    if finished.failures:
        name, error = next(iter(finished.failures.items()))
        if not finished.results:
            raise RuntimeError(f"Every replication failed. The first, {name}:\n{error}")
        warn(
            f"{len(finished.failures)} of {len(jobs)} replications failed and are left out; see "
            f"`failures`. The first, {name}: {error.strip().splitlines()[-1]}",
            ConvergenceWarning,
        )
    return finished


def packed(estimates: pd.DataFrame, verdict: Verdict) -> dict[str, Any]:
    """One replication's result, as a job may return it."""
    return {
        "estimates": {name: column.tolist() for name, column in estimates.items()},
        "verdict": {"ok": verdict.ok, **verdict.figures},
    }


def gathered(done: Mapping[str, Any], index: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The estimates and the verdicts of `packed` results, which `index` labels."""
    tables = [pd.DataFrame(each["estimates"]) for each in done.values()]
    estimates = pd.concat(tables, keys=index, names=index.names).reset_index(index.names)
    verdicts = pd.DataFrame([each["verdict"] for each in done.values()], index)
    if unsure := (~verdicts["ok"]).sum():
        message = f"{unsure} of {len(verdicts)} fits failed their verdict, and are included"
        warn(f"{message}; see `verdicts`.", ConvergenceWarning)
    return estimates.reset_index(drop=True), verdicts


def printed(
    summary: pd.DataFrame, notes: Sequence[str], verdicts: pd.DataFrame, failures: Sized
) -> str:
    ok = verdicts["ok"]
    count = f"{ok.sum()} of {len(ok)} fits passed their verdict; {len(failures)} gave none."
    return f"{summary.round(3).to_string(index=False)}\n\n{' '.join([*notes, count])}"
