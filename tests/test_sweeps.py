"""Whole runs of the sampler that works by participant."""

import warnings

import arviz as az
import numpy as np
import pytest
from claims import require_every_number_true
from threadpoolctl import ThreadpoolController

import zoo
from zoo import record
from zoo.inference.sweeps import lengths, rounds, warming
from zoo.inference.sweeps.checkpoint import Checkpoint

TRUTH = {"alpha": 0.3, "inverse_temperature": 6}
DATA = zoo.simulate("td", zoo.datasets.reaching_task(6, trials=60), TRUTH, seed=1)


def short(**options):
    how = {"seed": 1, "method": "sweeps", "draws": 100, "tune": 60, "chains": 2, "progress": False}
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit("td", options.pop("data", DATA), **how | options)


def test_a_default_run_agrees_with_nuts_even_when_everyone_is_tempered(monkeypatch):
    monkeypatch.setattr(warming, "with_several_peaks", lambda *_: np.arange(6))
    fits = [zoo.fit("td", DATA, seed=1, method=x, progress=False) for x in ("sweeps", "nuts")]
    assert len(record.recorded(fits[0], "run")["tempered"]) == 6
    names = ["population", "participant_sd", "participant_value"]
    ours, theirs = (az.summary(each, var_names=names, round_to="none") for each in fits)
    for name in ("mean", "sd"):
        error = np.hypot(ours[f"mcse_{name}"], theirs[f"mcse_{name}"])
        assert (np.abs(ours[name] - theirs[name]) < 4 * error).all()
    require_every_number_true(fits[0])


def test_the_draws_do_not_depend_on_the_cores_or_on_a_kill(tmp_path, monkeypatch):
    monkeypatch.setattr(lengths, "FIRST_DRAWS", 250)
    monkeypatch.setattr(warming, "with_several_peaks", lambda *_: np.arange(2))
    whole, path, save = short(cores=2), tmp_path / "run", Checkpoint.save
    assert whole.posterior.equals(short(cores=1).posterior)
    assert not whole.posterior.equals(short(seed=2).posterior)
    saved = []

    def save_and_die(checkpoint, run):
        save(checkpoint, run)
        saved.append(run.rounds)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_die)
    for attempt in range(8):  # five windows of warm-up, and three rounds of draws
        with pytest.raises(KeyboardInterrupt):
            short(checkpoint=path, seed=None if attempt else 1)
    assert saved == list(range(1, 9))
    assert whole.posterior.equals(short(checkpoint=path).posterior)

    for change, cause in [({"seed": 2}, "seed"), ({"data": DATA[:-1]}, "trials")]:
        with pytest.raises(ValueError, match=f"another fit, which differs in its {cause}"):
            short(checkpoint=path, **change)
    path.write_text("participant,choice")
    with pytest.raises(ValueError, match="not a checkpoint"):
        short(checkpoint=path)
    assert path.read_text() == "participant,choice"


def test_linear_algebra_has_one_thread_while_chains_run(monkeypatch):
    blas, during = ThreadpoolController().select(user_api="blas"), []
    if not blas.info():
        pytest.skip("this BLAS has no setting for its threads")
    monkeypatch.setattr(warming, "temper_peaked", lambda *_: during.extend(blas.info()))
    with blas.limit(limits=2):
        short()
        assert {each["num_threads"] for each in blas.info()} == {2}
    assert {each["num_threads"] for each in during} == {1}


def test_a_long_run_keeps_few_draws_of_the_same_chains(monkeypatch):
    monkeypatch.setattr("zoo.inference.verdict.MIN_ESS", 10**6)
    monkeypatch.setattr(warming, "temper", lambda *_: None)
    for name, value in [
        ("ROUND", 4),
        ("FIRST_DRAWS", 20),
        ("MOST_DRAWS", 40),
        ("MOST_SWEEPS", 120),
    ]:
        monkeypatch.setattr(lengths, name, value)
    monkeypatch.setattr(lengths, "SWEEPS_A_DRAW", 1)
    thinned, every = short(draws=None), short(draws=160)
    assert record.recorded(thinned, "run")["thinning"] == 4
    np.testing.assert_array_equal(thinned.posterior["alpha"], every.posterior["alpha"][:, 3::4])


def test_a_chain_that_never_moves_is_retuned_and_fails_the_verdict(monkeypatch):
    monkeypatch.setattr(rounds, "pooled", lambda steps: np.full_like(steps[0], np.nan))
    assert "had not moved for 50 sweeps" in str(zoo.diagnose(short()))
    stuck = short(draws=None, target_accept=0.8)
    assert not zoo.diagnose(stuck).ok and stuck.posterior.sizes["draw"] == 500
    monkeypatch.setattr(rounds, "pooled", lambda steps: np.r_[np.nan, steps[0][1:]])
    monkeypatch.setattr(lengths, "MOST_SWEEPS", 750)
    run = record.recorded(short(draws=None), "run")
    assert (run["attempts"], run["tune"], run["draws"]) == (4, 60 + 3 * 500, 1000)


def test_someone_who_turns_out_slow_is_tempered_from_then_on(monkeypatch):
    monkeypatch.setattr(warming, "with_several_peaks", lambda *_: np.arange(0))
    monkeypatch.setattr(rounds, "pooled", lambda steps: np.r_[steps[0][:3], 0.02, steps[0][4:]])
    assert record.recorded(short(draws=250, chains=4), "run")["tempered"] == [3]


@pytest.mark.parametrize(("first", "tempered"), [([0], [1, 3, 5]), ([], [])])
def test_only_data_that_show_a_peak_are_searched_again(monkeypatch, first, tempered):
    searches = [np.array([4]), np.array([0, 2]), np.array(first, int)]
    monkeypatch.setattr(warming, "with_several_peaks", lambda *_: searches.pop())
    assert record.recorded(short(), "run")["tempered"] == tempered


def test_a_checkpoint_that_cannot_be_written_is_not_passed_over(tmp_path):
    with pytest.warns(UserWarning, match="No checkpoint is written"):
        short(data=DATA.query("participant == 1"), method="auto", checkpoint=tmp_path / "run")


def test_the_verdict_follows_the_draws():
    fit = short()
    assert zoo.diagnose(fit.isel(draw=slice(50))).figures["draws"] == 100
    before = zoo.diagnose(fit).figures["rhat"]
    fit.posterior["population"].values[0] += 10
    assert before < 1.2 < zoo.diagnose(fit).figures["rhat"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": DATA.query("participant == 1")}, "varies between participants"),
        ({"backend": "jax"}, "needs backend='numba'"),
        ({"method": "nuts", "checkpoint": "run"}, "cannot be resumed"),
    ],
)
def test_what_sweeps_cannot_do_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        short(**options)
