"""The verdict: whether a fit's numbers can be trusted, and if not, what to do."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from zoo.errors import ConvergenceWarning, warn
from zoo.record import require_fit

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001
NAMED_PARTICIPANT_RHAT = 1.05
MAX_PARTICIPANT_RHAT = 1.2


@dataclass(frozen=True)
class Verdict:
    """The result of `zoo.diagnose`. Print it to read it.

    Attributes:
        problems: Why the fit failed, each with a remedy.
        remarks: What to know even though it does not fail the fit.
        figures: The measurements behind the verdict.
        participants: The participants that the verdict names.
    """

    problems: tuple[str, ...]
    remarks: tuple[str, ...]
    figures: dict[str, float]
    participants: tuple[Any, ...] = field(default=())

    @property
    def ok(self) -> bool:
        """Whether the fit can be trusted."""
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        figures = ", ".join(
            f"{name} {value:.3f}" if "rhat" in name else f"{name} {value:.0f}"
            for name, value in self.figures.items()
        )
        head = "Verdict: ok" if self.ok else "Verdict: NOT ok, do not trust these numbers"
        return "\n- ".join([f"{head} ({figures})", *self.problems, *self.remarks])


def diagnose(fit: xr.DataTree) -> Verdict:
    """Judge a fit.

    >>> verdict = zoo.diagnose(fit)
    >>> verdict.ok

    A sampled fit is ok when every population-level R-hat is at most 1.01, every such bulk ESS
    is at least 400, at most 0.1% of draws diverged, and no participant's R-hat is NaN or above
    1.2. An optimised fit is ok when, for everyone, the optimiser converged and starts agreed.
    """
    require_fit(fit)
    if fit.attrs["method"] == "nuts":
        return judge_draws(fit["posterior"].to_dataset(), fit["sample_stats"].to_dataset())
    return _judge_optima(fit["optimum"].to_dataset())


def warn_unless_ok(verdict: Verdict) -> None:
    if not verdict.ok:
        warn(str(verdict), ConvergenceWarning)


def judge_draws(posterior: xr.Dataset, sample_stats: xr.Dataset) -> Verdict:
    """Variables without a `participant` dimension are the population's."""
    single = posterior.sizes.get("participant", 1) == 1
    sampled = list(posterior.data_vars.values())
    shared = [v for v in sampled if single or "participant" not in v.dims]
    personal = [v for v in sampled if not single and "participant" in v.dims]
    problems, remarks = [], []

    rhat, rhat_name = _worst(shared, "rhat", np.argmax)
    ess, ess_name = _worst(shared, "ess", np.argmin)
    if not rhat <= MAX_RHAT:
        problems.append(
            f"The chains disagree about {rhat_name} (R-hat {rhat:.3f}; at most {MAX_RHAT} is "
            "needed, from two or more chains). Raise `draws` and `tune`; if that does not help, "
            "the data do not pin it down, so fix it with `fixed=` or narrow its prior."
        )
    if not ess >= MIN_ESS:
        problems.append(
            f"There are too few effective draws of {ess_name} ({ess:.0f}; {MIN_ESS} are needed). "
            "Raise `draws`."
        )
    diverged, total = int(sample_stats["diverging"].sum()), sample_stats["diverging"].size
    if diverged > MAX_DIVERGENT_SHARE * total:
        problems.append(
            f"{diverged} of {total} draws diverged (at most {MAX_DIVERGENT_SHARE:.1%} may), so "
            "part of the posterior was missed. Raise `target_accept` towards 0.99, keep "
            "`contaminant` above 0 in an RT model, or fit fewer parameters."
        )
    if "maxdepth_reached" in sample_stats and sample_stats["maxdepth_reached"].mean() > 0.05:
        remarks.append("Many draws reached the largest tree depth, which is slow but not wrong.")

    figures = {"rhat": rhat, "ess": ess, "divergences": diverged, "draws": total}
    named: list[Any] = []
    if personal:
        each = [_statistic(v.transpose(..., "participant"), "rhat") for v in personal]
        ids = posterior["participant"].values
        own = np.concatenate([values.reshape(-1, len(ids)) for values in each]).max(axis=0)
        figures["participant_rhat"] = float(own.max())
        failed, unsure = ~(own <= MAX_PARTICIPANT_RHAT), ~(own <= NAMED_PARTICIPANT_RHAT)
        named = ids[unsure].tolist()
        if failed.any():
            problems.append(
                f"The chains disagree about {_listed(ids[failed])} (R-hat above "
                f"{MAX_PARTICIPANT_RHAT}, or undefined). Look at their data for fast guesses or "
                "a change of strategy, or raise `draws`."
            )
        if (unsure & ~failed).any():
            remarks.append(
                f"R-hat exceeds {NAMED_PARTICIPANT_RHAT} for {_listed(ids[unsure & ~failed])}. "
                "Their own estimates may have two peaks, as when a fast response may or may not "
                "be a stray one; treat them with care."
            )
    return Verdict(tuple(problems), tuple(remarks), figures, tuple(named))


def _statistic(variable: xr.DataArray, name: str) -> np.ndarray:
    draws = variable.transpose(..., "chain", "draw").values
    if draws.shape[-1] < 4 or (name == "rhat" and draws.shape[-2] < 2):
        return np.full(draws.shape[:-2], np.nan)
    with np.errstate(all="ignore"):
        return np.asarray(getattr(array_stats, name)(draws))


def _worst(variables: list[xr.DataArray], statistic: str, pick: Any) -> tuple[float, str]:
    values = [_statistic(variable, statistic).ravel() for variable in variables]
    names = [name for variable in variables for name in _element_names(variable)]
    joined = np.concatenate(values)
    worst = pick(joined)  # NaN wins either way
    return float(joined[worst]), names[worst]


def _element_names(variable: xr.DataArray) -> list[str]:
    axes = [variable[dim].values for dim in variable.dims if dim not in ("chain", "draw")]
    if variable.name in ("typical", "population"):  # their labels name the parameter
        return list(axes[0])
    return [f"{variable.name} {', '.join(map(str, each))}".strip() for each in product(*axes)]


def _judge_optima(optimum: xr.Dataset) -> Verdict:
    ids = optimum["participant"].values
    stopped = ~optimum["converged"].values
    alone = optimum["agreeing_starts"].values < 2
    bounded = optimum["at_bound"].any("coefficient").values
    problems, remarks = [], []
    if stopped.any():
        problems.append(
            f"The optimiser did not converge for {_listed(ids[stopped])}. Use method='map' or the "
            "default sampler, whose priors steady weakly determined parameters."
        )
    if alone.any():
        problems.append(
            f"Only one start reached the best optimum for {_listed(ids[alone])}, so a better one "
            "may exist. Raise `starts`, or use method='map'."
        )
    if bounded.any():
        remarks.append(
            f"An estimate lies at a bound for {_listed(ids[bounded])}: see `at_bound` in "
            "zoo.estimates."
        )
    figures = {"participants": len(ids), "unconverged": stopped.sum(), "unconfirmed": alone.sum()}
    return Verdict(
        tuple(problems),
        tuple(remarks),
        {name: float(value) for name, value in figures.items()},
        tuple(ids[stopped | alone].tolist()),
    )


def _listed(ids: np.ndarray) -> str:
    return f"participant{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
