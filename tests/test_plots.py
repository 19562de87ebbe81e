import io
import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import zoo
from zoo import plots
from zoo.plots import words
from zoo.plots.words import Words

AWKWARD = ["<script>", "=1+1", "007", "Zoë", "$x$", "_a", r"$\frac$"]


@pytest.fixture(scope="module")
def data():
    return zoo.datasets.load("valence_feedback").query("participant <= 7 and session == 1")


@pytest.fixture(scope="module")
def sampled(data):
    with pytest.warns(zoo.ConvergenceWarning):
        return zoo.fit("q_ddm", data, draws=50, tune=100, chains=2, seed=1, progress=False)


@pytest.fixture(scope="module")
def optimised(data):
    named = data.assign(participant=np.array(AWKWARD)[data["participant"] - 1])
    return zoo.fit("td", named, method="map", formulas={"alpha": "valence"}, seed=1)


@pytest.fixture(scope="module")
def checked(sampled):
    spread = {"$spread$": lambda table: table["rt"].std()}
    return zoo.check({"_a": sampled, "$x$": sampled}, statistics=spread, draws=20, seed=1)


def drawn_texts(figure):
    """What a reader sees. In SVG, mathematics would be split into spans, and so not match."""
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", svg.getvalue())]


def segments(axes, index=0):
    return np.array(axes.collections[index].get_segments())


def band(collection, place):
    corners = collection.get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], place), 1]
    return heights.min(), heights.max()


def test_learning_curves_average_participants_by_position_in_context(data):
    uneven = data[(data["participant"] != 1) | (data["trial"] <= 30)]
    figure = plots.learning_curves(uneven.sample(frac=1, random_state=0), by="valence", bins=4)
    table = uneven.assign(position=uneven.groupby(["participant", "context"]).cumcount() + 1)
    table["bin"] = pd.cut(table["position"], [0, 5, 11, 18, 24], labels=False)  # of like counts
    for axes, name in zip(figure.axes, ["choice", "rt"], strict=True):
        punished = table[table["valence"] == "punishment"]
        each = punished.groupby(["bin", "participant"])[name].mean().groupby("bin")
        middles = table.groupby("bin")["position"].mean()
        np.testing.assert_allclose(axes.lines[1].get_xdata(), middles)
        np.testing.assert_allclose(axes.lines[1].get_ydata(), each.mean())
        mean, error = each.mean()[0], each.sem()[0]
        np.testing.assert_allclose(
            band(axes.collections[1], middles[0]), [mean - error, mean + error]
        )
    assert [x.get_ylabel() for x in figure.axes] == ["Proportion choosing 1", "Mean RT (s)"]
    assert [x.get_text() for x in figure.legends[0].get_texts()] == ["reward", "punishment"]


def test_learning_curves_leave_out_forced_trials_and_show_each_of_three_options():
    table = pd.DataFrame(
        {"participant": 1, "option_1": "a", "option_2": ["b", None, "b"], "choice": list("bab")}
    )
    (axes,) = plots.learning_curves(table, bins=1).axes
    assert axes.lines[0].get_ydata().tolist() == [1.0]
    assert axes.get_ylabel() == "Proportion choosing option_2"
    three = plots.learning_curves(pd.DataFrame({"participant": 1, "choice": list("abcc")}), bins=1)
    shares = {axes.get_ylabel()[-1]: axes.lines[0].get_ydata()[0] for axes in three.axes}
    assert shares == {"a": 0.25, "b": 0.25, "c": 0.5}


def test_a_fit_of_rows_or_of_cells_has_a_curve_of_what_it_explains():
    truth = {"burst_belief": 0.05, "update_rate": 0.01, "risk_taking": 1, "inverse_temperature": 1}
    table = zoo.simulate("balloon", zoo.datasets.design("balloon", 2), truth, seed=1)
    (axes,) = plots.learning_curves(zoo.fit("balloon", table, method="map", seed=1), bins=1).axes
    assert axes.lines[0].get_ydata() == pytest.approx([table["pumps"].mean()])
    cells = zoo.load(Path(__file__).parent / "files" / "released" / "anova.nc")
    assert plots.learning_curves(cells).axes[-1].get_ylabel() == "Mean RT (s)"


def test_the_area_of_an_rt_histogram_is_its_share_of_all_trials(data, sampled):
    axes = plots.rt_distributions(sampled, by="feedback").axes[1]
    complete = data[data["feedback"] == "complete"]
    for choice, outline in enumerate(axes.patches[1::2]):
        density, edges, _ = outline.get_data()
        assert density @ np.diff(edges) == pytest.approx((complete["choice"] == choice).mean())
    assert axes.get_title() == f"complete\n336 trials, {complete['rt'].isna().mean():.1%} no RT"


