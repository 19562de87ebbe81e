"""The usual plots of choices with their times, for data alone or against models."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from zoo.plots import style, words
from zoo.plots.statistics import observed
from zoo.plots.timings import Timings, timings_of

type By = str | Sequence[str] | None

_MOST_PANELS = 64
_MOST_COLOURS = 24
_PLACES = {"observed": "place", "predicted": "predicted_place"}


def quantile_probability(
    source: Any, *, by: By = None, participant: Any = None, **options: Any
) -> Figure:
    """Each response's RT quantiles, stacked above its share of the condition's responses.

    >>> zoo.plots.quantile_probability(data, by="instruction", correct="stimulus")
    >>> zoo.plots.quantile_probability({"lba": fit, "ddm": other}, participant="s01", seed=1)

    Quantiles are found for each participant who gave that response, and then averaged.

    Args:
        source: Anything that `zoo.read` takes; a fit, or several, to check now; or a result of
            `zoo.check`. Each model has its own panels.
        by: The columns that define a condition, with the default of `zoo.check`.
        participant: An id, a list of them or `"all"`, for a panel each in place of the average.
        **options: With fits, those of `zoo.check`. With trials, its `correct`, `quantiles`, `along`
            and `bins`; where neither `correct` nor an `accuracy` column says what was right, the
            responses are the options.
    """
    timings = timings_of(source, by, participant, options)
    points = _with_shares(timings)
    figure, panels = _panels(points, "Proportion of responses", "RT quantile (s)")
    for axes, rows in panels:
        axes.set_xlim(-0.03, 1.03)
        joined = "predicted" if _has_models(points) else "observed"
        for _, own in rows.sort_values(_PLACES[joined]).groupby("quantile"):
            axes.plot(own[_PLACES[joined]], own[joined], color=style.GUIDE, linewidth=0.7)
        for _, own in rows.groupby(["colour", "shape"], observed=True):
            look = _look(own)
            look["linestyle"] = ""
            if _has_models(points):
                place, colour = own["predicted_place"], look["color"]
                axes.vlines(place, own["lower"], own["upper"], color=colour, alpha=0.3, linewidth=4)
                axes.plot(place, own["predicted"], "_", color=colour, markersize=8)
            observed(axes, own, **look)
    shares = ", ".join(f"{each:g}" for each in sorted(points["quantile"].unique()))
    return _explained(figure, points, timings, f"The {shares} quantiles")


def defective_cdfs(
    source: Any, *, by: By = None, participant: Any = None, **options: Any
) -> Figure:
    """The share of all responses that were of one kind and had been made by each time.

    >>> zoo.plots.defective_cdfs(fit, quantiles=np.arange(0.05, 1, 0.1), seed=1)

    A curve passes through that response's quantiles, and rises towards its share. The arguments
    are those of `quantile_probability`.
    """
    timings = timings_of(source, by, participant, options)
    points = _with_shares(timings)
    for name in _PLACES.values():
        points[name] *= points["quantile"]
    figure, panels = _panels(points, "RT (s)", "Cumulative proportion")
    for axes, rows in panels:
        _curves(axes, rows.sort_values("quantile"), sideways=True)
        axes.set_ylim(0, 1)
    return _explained(figure, points, timings, "Quantiles and shares")


def conditional_accuracy(
    source: Any, *, by: By = None, participant: Any = None, **options: Any
) -> Figure:
    """Accuracy in each participant's fastest fifth of responses, and so on, at its mean RT.

    >>> zoo.plots.conditional_accuracy(data, by="instruction", correct="stimulus")

    A dip at the left shows fast errors, and one at the right slow errors. Where no option is
    correct, it shows shares of choices. The arguments are those of `quantile_probability`.
    """
    timings = timings_of(source, by, participant, options)
    is_rt = timings.rt_bins["statistic"] == "rt"
    points = _placed(timings.rt_bins[~is_rt], timings.rt_bins[is_rt], [*timings.by, "bin"])
    names = points["statistic"].map(words.statistic)
    label = names.iloc[0] if names.nunique() == 1 else "Proportion"
    points = _arranged(points, timings.by, within=None if names.nunique() == 1 else names)
    figure, panels = _panels(points, "Mean RT (s)", label)
    for axes, rows in panels:
        _curves(axes, rows.sort_values("bin"))
    return _explained(figure, points, timings, "Fifths of each participant's RTs")


def quantile_curves(
    source: Any, *, by: By = None, participant: Any = None, **options: Any
) -> Figure:
    """RT quantiles across learning, in a panel for each condition and response.

    >>> zoo.plots.quantile_curves(fit, by=[], quantiles=[0.1, 0.5, 0.9], bins=10, seed=1)

    Trials count within a session and context, unless `along` names a column. The arguments are
    those of `quantile_probability`.
    """
    timings = timings_of(source, by, participant, options)
    table = timings.quantile_curves
    places = table[timings.along or "trial"]
    within = _joined(_conditions(table, timings.by), table["response"].map(words.response))
    points = _arranged(table, timings.by, within=within).assign(
        place=style.positions(places),
        predicted_place=style.positions(places),
        colour=_in_order(table["quantile"].map("{:g} quantile".format)),
    )
    figure, panels = _panels(points, words.readable(timings.along or timings.position), "RT (s)")
    for axes, rows in panels:
        _curves(axes, rows.sort_values("place"))
        style.numbered(axes, places)
    return _explained(figure, points, timings, "Quantiles in each bin of trials")


def _with_shares(timings: Timings) -> pd.DataFrame:
    points = _placed(timings.quantiles, timings.shares, [*timings.by, "response"])
    shapes = _in_order(points["response"].map(words.response))
    return _arranged(points, timings.by).assign(shape=shapes)


def _placed(values: pd.DataFrame, places: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """With the other axis's values as `place` and `predicted_place`."""
    keys = ["model", *keys]
    return values.merge(places[[*keys, *_PLACES]].rename(columns=_PLACES), on=keys)


