"""Rank models by their predictive scores, and say what follows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from zoo.comparison import differences, wording
from zoo.comparison.entries import Entry
from zoo.comparison.result import Comparison, comparison_of
from zoo.comparison.scores import Score

MAX_UNRELIABLE_SHARE = 0.1


def ranked(
    scores: Mapping[str, Score], first: Entry, criterion: str, unit: str, failed: Sequence[str]
) -> Comparison:
    variables = {
        name: (("model", unit), np.stack([each.values[name] for each in scores.values()]))
        for name in scores[first.name].values
    }
    pointwise = xr.Dataset(variables, {"model": list(scores), **first.labels(unit)})
    ranking = differences.summed(pointwise["elpd"])
    columns = {name: _figures(each) | {"ok": name not in failed} for name, each in scores.items()}
    mc_error = pd.Series({name: each.mc_error for name, each in scores.items()})
    doubt = wording.failure(failed) or _doubt(pointwise, ranking.index[0], mc_error)
    lines = [
        wording.method(criterion, unit, first),
        wording.conclusion(ranking, doubt),
        *wording.cautions(criterion, unit, pointwise),
    ]
    return comparison_of(
        ranking,
        columns,
        criterion=criterion,
        unit=unit,
        measure="elpd",
        clear=len(ranking) > 1 and not doubt,
        statement="\n".join(lines),
        pointwise=pointwise,
        omnibus_risk=None,
    )


def _figures(score: Score) -> dict[str, Any]:
    figures: dict[str, Any] = {"mc_error": score.mc_error}
    if "effective_parameters" in score.values:
        figures["effective_parameters"] = score.values["effective_parameters"].sum()
    if "pareto_k" in score.values:
        figures["max_pareto_k"] = np.fmax.reduce(score.values["pareto_k"])
    return figures | {"unreliable": int(score.values["unreliable"].sum())}


def _doubt(pointwise: xr.Dataset, best: str, mc_error: pd.Series) -> str:
    """Why the winner is not clear, if it is not."""
    elpd = pointwise["elpd"]
    if elpd.sizes["model"] == 1:
        return ""
    if close := differences.unbeaten(elpd, best, mc_error):
        return wording.too_close(close, differences.SMALLEST_CLEAR_LEAD)
    for other in elpd.drop_sel(model=best)["model"].values.tolist():
        pair = pointwise.sel(model=[best, other])
        doubtful = pair["unreliable"].any("model").values
        if doubtful.mean() > MAX_UNRELIABLE_SHARE:
            return (
                f"{doubtful.mean():.0%} of the values that set it against {other!r} are unreliable"
            )
        if differences.unbeaten(pair["elpd"][:, ~doubtful], best, mc_error):
            return f"its lead over {other!r} rests on unreliable values"
    return ""
