"""Results for groups of participants, and for people whom the data hardly bound."""

import numpy as np
import pytest

import zoo
from zoo.results.statistics import own_centres


@pytest.fixture(scope="module")
def grouped():
    design = zoo.datasets.design("two_step", 8)
    design["group"] = np.where(design["participant"] % 2, "planner", "habit")
    truth = {"alpha": 0.6, "eligibility": 1, "inverse_temperature": 8, "stickiness": 0}
    data = zoo.simulate(
        "two_step", design, truth | {"model_based": design.group == "planner"}, seed=1
    )
    return data, zoo.fit(
        "two_step", data, formulas="model_based ~ group", draws=20, tune=50, seed=1
    )


pytestmark = pytest.mark.filterwarnings("ignore::zoo.ConvergenceWarning")


def test_a_group_in_by_splits_the_signature(grouped):
    data, fit = grouped
    found = zoo.check(fit, by="group", draws=20, seed=1).statistics.set_index("label")
    stay = data.groupby("participant").choice.shift(-1)
    rare_wins = data.assign(stay=stay == data.choice)[stay.notna()]
    rare_wins = rare_wins.query("outcome == 1 and choice != state_2")
    own = rare_wins.groupby(["group", "participant"]).stay.mean().groupby("group")
    rows = found.loc[["habit, rare win", "planner, rare win"]]
    np.testing.assert_allclose(rows[["observed", "observed_se"]], own.agg(["mean", "sem"]))
    assert rows.predicted.iloc[0] > rows.predicted.iloc[1] + 0.2
    assert len(found) == 8 and len(zoo.check(fit, draws=5, seed=1).statistics) == 4
    [axes] = zoo.plots.signature(data, "two_step", by="group").axes
    np.testing.assert_allclose(np.sort(axes.lines[0].get_ydata()), np.sort(found.observed))
    with pytest.raises(ValueError, match="one value for each participant"):
        zoo.plots.signature(data, "two_step", by="left_option")


def test_a_groups_cells_get_no_panels_of_their_own(grouped):
    _, fit = grouped
    assert len(zoo.plots.participants(fit, by="group").axes) == 5
    assert len(zoo.plots.participants(fit, "model_based[group=habit]").axes) == 1


def test_a_rate_that_is_known_only_to_within_decades_gets_its_median():
    rates = dict(enumerate([1e-4, 1e-3, 0.01, 0.1, 1, 1e3], start=1))
    truth = {"discount_rate": rates, "inverse_temperature": 2}
    data = zoo.simulate("hyperbolic", zoo.datasets.design("hyperbolic", 6), truth, seed=1)
    fit = zoo.fit("hyperbolic", data, seed=1)
    table, draws = zoo.estimates(fit), fit.posterior["discount_rate"]
    assert table.attrs["medians"] == ["discount_rate"]
    np.testing.assert_allclose(table.discount_rate, draws.median(["chain", "draw"]))
    means = fit.posterior["inverse_temperature"].mean(["chain", "draw"])
    np.testing.assert_allclose(table.inverse_temperature, means)
    assert "Medians for discount_rate" in zoo.plots.participants(fit).get_supxlabel()


@pytest.mark.parametrize(("centre", "sd", "is_median"), [(0, 1, False), (-20, 3, True)])
def test_a_long_tail_is_judged_whatever_the_units(centre, sd, is_median):
    draws = np.random.default_rng(1).lognormal(centre, [0.1, sd], (4, 500, 2))
    expected = np.median(draws, (0, 1)) if is_median else draws.mean((0, 1))
    np.testing.assert_array_equal(own_centres(draws), expected)
