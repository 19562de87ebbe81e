"""The verdict: whether a fit's numbers can be trusted, and if not, what to do."""

from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from zoo.errors import ConvergenceWarning, warn
from zoo.inference.mixing import Mixing
from zoo.record import is_sampled, require_fit

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001
MAX_PARTICIPANT_RHAT = 1.05
STUCK_SWEEPS = 50  # without a move. Such a draw counts as a divergent one.
_REMEMBERED = 32
_DRAWS_TO_TELL_COPIES = 200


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


_verdicts: dict[tuple[str, str], Verdict] = {}


def diagnose(fit: xr.DataTree) -> Verdict:
    """Judge a fit.

    >>> verdict = zoo.diagnose(fit)
    >>> verdict.ok

    A sampled fit is ok when every population-level R-hat is at most 1.01, every such ESS is at
    least 400 in the bulk and in the tails, at most 0.1% of draws diverged, and no participant's
    R-hat is NaN or above 1.05. An optimised fit is ok when, for everyone, the optimiser converged
    and starts agreed.
    """
    require_fit(fit)
    if is_sampled(fit):
        return judge_draws(fit["posterior"].to_dataset(), fit["sample_stats"].to_dataset())
    return _judge_optima(fit["optimum"].to_dataset())


def warn_unless_ok(verdict: Verdict) -> None:
    if not verdict.ok:
        warn(str(verdict), ConvergenceWarning)


def judge_draws(posterior: xr.Dataset, sample_stats: xr.Dataset) -> Verdict:
    """Remembered by the draws themselves, so slicing or editing a fit cannot leave it stale."""
    key = _digest(posterior), _digest(sample_stats)
    verdict = _verdicts.pop(key, None)
    _verdicts[key] = verdict = _judged(posterior, sample_stats) if verdict is None else verdict
    for old in list(_verdicts)[:-_REMEMBERED]:
        _verdicts.pop(old, None)
    return replace(verdict, figures=dict(verdict.figures))


def _digest(group: xr.Dataset) -> str:
    digest = sha256()
    for name, each in sorted(group.variables.items()):
        digest.update(repr((name, each.dims, each.shape)).encode())
        is_text = each.dtype.kind in "OT"
        digest.update(repr(each.values.tolist()).encode() if is_text else each.values.ravel())
    return digest.hexdigest()


def _judged(posterior: xr.Dataset, sample_stats: xr.Dataset) -> Verdict:
    """Variables without a `participant` dimension are the population's."""
    single = posterior.sizes.get("participant", 1) == 1
    sampled = list(posterior.data_vars.values())
    shared = [v for v in sampled if single or "participant" not in v.dims]
    problems, remarks = [], []

    names = [name for variable in shared for name in _element_names(variable)]
    mixing = (Mixing(draws) for variable in shared for draws in _elements(variable))
    rhats, bulks, tails = np.transpose([(x.rhat(), x.bulk_ess(), x.tail_ess()) for x in mixing])
    # NaN is the worst either way.
    rhat, rhat_name = float(rhats.max()), names[rhats.argmax()]
    ess, ess_name = float(bulks.min()), names[bulks.argmin()]
    tail_ess, tail_name = float(tails.min()), names[tails.argmin()]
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
    elif not tail_ess >= MIN_ESS:
        problems.append(
            f"There are too few effective draws in the tails of {tail_name} ({tail_ess:.0f}; "
            f"{MIN_ESS} are needed), so the ends of its interval are unsure. Raise `draws`."
        )
    diverged, total = int(sample_stats["diverging"].sum()), sample_stats["diverging"].size
    if too_many_diverged(sample_stats) and "stuck" in sample_stats:
        problems.append(
            f"In {diverged} of {total} draws (at most {MAX_DIVERGENT_SHARE:.1%} may), the "
            f"population or a participant had not moved for {STUCK_SWEEPS} sweeps, so part of the "
            "posterior is out of reach. Raise `target_accept`, keep `contaminant` above 0 in an "
            "RT model, or fit fewer parameters."
        )
    elif too_many_diverged(sample_stats):
        problems.append(
            f"{diverged} of {total} draws diverged (at most {MAX_DIVERGENT_SHARE:.1%} may), so "
            "part of the posterior was missed. Raise `target_accept` towards 0.99, keep "
            "`contaminant` above 0 in an RT model, or fit fewer parameters."
        )
    if "maxdepth_reached" in sample_stats and sample_stats["maxdepth_reached"].mean() > 0.05:
        remarks.append("Many draws reached the largest tree depth, which is slow but not wrong.")

    figures = {
        "rhat": rhat,
        "ess": ess,
        "tail_ess": tail_ess,
        "divergences": diverged,
        "draws": total,
    }
    named: list[Any] = []
    if len(shared) < len(sampled):
        ids = posterior["participant"].values
        own = _participant_rhats(posterior)
        figures["participant_rhat"] = float(own.max())
        named = ids[~(own <= MAX_PARTICIPANT_RHAT)].tolist()
        if named:
            problems.append(
                f"The chains disagree about {_listed(named)} (R-hat above {MAX_PARTICIPANT_RHAT}, "
                "or undefined). Raise `draws`, or use method='sweeps', which crosses between the "
                "peaks that a fast guess or a change of strategy can give."
            )
    return Verdict(tuple(problems), tuple(remarks), figures, tuple(named))


def too_many_diverged(sample_stats: xr.Dataset) -> bool:
    diverging = sample_stats["diverging"]
    return bool(diverging.sum() > MAX_DIVERGENT_SHARE * diverging.size)


def _elements(variable: xr.DataArray, *kept: str) -> list[np.ndarray]:
    """Each element's draws, shaped (*kept, chains, draws)."""
    draws = variable.transpose(..., *kept, "chain", "draw").values
    return [draws[index] for index in np.ndindex(draws.shape[: -2 - len(kept)])]


def _participant_rhats(posterior: xr.Dataset) -> np.ndarray:
    """Each participant's worst.

    A parameter is often stored both in natural units and on its link scale. Its draws then have
    the same order in both, and only the first is judged.
    """
    by_order: dict[bytes, np.ndarray] = {}
    for variable in (x for x in posterior.data_vars.values() if "participant" in x.dims):
        for draws in _elements(variable, "participant"):
            step = max(draws[0].size // _DRAWS_TO_TELL_COPIES, 1)
            order = draws[..., ::step].reshape(len(draws), -1).argsort(kind="stable")
            by_order.setdefault(order.tobytes(), draws)
    return np.max([[Mixing(own).rhat() for own in draws] for draws in by_order.values()], axis=0)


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
            f"The optimiser did not converge for {_listed(ids[stopped])}. Priors steady weakly "
            "determined parameters: use the default sampler, or method='map' in place of 'mle'."
        )
    if alone.any():
        problems.append(
            f"Only one start reached the best optimum for {_listed(ids[alone])}, so a better one "
            "may exist. Raise `starts`, or use the default sampler."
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


def _listed(ids: Any) -> str:
    return f"participant{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
