"""`zoo.compare` where each participant has a score: integrals, against a grid, and the BIC."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rough_fits import rough_fit
from scipy import special, stats

import zoo
from zoo.comparison import marginal
from zoo.inference.stored import hierarchy_draws, problem_of


def on_grid(fit, likelihood):
    """Each participant's marginal log-likelihood in each draw, by quadrature."""
    draws, scores = hierarchy_draws(fit), np.linspace(-7, 7, 281)
    grid = np.linspace(-6, 8, 2801)
    totals = np.array([likelihood(drift) for drift in grid]).T
    drifts = draws["population"] + draws["participant_sd"] * scores
    weights = special.log_softmax(stats.norm.logpdf(scores))
    return np.array([special.logsumexp(np.interp(drifts, grid, x) + weights, 1) for x in totals])


def with_rts(fit):
    likelihood = problem_of(fit).likelihood
    return lambda drift: likelihood.totals_and_gradient(np.full((6, 1), drift))[0]


def test_participants_are_integrated_out(drifts):
    exact = on_grid(drifts, with_rts(drifts))
    expected = -special.logsumexp(-exact, 1, b=1 / exact.shape[1])
    result = zoo.compare({"a": drifts}, unit="participant", allow_failed=True)
    assert_allclose(result.pointwise["elpd"][0], expected, 0, 0.1)
    waic = zoo.compare({"a": drifts}, "waic", "participant", allow_failed=True)
    expected = special.logsumexp(exact, 1, b=1 / exact.shape[1]) - exact.var(1, ddof=1)
    assert_allclose(waic.pointwise["elpd"][0], expected, 0, 0.03)


def test_both_integrals_are_unbiased_despite_a_poor_proposal(drifts, monkeypatch):
    exact, problem = on_grid(drifts, with_rts(drifts)), problem_of(drifts)
    tune = marginal.Integral.__post_init__

    def spoil(integral):
        tune(integral)
        integral.anchor = integral.anchor + 0.3

    monkeypatch.setattr(marginal.Integral, "__post_init__", spoil)
    given = problem, np.arange(6), hierarchy_draws(drifts), marginal.guess_from(problem, drifts)
    rng = np.random.default_rng(1)
    new, fitted = marginal.for_new_people(*given, rng), marginal.for_fitted_people(*given, rng)
    assert np.exp(new.values - exact).mean() == pytest.approx(1, abs=0.015)
    assert np.exp(exact - fitted).mean() == pytest.approx(1, abs=0.015)
    assert np.exp(exact - new.values).mean() > 1.1


def test_choices_are_scored_without_the_held_out_rts(drifts, decisions):
    counts = pd.crosstab(decisions["participant"], decisions["choice"]).to_numpy()

    def choices(drift):
        return counts @ np.log(0.98 * special.expit(1.5 * drift * np.array([-1, 1])) + 0.01)

    log_weights = special.log_softmax(-on_grid(drifts, with_rts(drifts)), 1)
    expected = special.logsumexp(log_weights + on_grid(drifts, choices), 1)
    fits = {"ddm": drifts, "td": rough_fit("td", decisions)}
    with pytest.raises(zoo.DataError, match=r"choices, RTs and misses.*on='choices'"):
        zoo.compare(fits)
    result = zoo.compare(fits, unit="participant", on="choices", allow_failed=True)
    assert_allclose(result.pointwise["elpd"].sel(model="ddm"), expected, 0, 0.1)


def test_bic_is_summed_and_grouped(optima, reaches):
    result = zoo.compare(optima, "bic")
    assert result.index[0] == "gating"
    assert result.unit == "participant"
    trials = reaches.groupby("participant")["choice"].count()
    bic = 2 * np.log(trials) - 2 * optima["td"]["optimum"]["log_likelihood"].to_series()
    assert result.loc["td", "bic"] == pytest.approx(bic.sum())
    groups = bic.groupby(reaches.groupby("participant")["condition"].first(), observed=True).sum()
    found = result.by("condition").xs("td", level="model")
    assert_allclose(found.loc[groups.index, "bic"], groups)
    assert found["protected_exceedance"].lt(0.5).all()
    assert result.loc["gating", "protected_exceedance"] > 0.9 > 0.1 > result.omnibus_risk
    assert zoo.compare(optima, "aic").loc["td", "aic"] < result.loc["td", "bic"]
