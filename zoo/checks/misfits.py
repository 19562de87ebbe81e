"""The known ways in which a model misses its data, each with its remedy."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from zoo.checks.measures import Cells, compared
from zoo.checks.remedies import freeing, untried
from zoo.problem.problem import Problem
from zoo.spec.response import Misfit

_FALSE_ALARMS = 0.005  # the chance of each finding for a true model


class _Sign(NamedTuple):
    statistic: str
    direction: int  # in which the observed value leaves the predicted ones; 0 for either
    words: str
    remedies: tuple[str, ...] = ()  # parameters to free, after the response's own
    mended: int = 0  # the direction in which those help; 0 for either


_SIGNS = {
    Misfit.EXCESS_MISSES: _Sign(
        "misses",
        -1,
        "It predicts too many missed trials: {predicted:.0f}, for {observed:.0f} observed.",
    ),
    Misfit.SLOW_ERRORS: _Sign(
        "slowing of errors",
        1,
        "Errors are slower than it predicts: their median RT less that of correct responses is "
        "{observed:.3f} s, for {predicted:.3f} s predicted.",
    ),
    Misfit.FAST_ERRORS: _Sign(
        "fastest accuracy",
        -1,
        "There are more fast errors than it predicts: the fastest fifth of responses is "
        "{observed:.1%} correct, for {predicted:.1%} predicted.",
    ),
    Misfit.STAYING: _Sign(
        "staying",
        0,
        "People repeat their last choice on {observed:.1%} of trials, and the model predicts "
        "{predicted:.1%}.",
        ("stickiness", "forgetting"),
    ),
    Misfit.WIN_STAY: _Sign(
        "effect of the last outcome",
        0,
        "A better outcome, against a worse one, changes the share of repeated choices by "
        "{observed:+.3f}, and the model predicts {predicted:+.3f}.",
        ("forgetting", "alpha_good"),
    ),
    Misfit.SIDE: _Sign(
        "first option",
        0,
        "People take the first of the two options on {observed:.1%} of trials, and the model "
        "predicts {predicted:.1%}.",
        ("side_bias",),
    ),
    Misfit.CHANGE: _Sign(
        "change between trials",
        0,
        "Responses change by {observed:.3g} from one trial to the next, on average, and the "
        "model predicts {predicted:.3g}.",
        ("noise_learning",),
        mended=1,  # Correcting one's own scatter overshoots, and so only adds to the change.
    ),
}


def slowing_of_errors(rt: np.ndarray, accuracy: np.ndarray) -> np.ndarray:
    """Over all trials, for each replication. Arguments are shaped (replications, trials)."""
    everyone = Cells(pd.DataFrame(index=range(rt.shape[1])), np.zeros(rt.shape[1], int))
    wrong, correct = (
        everyone.quantiles(np.where(accuracy == each, rt, np.nan), np.array([0.5])).ravel()
        for each in (0, 1)
    )
    return wrong - correct


def symptoms(problem: Problem, values: Mapping[Misfit, np.ndarray]) -> Iterator[pd.DataFrame]:
    """A row for each misfit. Its values are the observed one, and then the replications'."""
    for misfit, each in values.items():
        sign = _SIGNS[misfit]
        row = compared(pd.DataFrame({"statistic": [sign.statistic]}), each[:, None])
        finding = ""
        sides = [sign.direction] if sign.direction else [-1, 1]
        for side in sides:
            if _stands_out(side * each, _FALSE_ALARMS / len(sides)):
                remedy = _remedy(problem, misfit) if sign.mended in (0, side) else ""
                finding = sign.words.format(**row.iloc[0]) + remedy
        yield row.assign(finding=finding)


def _stands_out(values: np.ndarray, chance: float) -> bool:
    """Whether the first is above the others by more than chance explains, however few they are."""
    observed, others = values[0], values[1:][~np.isnan(values[1:])]
    if len(others) < 2:
        return False
    reach = stats.t.isf(chance, len(others) - 1) * np.sqrt(1 + 1 / len(others))
    # Counts and shares can be far from normal, so the ranks must agree.
    is_rare = (others >= observed).mean() <= 2 * chance
    return bool(is_rare and observed > others.mean() + reach * others.std(ddof=1))


def _remedy(problem: Problem, misfit: Misfit) -> str:
    names = [*problem.response.remedies.get(misfit, ()), *_SIGNS[misfit].remedies]
    calls = [freeing(problem, name) for name in untried(problem, names)]
    return f" Try {' or '.join(calls)}." if calls else ""
