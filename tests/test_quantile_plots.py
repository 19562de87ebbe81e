"""The plots of RT quantiles: what is drawn, against pandas."""

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo import plots

SHARES = [0.1, 0.3, 0.5, 0.7, 0.9]
OPTIONS = {"by": "pace", "correct": "side"}
PLOTS = [
    plots.quantile_probability,
    plots.defective_cdfs,
    plots.conditional_accuracy,
    plots.quantile_curves,
]


@pytest.fixture(scope="module")
def data():
    """People of unequal speed and length, with tied RTs and missed trials, in shuffled rows."""
    rng, lengths = np.random.default_rng(0), [240, 240, 120]
    design = pd.DataFrame({"participant": np.repeat(["a", "b", "c"], lengths), "deadline": 2.0})
    design["trial"] = design.groupby("participant").cumcount() + 1
    design["pace"] = rng.choice(["careful", "hasty"], len(design))
    design["side"] = rng.choice(["left", "right"], len(design))
    truth = {"advantage": 0.6, "time_variability": 0.6, "omission": 0.04}
    truth["ndt"] = {"a": 0.15, "b": 0.25, "c": 0.6}
    truth["threshold"] = np.where(design["pace"] == "hasty", 0.3, 0.6)
    table = zoo.simulate("lognormal_race", design, truth, correct="side", seed=1)
    return table.assign(rt=table["rt"].round(2).clip(0.01)).sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def fit(data):
    formula = "threshold ~ pace"
    return zoo.fit("lognormal_race", data, method="map", correct="side", formulas=formula, seed=1)


def judged(table):
    answered = table.dropna(subset="rt")
    return answered.assign(wrong=answered["choice"].astype(str) != answered["side"])


def mean_quantiles(table, keys):
    own = judged(table).groupby([*keys, "participant"])["rt"].quantile(SHARES).unstack()
    return own.groupby(keys).mean()


def shares(table):
    wrong = judged(table).groupby(["pace", "participant"])["wrong"].mean().groupby("pace").mean()
    return pd.concat({False: 1 - wrong, True: wrong}).swaplevel().sort_index()


def fifths(table):
    table = judged(table)
    table["fifth"] = table.groupby(["pace", "participant"])["rt"].transform(
        pd.qcut, 5, labels=False
    )
    own = table.eval("right = 1 - wrong").groupby(["pace", "fifth", "participant"])
    return own[["rt", "right"]].mean().groupby(["pace", "fifth"]).mean()


def drawn(axes, *, marked=True):
    """The points of the data's lines, or else of the models'."""
    lines = [x for x in axes.lines if (x.get_marker() not in ("", "None", "_")) == marked]
    return np.array([each.get_xydata() for each in lines])


@pytest.fixture(params=["trials", "fit"])
def plot_of(request, data):
    if request.param == "trials":
        return lambda plot, **options: plot(data, **OPTIONS | options)
    fit = request.getfixturevalue("fit")
    return lambda plot, **options: plot(fit, draws=3, seed=1, **options)


def test_quantile_probability(data, plot_of):
    [axes] = plot_of(plots.quantile_probability).axes
    share, rt = np.moveaxis(drawn(axes), -1, 0)
    np.testing.assert_allclose(rt, mean_quantiles(data, ["pace", "wrong"]), rtol=1e-6)
    np.testing.assert_allclose(share, np.outer(shares(data), np.ones(5)))
    pooled = judged(data).groupby(["pace", "wrong"])["rt"].quantile(SHARES).unstack()
    assert np.abs(rt - pooled.to_numpy()).max() > 0.1


def test_defective_cdfs(data, plot_of):
    [axes] = plot_of(plots.defective_cdfs).axes
    rt, reached = np.moveaxis(drawn(axes), -1, 0)
    np.testing.assert_allclose(rt, mean_quantiles(data, ["pace", "wrong"]), rtol=1e-6)
    np.testing.assert_allclose(reached, np.outer(shares(data), SHARES))


def test_conditional_accuracy(data, plot_of):
    [axes] = plot_of(plots.conditional_accuracy).axes
    np.testing.assert_allclose(drawn(axes).reshape(-1, 2), fifths(data), rtol=1e-6)
    assert axes.get_ylabel() == "Proportion correct"


def test_quantile_curves(data, plot_of):
    figure = plot_of(plots.quantile_curves, by=[], bins=2)
    late = data["trial"] > data["trial"].median()
    expected = mean_quantiles(data.assign(late=late), ["wrong", "late"])
    for axes, wrong in zip(figure.axes, (False, True), strict=True):
        trial, rt = np.moveaxis(drawn(axes), -1, 0)
        np.testing.assert_allclose(rt.T, expected.loc[wrong], rtol=1e-6)
        np.testing.assert_allclose(trial[0], data["trial"].groupby(late).mean())


def test_a_participant_is_shown_alone(data, plot_of):
    figure = plot_of(plots.defective_cdfs, participant=["c", "a"])
    assert [axes.get_title()[-13:] for axes in figure.axes] == ["participant a", "participant c"]
    expected = mean_quantiles(data.query("participant == 'c'"), ["pace", "wrong"])
    np.testing.assert_allclose(drawn(figure.axes[1])[..., 0], expected, rtol=1e-6)
    assert len(plot_of(plots.conditional_accuracy, participant="all").axes) == 3


def test_a_models_lines_are_the_means_of_its_simulated_data_sets(fit):
    tables = []
    kept = {"kept": lambda table: tables.append(table) or table["rt"].mean()}
    result = zoo.check(fit, draws=4, statistics=kept, seed=1)
    simulated = tables[1:]
    rt, reached = np.moveaxis(drawn(plots.defective_cdfs(result).axes[0], marked=False), -1, 0)
    quantiles = [mean_quantiles(each, ["pace", "wrong"]) for each in simulated]
    np.testing.assert_allclose(rt, np.mean(quantiles, 0), rtol=1e-6)
    share = np.mean([shares(each) for each in simulated], 0)
    np.testing.assert_allclose(reached, np.outer(share, SHARES))
    lines = drawn(plots.conditional_accuracy(result).axes[0], marked=False).reshape(-1, 2)
    np.testing.assert_allclose(lines, np.mean([fifths(each) for each in simulated], 0), rtol=1e-6)
    bars = [
        each.get_segments() for each in plots.quantile_probability(result).axes[0].collections[::2]
    ]
    ends = np.quantile(quantiles, [0.025, 0.975], axis=0)
    np.testing.assert_allclose(np.array(bars)[..., 1], np.moveaxis(ends, 0, -1), rtol=1e-6)


def test_no_choice_is_called_correct_unless_that_is_known(data):
    [axes] = plots.conditional_accuracy(data).axes
    assert axes.get_ylabel() == "Proportion choosing right"
    scored = judged(data).eval("accuracy = 1 - wrong")
    [axes] = plots.conditional_accuracy(scored, by="pace").axes
    np.testing.assert_allclose(drawn(axes).reshape(-1, 2), fifths(data), rtol=1e-6)


@pytest.mark.parametrize("plot", PLOTS)
def test_what_cannot_be_drawn_is_refused(data, fit, plot):
    result = zoo.check(fit, draws=2, seed=1)
    mistakes = {
        "cannot change a finished check": lambda: plot(result, by="side"),
        "averaged over participants": lambda: plot(result, participant="a"),
        "takes one or more of": lambda: plot(data, participant="z"),
        "'rt'": lambda: plot(data.drop(columns="rt")),
        "a figure holds": lambda: plot(data.eval("run = trial // 3"), by="run"),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(ValueError, match=message):
            mistake()
