"""Collapsing bounds and the full diffusion model on real data. All are slow."""

import numpy as np
import pandas as pd
import pytest
from test_papers import passing  # noqa: F401

import zoo
from zoo.inference.stored import problem_of

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore:Treated .* errors logged at the deadline:zoo.DataWarning")
@pytest.mark.parametrize("experiment", [1, 2, 3, 4])
def test_collapsing_bounds_cure_the_first_papers_model(fontanesi, passing, experiment):  # noqa: F811
    data = fontanesi[fontanesi.experiment == experiment]
    fits = {"plain": passing("rlddm", data), "collapse": passing("rlddm", data, free=["collapse"])}
    result = zoo.check(fits, seed=1)
    print(result.symptoms.round(3).to_string(), zoo.summary(fits["collapse"]).loc["collapse"])
    if experiment == 1:
        misses = result.findings["plain"][0]
        assert "too many missed trials" in misses and 'free=["collapse"]' in misses
        cured = result.symptoms.query("model == 'collapse'").head(3)  # those of RTs
        assert cured["observed"].between(cured["lower"], cured["upper"]).all()
    assert not any("missed" in each for each in result.findings["collapse"])


def test_the_full_models_maximum_is_at_least_that_of_rtdists(real_data):
    theirs = pd.read_csv(real_data / "tasks" / "rr98_rtdists_full_ddm.csv")
    theirs = theirs.set_index(theirs["id"] + " " + theirs["instruction"]).sort_index()
    data = pd.read_csv(real_data / "tasks" / "rr98.csv")
    data["participant"] += " " + data["instruction"]
    free = ["bias", "drift_variability", "bias_variability"]
    options = {"formulas": "drift ~ 0 + bin", "free": free, "contaminant": 0}
    fit = zoo.fit("ddm", data, method="mle", starts=2, seed=1, **options)
    ours = zoo.estimates(fit).loc[theirs.index, "log_likelihood"]

    # Their objective has quadrature error, so their estimates are also scored by our density.
    # Their `sz` is in the threshold's units, and the room is twice the way to the nearer boundary.
    share = theirs["sz"] / theirs["a"] / (1 - abs(2 * theirs["z"] - 1))
    natural = [theirs["a"], theirs["t0"], theirs["z"], theirs["sv"].clip(1e-9), share]
    problem = problem_of(fit)
    linked = [x.transform.to_link(y) for x, y in zip(problem.free[1:], natural, strict=True)]
    point = np.column_stack([theirs.filter(like="v_"), *linked])
    rescored = problem.likelihood.totals_and_gradient(point)[0]
    print((ours + theirs["objective"]).round(3).tolist(), (ours - rescored).round(4).tolist())
    np.testing.assert_allclose(rescored, -theirs["objective"], atol=1)
    assert (ours >= -theirs["objective"]).all() and (ours >= rescored).all()
