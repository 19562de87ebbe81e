"""A fit saved by any released version must open whole. Never regenerate these files."""

from pathlib import Path

import pytest

import zoo


def test_a_version_1_fit_gives_what_it_gave_when_it_was_saved():
    fit = zoo.load(Path(__file__).parent / "files" / "rlddm_version_1.nc")  # of simulated data
    assert set(zoo.estimates(fit).index) == {"007", "Zoë", "=1+1", "d"}
    assert zoo.summary(fit).loc["ndt", "mean"] == pytest.approx(0.537724316)
    assert zoo.effects(fit).set_index("term").loc["valence", "mean"] == pytest.approx(0.120928064)
    assert zoo.latents(fit)["drift"].sum() == pytest.approx(63.1267982)
    pointwise = zoo.with_log_likelihood(fit)["log_likelihood"]["choice_and_rt"]
    assert float(pointwise.sum()) == pytest.approx(-3637.60778)
    assert zoo.predict(fit, draws=2, seed=1)["rt"].shape == (2, 160)
    assert not zoo.diagnose(fit).ok  # it has only 20 draws