def test_effects_draw_the_table_with_its_scale_and_a_failed_verdict(sampled):
    figure = plots.effects(sampled, "ndt", intercepts=True)
    row, (axes,) = zoo.effects(sampled).set_index("parameter").loc["ndt"], figure.axes
    assert axes.lines[0].get_xdata() == [row["mean"]]
    assert segments(axes)[0, :, 0].tolist() == [row["lower"], row["upper"]]
    assert axes.get_xlabel() == "Non-decision time (log s)"
    assert "FAILED ITS VERDICT" in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("options", "terms"),
    [
        ({}, [["valence"]]),
        ({"intercepts": True}, [["Intercept", "valence"], ["Intercept"]]),
        ({"parameters": ["inverse_temperature", "alpha"]}, [["Intercept"], ["valence"]]),
    ],
)
def test_effects_hide_intercepts_beside_other_terms(optimised, options, terms):
    figure = plots.effects(optimised, **options)
    assert [[x.get_text().split()[0] for x in a.get_yticklabels()] for a in figure.axes] == terms
    assert "FAILED" not in figure.get_supxlabel()


def test_a_fit_without_effects_shows_its_values_and_its_participants(sampled):
    row, (axes,) = zoo.summary(sampled).loc["ndt"], plots.effects(sampled, "ndt").axes
    assert segments(axes)[0, :, 0].tolist() == [row["lower"], row["upper"]]
    np.testing.assert_array_equal(axes.lines[1].get_xdata(), zoo.estimates(sampled)["ndt"])
    assert axes.get_xlabel() == "Non-decision time (s)"


def test_a_users_parameter_does_not_borrow_the_words_of_a_built_in_one():
    def named(meaning):
        return Words({"alpha": zoo.Parameter("alpha", "log", zoo.Prior(0, 1), meaning)})

    assert named("Learning rate for hits").name("alpha[$]") == "Learning rate, hits: $"
    assert named("Curvature").name("alpha") == "Curvature"
    assert named("").name("alpha") == "Alpha"


def test_no_built_in_parameter_is_left_with_a_code_name():
    assert set(words.LABELS) <= {each.meaning for each in words.built_in()}
    for each in words.built_in():
        assert not re.search("(?i)alpha|ndt|rho|_", Words({each.name: each}).name(each.name))


def test_an_outlying_rt_is_counted_and_does_not_crush_the_histogram(data):
    table = data.drop(columns="deadline").dropna(subset="rt").reset_index(drop=True)
    table.loc[0, "rt"] = 19.0
    figure = plots.rt_distributions(table.assign(better=1), by=[], correct="better")
    density, edges, _ = figure.axes[0].patches[-1].get_data()
    assert edges[-1] < 4 and "1 RT, up to 19.0 s" in figure.get_supxlabel()
    assert density @ np.diff(edges) == pytest.approx(table["choice"][1:].sum() / len(table))
    assert figure.legends[0].get_texts()[-1].get_text() == "Correct"


def test_contrasts_correlations_and_bayes_factors_draw_their_tables(data):
    table = data.assign(pay=np.where(data["valence"] == "reward", r"$\frac$", "$x$"))
    brief = {"draws": 100, "tune": 100, "chains": 2, "seed": 1, "progress": False}
    with pytest.warns(zoo.ConvergenceWarning):
        fit = zoo.fit("td", table, formulas="alpha ~ pay", **brief)
    for name in ("contrasts", "correlations"):
        figure, expected = getattr(plots, name)(fit), getattr(zoo, name)(fit)
        np.testing.assert_allclose(segments(figure.axes[0])[..., 0], expected[["lower", "upper"]])
        assert "FAILED ITS VERDICT" in figure.get_supxlabel()
    assert r"pay: $x$ - $\frac$" in drawn_texts(plots.contrasts(fit))
    (log_bf,), figure = zoo.effects(fit)["log_bf"].dropna(), plots.bayes_factors(fit)
    assert figure.axes[0].lines[0].get_xdata().tolist() == [log_bf]
    assert "Learning rate: pay" in drawn_texts(figure)
    logs = np.log(10) * np.array([400.5, -4.5, 1])
    models = pd.DataFrame({"terms": list("abc"), "log_bf": logs, "note": ["", "", "lower bound"]})
    texts = drawn_texts(plots.bayes_factors(models.assign(error=0.0)))
    assert {"BF = 3.2e400", "BF = 3.2e-5", "BF > 10"} <= set(texts)


def test_participants_draw_each_interval_beside_its_id(sampled):
    (axes,), table = plots.participants(sampled, "ndt").axes, zoo.estimates(sampled)
    np.testing.assert_allclose(segments(axes)[..., 0], table[["ndt_lower", "ndt_upper"]])
    assert segments(axes)[:, 0, 1].tolist() == axes.get_yticks().tolist()
    assert [label.get_text() for label in axes.get_yticklabels()] == list("1234567")
    assert axes.get_xlabel() == "Non-decision time (s)"


