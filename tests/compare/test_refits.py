"""K-fold refits, and LOO against them."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rough_fits import BRIEF, QUIET

import zoo
from zoo.comparison.folds import deal
from zoo.comparison.trials import TrialEntry


def test_participant_loo_agrees_with_refits_which_resume(reaches, tmp_path, monkeypatch):
    fits = {"gating": zoo.fit("gating", reaches, draws=2000, **QUIET)}
    loo = zoo.compare(fits, unit="participant")
    options = {"folder": tmp_path, "executor": 1, "progress": False, "allow_failed": True}
    options["sampler"] = {"draws": 400, "tune": 200, "chains": 2}
    exact = zoo.compare(fits, "kfold", "participant", **options)
    assert sorted(exact.pointwise["fold"][0].values) == list(range(1, 10))
    error = np.hypot(loo["mc_error"].item(), exact["mc_error"].item())
    assert abs(loo["elpd"].item() - exact["elpd"].item()) < 3 * error < 0.6
    assert_allclose(loo.pointwise["elpd"], exact.pointwise["elpd"], 0, 0.25)

    monkeypatch.setattr("zoo.comparison.refits.fit_problem", None)
    assert zoo.compare(fits, "kfold", "participant", **options).equals(exact)


def test_kfold_by_trial_is_near_loo_and_judges_its_refits(bandits, by_trial):
    fits, options = {"gating": bandits["gating"]}, {"executor": 1, "progress": False}
    with pytest.raises(ValueError, match="fold 1 of 2 failed its verdict"):
        zoo.compare(fits, "kfold", folds=2, sampler=BRIEF, **options)
    result = zoo.compare(fits, "kfold", folds=6, sampler=BRIEF, allow_failed=True, **options)
    assert not result["ok"].item()
    ours, loo = result.pointwise["elpd"][0], by_trial.pointwise["elpd"].sel(model="gating")
    assert np.corrcoef(ours, loo)[0, 1] > 0.99
    fitted = by_trial.loc["gating", ["elpd", "effective_parameters"]]
    assert abs(float(ours.sum()) - fitted["elpd"]) < 0.6 * fitted["effective_parameters"]


def test_folds_share_out_each_participants_trials(bandits):
    entry = TrialEntry("td", bandits["td"])
    counts = pd.crosstab(entry.owner, deal(entry, "trial", 7, np.random.default_rng(1)))
    assert (counts.max(axis=1) - counts.min(axis=1) <= 1).all()


@pytest.mark.slow
def test_participant_loo_agrees_with_refits_for_experiments_and_shared_slopes():
    design = zoo.datasets.valence_task(10, sessions=1, trials=20)
    design["experiment"] = design["participant"] % 2
    rng = np.random.default_rng(1)
    middle = {"alpha_chosen": 0.3, "alpha_unchosen": 0.2, "drift_scale": 2.5, "threshold": 1.6}
    truth = {
        name: dict(enumerate(value * rng.lognormal(0, 0.2, 10), start=1))
        for name, value in (middle | {"ndt": 0.4}).items()
    }
    data = zoo.simulate("q_ddm", design, truth, seed=1)
    fits = {"a": zoo.fit("q_ddm", data, formulas={"threshold": "valence"}, **QUIET)}
    loo = zoo.compare(fits, unit="participant")
    options = {"sampler": {"draws": 600, "chains": 2}, "executor": 1, "progress": False}
    exact = zoo.compare(fits, "kfold", "participant", allow_failed=True, **options)
    gap = (loo.pointwise["elpd"] - exact.pointwise["elpd"]).values
    assert np.abs(gap[~loo.pointwise["unreliable"].values]).max() < 0.4
    assert abs(gap.sum()) < 3 * np.hypot(loo["mc_error"].item(), exact["mc_error"].item())


@pytest.mark.slow
def test_choices_are_cross_validated_in_worker_processes(drifts):
    options = {"unit": "participant", "on": "choices", "allow_failed": True}
    loo = zoo.compare({"a": drifts}, **options)
    exact = zoo.compare({"a": drifts}, "kfold", executor=2, progress=False, **options)
    assert_allclose(exact.pointwise["elpd"], loo.pointwise["elpd"], 0, 0.3)


@pytest.mark.slow
def test_anovas_are_compared_by_cell_and_by_participant(bandits):
    rng = np.random.default_rng(1)
    cells = pd.MultiIndex.from_product(
        [range(16), [*"ab"], [*"xyz"]], names=["participant", "f", "g"]
    )
    cells = cells.to_frame(index=False)
    own = rng.normal(0, 1, (16, 2))[cells["participant"], (cells["f"] == "a") * 1]
    cells["score"] = own + rng.normal(0, 0.3, len(cells))
    design = {"response": "score", "factors": ["f", "g"]}
    fits = {
        name: zoo.fit("anova", cells, **design, random_slopes=slopes, **QUIET)
        for name, slopes in {"intercepts": False, "slopes": True}.items()
    }
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        expected = az.loo(zoo.with_log_likelihood(fits["slopes"])).elpd
    assert zoo.compare(fits).loc["slopes", "elpd"] == pytest.approx(expected)
    simple = {"intercepts": fits["intercepts"]}
    options = {"folds": 3, "executor": 1, "progress": False, "allow_failed": True}
    for unit in ("trial", "participant"):
        result = zoo.compare(fits, unit=unit)
        assert result.index[0] == "slopes"
        refitted = zoo.compare(simple, "kfold", unit, sampler=BRIEF, **options)
        loo = result.pointwise["elpd"].sel(model="intercepts")
        assert np.corrcoef(refitted.pointwise["elpd"][0], loo)[0, 1] > 0.8
        assert refitted["elpd"].item() == pytest.approx(float(loo.sum()), rel=0.1)
    with pytest.raises(zoo.DataError, match="cell means"):
        zoo.compare(simple | bandits)