def _arranged(points: pd.DataFrame, by: list[str], within: pd.Series | None = None) -> pd.DataFrame:
    """Conditions get colours. Models, participants and what `within` names get panels."""
    titles = [points["model"]]
    if "participant" in by:
        titles.append(points["participant"].map("participant {}".format))
    if within is not None:
        titles.append(within)
    return points.assign(
        panel=_in_order(_joined(*titles)),
        colour=_in_order(_conditions(points, by)),
        shape=_in_order(pd.Series("", points.index)),
    )


def _conditions(points: pd.DataFrame, by: list[str]) -> pd.Series:
    names = [name for name in by if name != "participant"]
    rows = points[names].to_numpy(object)
    return pd.Series([style.condition(names, levels) for levels in rows], points.index)


def _joined(*parts: pd.Series) -> pd.Series:
    texts = [", ".join(filter(None, each)) for each in zip(*parts, strict=True)]
    return pd.Series(texts, parts[0].index)


def _in_order(labels: pd.Series) -> pd.Series:
    return labels.astype(pd.CategoricalDtype(labels.unique()))


def _has_models(points: pd.DataFrame) -> bool:
    return bool(points["predicted"].notna().any())


def _panels(points: pd.DataFrame, x: str, y: str) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    limits = (("panel", _MOST_PANELS, "panels"), ("colour", _MOST_COLOURS, "colours"))
    for column, most, noun in limits:
        if (count := points[column].nunique()) > most:
            raise ValueError(
                f"This needs {count} {noun}, and a figure holds {most}. Choose fewer columns with "
                "`by`, or fewer people with `participant`."
            )
    groups = list(points.groupby("panel", observed=True))
    size = {"width": max(2.1, 4.2 / len(groups) ** 0.5), "height": 3.0 if len(groups) < 3 else 2.1}
    across = 4 if len(groups) <= 16 else 8
    figure, panels = style.panels(len(groups), across=across, sharex=True, sharey=True, **size)
    columns = panels[0].get_gridspec().ncols  # type: ignore[union-attr]
    for index, (axes, (title, _)) in enumerate(zip(panels, groups, strict=True)):
        style.title(axes, title)
        axes.tick_params(labelbottom=True)
        lowest = index >= len(panels) - columns
        style.label(axes, x=x if lowest else "", y="" if index % columns else y)
    return figure, [(axes, rows) for axes, (_, rows) in zip(panels, groups, strict=True)]


def _look(rows: pd.DataFrame) -> dict[str, Any]:
    """The marker tells responses apart or, where there is one kind, repeats the colour."""
    colour, shape = (rows[name].cat.codes.iloc[0] for name in ("colour", "shape"))
    look = style.series(colour)
    return look | _shape(shape) if len(rows["shape"].cat.categories) > 1 else look


def _shape(index: int) -> dict[str, Any]:
    dashes = style.DASHES[index % len(style.DASHES)]
    return {"marker": style.series(index)["marker"], "linestyle": dashes}


def _curves(axes: Axes, rows: pd.DataFrame, *, sideways: bool = False) -> None:
    band = axes.fill_betweenx if sideways else axes.fill_between
    for _, own in rows.groupby(["colour", "shape"], observed=True):
        look, place = _look(own), own["predicted_place"]
        if _has_models(rows):
            band(place, own["lower"], own["upper"], color=look["color"], alpha=0.2, linewidth=0)
            line = (own["predicted"], place) if sideways else (place, own["predicted"])
            unmarked: dict[str, Any] = look | {"marker": ""}
            axes.plot(*line, **unmarked)
            look["linestyle"] = ""
        observed(axes, own, sideways=sideways, **look)


def _explained(figure: Figure, points: pd.DataFrame, timings: Timings, subject: str) -> Figure:
    keys: dict[str, Any] = {}
    shapes = points["shape"].cat.categories
    for index, name in enumerate(points["colour"].cat.categories):
        look = style.series(index)
        keys[name] = Patch(color=look["color"]) if len(shapes) > 1 else Line2D([], [], **look)
    for index, name in enumerate(shapes):
        look = style.series(0) | _shape(index)
        look["color"] = style.INK
        keys[name] = Line2D([], [], **look)
    keys.pop("", None)
    if keys:
        style.legend(figure, list(keys.values()), keys)
    averaged = "" if "participant" in timings.by else ": mean and standard error over participants"
    marks = "\nPoints: data. Lines and bands: mean and central 95% of simulated data sets."
    style.caption(figure, f"{subject}{averaged}.{marks if _has_models(points) else ''}")
    return figure