def test_many_participants_are_ranked_and_bounds_are_crosses():
    design = zoo.datasets.reaching_task(14, trials=12)
    table = zoo.simulate("td", design, {"alpha": 0.3, "inverse_temperature": 5}, seed=1)
    with pytest.warns(zoo.ConvergenceWarning):
        fit = zoo.fit("td", table, method="mle", starts=1, seed=1)
    (axes,), found = plots.participants(fit, "alpha").axes, zoo.estimates(fit).sort_values("alpha")
    bounded = found["at_bound"].str.contains("alpha").to_numpy()
    assert bounded.any() and axes.lines[1].get_marker() == "x"
    assert axes.lines[1].get_xdata().tolist() == found["alpha"][bounded].tolist()
    assert axes.lines[1].get_ydata().tolist() == (np.flatnonzero(bounded) + 1).tolist()


def test_latents_follow_one_participant_and_context(sampled):
    figure = plots.latents(sampled, ["value", "drift"], participant=3, context=2, draws=20)
    own = zoo.latents(sampled, draws=20).query("participant == 3 and context == 2")
    values, drift = figure.axes
    np.testing.assert_array_equal(values.lines[1].get_ydata(), own["value_2"])
    np.testing.assert_array_equal(drift.lines[0].get_xdata(), np.arange(1, 25))
    assert band(drift.collections[0], 24) == tuple(own[["drift_lower", "drift_upper"]].iloc[-1])
    assert drift.get_ylabel() == "Drift\n(1/s)"
    assert "participant 3, session 1" in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("kind", "place", "rows", "label"),
    [
        ("curves", "trial", "statistic == 'rt'", "RT (s)"),
        ("quantiles", "quantile", "response == 'wrong'", "RT (s)\nwrong responses"),
    ],
)
def test_predictive_bands_are_those_of_the_check(checked, kind, place, rows, label):
    figure = plots.predictive(checked, kind)
    cell = "valence == 'punishment' and feedback == 'partial' and model == '_a'"
    own, axes = getattr(checked, kind).query(f"{rows} and {cell}"), figure.axes[6]
    assert (axes.get_title(), figure.axes[4].get_ylabel()) == ("punishment, partial", label)
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), own[[place, "predicted"]])
    np.testing.assert_array_equal(axes.lines[-1].get_xydata(), own[[place, "observed"]])
    last = own.iloc[-1]
    assert band(axes.collections[0], last[place]) == (last["lower"], last["upper"])
    ends = own.eval("observed - observed_se"), own.eval("observed + observed_se")
    np.testing.assert_allclose(segments(axes, -1)[..., 1].T, ends)


def test_predictive_intervals_are_those_of_the_check(checked):
    figure = plots.predictive(checked, "contrasts")
    own, axes = checked.contrasts.query("statistic == 'rt' and model == '_a'"), figure.axes[1]
    np.testing.assert_array_equal(segments(axes)[..., 0], own[["lower", "upper"]])
    np.testing.assert_array_equal(axes.lines[2].get_xdata(), own["observed"])
    assert figure.axes[0].get_yticklabels()[0].get_text() == "valence: punishment - reward"


def test_statistics_are_laid_out_by_their_labels(checked):
    labels = {
        "stay": ["win, common", "loss, common", "win, rare", "loss, rare"],
        "curve": ["a, 10", "a, 2", "b, 2", "b, 10"],
    }
    rows = [(name, label) for name, own in labels.items() for label in own]
    table = pd.DataFrame(rows, columns=["statistic", "label"]).assign(model="_a", observed=range(8))
    table = table.eval("predicted = observed + 0.1").eval("lower = observed - 1").assign(upper=9.0)
    table["observed_se"] = 0.5
    stay, *curves = plots.predictive(replace(checked, statistics=table), "statistics").axes
    assert [each.get_text() for each in stay.get_xticklabels()] == ["common", "rare"] * 2
    assert [each.get_text() for each in stay.child_axes[0].get_xticklabels()] == ["win", "loss"]
    across, heights = stay.lines[-1].get_data()
    assert np.asarray(heights)[np.argsort(across)].tolist() == [0, 2, 1, 3]
    np.testing.assert_array_equal(segments(stay)[..., 1], table[["lower", "upper"]][:4])
    drawn = [
        sorted(line.get_xydata().tolist())
        for x in curves
        for line in x.lines
        if len(line.get_xdata())
    ]
    assert drawn == [
        [[2, 5.1], [10, 4.1]],
        [[2, 5], [10, 4]],
        [[2, 6.1], [10, 7.1]],
        [[2, 6], [10, 7]],
    ]
    assert [each.get_title() for each in curves] == ["curve\na", "curve\nb"]


