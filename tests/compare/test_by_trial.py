"""`zoo.compare` and `zoo.with_log_likelihood`, where each trial has a score."""

import json
import pickle
import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rough_fits import QUIET, rough_fit, with_draws
from scipy import special

import zoo
from zoo.comparison import pointwise, predictive
from zoo.comparison.scores import Score
from zoo.comparison.trials import TrialEntry
from zoo.plots.comparison import comparison as plot


def test_the_generating_bandit_wins(by_trial):
    assert isinstance(by_trial, pd.DataFrame)
    assert by_trial.index.tolist() == ["gating", "td"]
    assert by_trial.clear
    assert by_trial.loc["td", "elpd_diff"] < 0 == by_trial.loc["gating", "elpd_diff"]
    for shown in (repr(by_trial), by_trial._repr_html_()):
        assert "LOO by trial" in shown
        assert "Clear winner" in shown


def test_a_model_does_not_clearly_beat_itself(bandits):
    result = zoo.compare({"a": bandits["td"], "b": bandits["td"]}, "waic")
    assert not result.clear
    assert "No clear winner" in result.statement


def test_derived_tables_drop_the_conclusion_and_pickles_keep_it(by_trial):
    assert type(by_trial.sort_index(ascending=False)) is pd.DataFrame
    assert pickle.loads(pickle.dumps(by_trial)).statement == by_trial.statement


def test_chunks_equal_arviz_on_the_whole_matrix(bandits, by_trial, monkeypatch):
    fit = bandits["gating"]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        whole = az.loo(zoo.with_log_likelihood(fit), pointwise=True)
    assert "log_likelihood" not in fit
    monkeypatch.setattr(pointwise, "_PASS", 200_000)  # fewer trials than one participant has
    for result in (by_trial, zoo.compare({"gating": fit})):
        ours = result.pointwise.sel(model="gating")
        assert_allclose(ours["elpd"], whole.elpd_i, 0, 1e-9)
        assert_allclose(ours["pareto_k"], whole.pareto_k, 0, 1e-9)
        assert result.loc["gating", "effective_parameters"] == pytest.approx(whole.p)


def test_log_likelihood_is_labelled_and_matches_a_plain_loop(bandits, reaches, tmp_path):
    fit = with_draws(bandits["td"], 3)
    zoo.save(zoo.with_log_likelihood(fit), tmp_path / "fit.nc")
    values = zoo.load(tmp_path / "fit.nc")["log_likelihood"]["choice"].sel(chain=1, draw=2)
    own = fit["posterior"].sel(chain=1, draw=2, participant="p3")
    alpha, beta = float(own["alpha"]), float(own["inverse_temperature"])
    table = reaches.reset_index(drop=True).query("participant == 'p3'").dropna(subset="choice")
    options = json.loads(fit.attrs["options"])
    scale = options["outcome_scale"]
    value = np.full(2, options["initial_value"] / scale)
    for row in table.sort_values("trial").itertuples():
        choice, found = int(row.choice), values.sel(trial=row.Index)
        assert found["participant"] == "p3"
        assert float(found) == pytest.approx(special.log_softmax(beta * value)[choice])
        value[choice] += alpha * (row.outcome / scale - value[choice])


def test_pointwise_values_carry_the_table(by_trial, reaches):
    elpd = by_trial.pointwise["elpd"]
    rows = reaches.iloc[elpd["trial"].values]
    assert len(rows) == len(reaches) - 2
    for ours, theirs in {"participant": "participant", "trial_number": "trial"}.items():
        assert elpd[ours].values.tolist() == rows[theirs].tolist()
    groups = by_trial.by("condition")
    assert_allclose(groups["elpd"].groupby("model").sum()[by_trial.index], by_trial["elpd"])
    spatial = elpd.sel(model="td").values[rows["condition"] == "Spatial"].sum()
    assert groups.loc[("Spatial", "td"), "elpd"] == pytest.approx(spatial)
    with pytest.raises(ValueError, match="Group by any of"):
        by_trial.by("colour")


def test_a_lead_that_rests_on_unreliable_values_is_not_clear(bandits):
    entry = TrialEntry("a", bandits["td"])
    first = np.isin(np.arange(len(entry.owner)), np.unique(entry.owner, return_index=True)[1])

    def clear(unreliable):
        scores = {
            name: Score({"elpd": lead * first, "unreliable": unreliable}, 0.0)
            for name, lead in {"a": 5.0, "b": 0.0}.items()
        }
        return predictive.ranked(scores, entry, "loo", "trial", []).clear

    assert clear(np.zeros_like(first))
    assert not clear(first)


def test_the_plot_shows_the_table(by_trial, optima):
    for result, panels in ((by_trial, 2), (zoo.compare(optima, "bic"), 3)):
        total, each, *_ = axes = plot(result).axes
        difference = result[f"{result.measure}_diff"]
        assert len(axes) == panels
        assert_allclose(total.lines[0].get_xdata(), difference)
        assert np.sum(each.lines[0].get_xdata()) == pytest.approx(difference.iloc[1])


@pytest.mark.slow
def test_one_participant_has_errors_by_trial_only(reaches):
    alone = reaches[reaches["participant"] == "p1"]
    fits = {name: rough_fit(name, alone) for name in ("td", "gating")}
    result = zoo.compare(fits, "waic", allow_failed=True)
    assert "this person only" in result.statement
    assert result["se_diff"].iloc[1] > 0
    with pytest.raises(ValueError, match="several participants"):
        zoo.compare(fits, unit="participant", allow_failed=True)


@pytest.mark.slow
def test_the_rlddm_beats_its_nested_models_on_its_own_data():
    truth = {"alpha_chosen": 0.3, "alpha_unchosen": 0.25, "alpha_context": 0.3, "drift_scale": 3}
    truth |= {"threshold": 1.8, "threshold_conflict": 0.6, "ndt": 0.4, "ndt_context": -0.3}
    data = zoo.simulate("rlddm", zoo.datasets.valence_task(12), truth, seed=1)
    nested = [{"threshold_conflict": 0}, {"ndt_context": 0}]
    fits = {
        "+".join(fixed) or "rlddm": zoo.fit("rlddm", data, fixed=fixed, **QUIET)
        for fixed in [*nested, nested[0] | nested[1], {}]
    }
    for unit in ("trial", "participant"):
        result = zoo.compare(fits, unit=unit)
        assert result.index[0] == "rlddm"
        assert result.clear
