"""Standard errors of observed values, and curves along a column, against pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import zoo
from zoo import plots
from zoo.tasks.summaries import Pattern

CARDS = [each for each in map(zoo.card, zoo.models().index) if isinstance(each, zoo.Card)]
ONE_FOR_EACH_TASK = {each.task.name: each for each in CARDS if each.task.signature}


@pytest.fixture(scope="module")
def data():
    """Reversals, with groups of unequal size, missed trials and shuffled rows."""
    truth = {"alpha": dict(enumerate(np.linspace(0.1, 0.8, 7), 1)), "inverse_temperature": 4}
    table = zoo.simulate("td@reversal", zoo.datasets.design("td@reversal", 7), truth, seed=1)
    people = table["participant"]
    phase = table.groupby(people)["better_option"].transform(lambda x: x.ne(x.shift()).cumsum())
    table["since"] = (table.groupby([people, phase]).cumcount() + 1).where(phase > 1).clip(upper=6)
    table["group"] = np.where(people > 3, "$patient$", "control")
    table["half"] = pd.Categorical(np.where(table["trial"] > 80, "second", "z"), ["z", "second"])
    table.loc[::17, ["choice", "outcome"]] = np.nan
    table["right"] = (table["choice"] == table["better_option"]).where(table["choice"].notna())
    return table.astype({"right": float}).sample(frac=1, random_state=1)


@pytest.fixture(scope="module")
def fit(data):
    return zoo.fit("td@reversal", data, method="map", seed=1)


def checked(fit, **options):
    return zoo.check(fit, correct="better_option", draws=3, seed=1, **options)


def own_means(table, *keys):
    return table.groupby([*keys, "participant"], observed=True)["right"].mean().unstack(keys)


def test_contrasts_have_the_errors_of_the_paired_and_of_welchs_test(data, fit):
    halves, groups = own_means(data, "half"), own_means(data, "group")
    tests = {
        "half": (halves, stats.ttest_rel(halves["second"], halves["z"])),
        "group": (
            groups,
            stats.ttest_ind(*groups.to_numpy().T[::-1], equal_var=False, nan_policy="omit"),
        ),
    }
    for by, (own, test) in tests.items():
        result = checked(fit, by=by)
        np.testing.assert_allclose(result.conditions["observed_se"], own.sem())
        [ratio] = result.contrasts.eval("observed / observed_se")
        assert ratio == pytest.approx(test.statistic)


def test_one_participant_has_no_error(fit):
    result = checked(fit, by="participant")
    assert result.conditions["observed_se"].isna().all()
    assert result.curves["observed_se"].isna().all()


def test_a_checks_curves_run_along_a_column(data, fit):
    tables = []
    kept = {"kept": lambda table: tables.append(table) or table["choice"].mean()}
    result = checked(fit, by=[], along="since", statistics=kept)
    own = own_means(data, "since")
    assert result.curves["since"].tolist() == [1, 2, 3, 4, 5, 6]
    np.testing.assert_allclose(result.curves["observed"], own.mean())
    np.testing.assert_allclose(result.curves["observed_se"], own.sem())
    simulated = [each.assign(right=each["choice"] == each["better_option"]) for each in tables[1:]]
    means = [own_means(each.dropna(subset="choice"), "since").mean() for each in simulated]
    np.testing.assert_allclose(result.curves["predicted"], np.mean(means, 0))
    assert "Curves leave out 385 trials with no since." in result.notes["td@reversal"]
    [axes] = plots.predictive(result).axes
    assert axes.get_xlabel() == "Since"
    np.testing.assert_allclose(axes.lines[-1].get_xydata(), own.mean().reset_index())


def test_curves_run_along_levels_in_their_order_or_along_a_series(data, fit):
    halves = zoo.trials(fit)["half"].rename("$part$")
    drawn = [
        plots.predictive(checked(fit, by=[], along=halves)),
        plots.learning_curves(data, by=[], along=halves, correct="better_option"),
    ]
    for [axes] in (figure.axes for figure in drawn):
        assert [each.get_text() for each in axes.get_xticklabels()] == ["z", "second"]
        assert axes.get_xlabel() == r"\$part\$"
        np.testing.assert_allclose(axes.lines[-1].get_ydata(), own_means(data, "half").mean())


def test_learning_curves_bin_a_column_and_count_what_they_leave_out(data):
    table = data.assign(noise=np.random.default_rng(0).lognormal(size=len(data)))
    table.loc[table["trial"] <= 10, "noise"] = np.nan
    figure = plots.learning_curves(table, "right", by=[], along="noise", bins=5)
    table["fifth"] = pd.qcut(table["noise"], 5, labels=False)
    across, heights = figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(across, table.groupby("fifth")["noise"].mean())
    np.testing.assert_allclose(heights, own_means(table, "fifth").mean())
    assert "leave out 70 trials" in figure.get_supxlabel()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"along": "absent"}, "'absent' is missing"),
        ({"along": "outcome"}, "differs between replications"),
        ({"along": "half", "by": "half"}, "both `by` and `along`"),
        ({"along": pd.Series(range(1120), name="unshuffled")}, "the table's index"),
    ],
)
def test_a_column_that_no_curve_can_follow_is_refused(fit, options, message):
    with pytest.raises(ValueError, match=message):
        checked(fit, **options)


def test_a_signature_is_drawn_with_its_errors_with_or_without_a_fit(data, fit):
    own = own_means(data.query("since < 6"), "since")
    ends = np.transpose([own.mean() - own.sem(), own.mean() + own.sem()])
    for figure in (plots.signature(data, "fictitious"), plots.predictive(checked(fit))):
        axes = figure.axes[1]
        bars = np.array(axes.collections[-1].get_segments())
        np.testing.assert_allclose(bars[:5, :, 1], ends)
        assert (axes.get_xlabel(), axes.get_ylabel()) == (
            "Trial after a reversal",
            "Proportion correct",
        )


@pytest.mark.parametrize("card", ONE_FOR_EACH_TASK.values(), ids=list(ONE_FOR_EACH_TASK))
def test_a_signatures_errors_are_those_of_its_participants_own_values(card, monkeypatch):
    monkeypatch.setattr("zoo.tasks.summaries._MOST_VALUES", np.inf)  # Bands depend on everyone.
    design = zoo.datasets.design(card, 1)
    values = {
        each.name: float(each.transform.to_natural(each.prior.mean))
        for each in card.parameters
        if each.default is None
    }
    people = [zoo.simulate(card, design, values, seed=x).assign(participant=x) for x in range(3)]
    table = pd.concat(people, ignore_index=True)
    for pattern in card.task.signature.values():
        assert isinstance(pattern, Pattern) and pattern.measure
        own, errors = pd.concat(map(pattern, people), axis=1), pattern.standard_errors(table)
        np.testing.assert_allclose(errors, own.sem(axis=1)[errors.index], atol=1e-12)