def test_a_tasks_signature_is_the_default_and_comes_first_in_the_report(tmp_path):
    task = zoo.card("hyperbolic").task
    truth = {"discount_rate": 0.02, "inverse_temperature": 0.6}
    data = zoo.simulate("hyperbolic", zoo.datasets.design("hyperbolic", 2), truth, seed=1)
    fit = zoo.fit("hyperbolic", data, method="map", seed=1)
    titles = [axes.get_title() for axes in plots.predictive(fit, draws=5, seed=1).axes]
    assert [each.lower() for each in titles] == list(task.signature)
    zoo.report(fit, tmp_path / "fit.html", draws=5)
    page = (tmp_path / "fit.html").read_text()
    assert page.index("signature, observed") < page.index("Behaviour over trials")


def test_predictive_checks_a_fit_itself(optimised):
    (axes,) = plots.predictive(optimised, by=[], bins=1, draws=10, seed=2).axes
    expected = zoo.check(optimised, by=[], bins=1, draws=10, seed=2).curves
    np.testing.assert_array_equal(segments(axes)[..., 1], expected[["lower", "upper"]])


def test_recovery_puts_the_truth_on_the_x_axis(optimised):
    result = zoo.recover(optimised, replications=2, executor=1, seed=1, progress=False)
    (axes,) = plots.recovery(result, "alpha").axes
    own = "level == 'participant' and parameter == 'alpha'"
    points, row = result.estimates.query(own), result.summary.query(own).iloc[0]
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), points[["true", "estimate"]])
    figures = f"r = {row['pooled_correlation']:.2f}, within {row['correlation']:.2f}"
    assert axes.get_title() == f"Learning rate\n{figures}"
    assert len(plots.recovery(result, level="population").axes) == 3


def test_confusion_has_the_simulated_model_in_rows():
    each = pd.DataFrame([[0.9, 0.1], [0.6, 0.4]], ["_a", "$x$"], ["_a", "$x$"])
    whole = pd.DataFrame([[1.0, 0.0], [1.0, 0.0]], each.index, each.columns)
    matrices = each, each / each.sum(), whole, whole / whole.sum()
    result = zoo.ModelRecovery(*matrices, pd.DataFrame(), {}, {}, 1)
    figure = plots.confusion(result)
    cells = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert (cells[0, 1], cells[1, 0], figure.axes[0].get_ylabel()) == (
        "0.60",
        "0.10",
        "Simulated model",
    )
    assert {"_a", "$x$"} <= set(drawn_texts(figure))
    inverse = plots.confusion(result, group=True).axes[1]
    assert [text.get_text() for text in inverse.texts] == ["0.50", "none", "0.50", "none"]


def test_labels_stay_literal(data, optimised, checked):
    grouped = data.assign(group=np.array(AWKWARD)[data["participant"] - 1])
    for figure in (
        plots.learning_curves(grouped, "choice", by="group"),
        plots.rt_distributions(grouped, by="group", bins=5),
        plots.participants(optimised, "alpha"),
    ):
        assert set(AWKWARD) <= set(drawn_texts(figure))
    assert {"_a", "$x$", "$spread$"} <= set(drawn_texts(plots.predictive(checked, "statistics")))
    assert "participant $x$," in " ".join(
        drawn_texts(plots.latents(optimised, participant="$x$", context=1))
    )


def test_a_plot_leaves_no_global_trace_and_shows_itself_in_a_notebook(data):
    settings, open_figures = dict(mpl.rcParams), pyplot.get_fignums()
    figure = plots.learning_curves(data, "choice")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert pyplot.get_fignums() == open_figures
    assert dict(mpl.rcParams) == settings


def test_mistakes_are_named(data, sampled, checked, optimised):
    for message, call in {
        "`parameters` takes": lambda: plots.effects(sampled, "drift"),
        "`participant` takes": lambda: plots.latents(sampled, participant=99, draws=2),
        "`quantities` takes": lambda: plots.latents(optimised, "drift"),
        "no Bayes factor": lambda: plots.bayes_factors(sampled),
        "no signature": lambda: plots.signature(sampled),
        "Name a model": lambda: plots.signature(data),
        "`bins` must": lambda: plots.rt_distributions(data, bins=0),
        "'colour' is missing": lambda: plots.learning_curves(data, by="colour"),
        "96 conditions": lambda: plots.learning_curves(data, by="trial"),
        "`bins` cannot change": lambda: plots.predictive(checked, bins=3),
        "has no quantiles": lambda: plots.predictive(optimised, "quantiles", draws=2),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
