import _thread
import os
import subprocess
import sys
import threading
import warnings

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import special, stats
from tables import problem_and_point, ragged

import zoo
from zoo.inference.stored import coefficient_draws, problem_of

TRUTH = {"alpha": 0.3, "inverse_temperature": 6}
DATA = zoo.simulate("td", zoo.datasets.reaching_task(2, trials=150), TRUTH, seed=1)


def quick(model="td", data=DATA, **options):
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit(
            model, data, **{"seed": 1, "draws": 50, "tune": 100, "progress": False} | options
        )


def test_the_example_passes_and_recovers_its_parameters():
    data, truth = (
        zoo.datasets.load("valence_feedback"),
        zoo.datasets.true_parameters("valence_feedback"),
    )
    fit = zoo.fit("rlddm", data, seed=1, progress=False)
    assert zoo.diagnose(fit).ok
    estimates = zoo.estimates(fit)
    covered = [truth[x].between(estimates[f"{x}_lower"], estimates[f"{x}_upper"]) for x in truth]
    assert 0.88 < np.mean(covered) < 1
    assert list(zoo.effects(fit))[:6] == ["parameter", "term", "mean", "sd", "lower", "upper"]
    assert fit.posterior["ndt"].dims == ("chain", "draw", "participant")
    for group in fit.children.values():
        assert all("draw" not in x.dims or x[0, 0].size < 200 for x in group.data_vars.values())


def test_the_same_seed_gives_the_same_draws_on_any_cores_and_in_any_units():
    fit = quick(cores=2)
    assert fit.posterior.equals(quick(cores=1).posterior)
    assert fit.posterior.equals(quick(data=DATA.assign(outcome=DATA.outcome * 100)).posterior)
    assert not fit.posterior.equals(quick(seed=2).posterior)
    assert "alpha[6]" in az.summary(fit).index


@pytest.mark.slow
def test_the_same_seed_gives_the_same_draws_from_fresh_and_cached_code(tmp_path):
    code = """
import zoo
data = zoo.datasets.load("valence_feedback").query("participant < 5")
print(zoo.fit("rlddm", data, seed=1, draws=50, tune=100).posterior["population"].sum().item())
"""
    env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={tmp_path}"}
    command = [sys.executable, "-W", "ignore", "-c", code]
    cold, warm = (float(subprocess.check_output(command, env=env)) for _ in range(2))
    assert cold == warm


def test_one_participant_matches_a_posterior_on_a_grid():
    one = DATA.query("participant == 1")
    fit = zoo.fit(
        "td",
        one,
        seed=1,
        priors={"alpha": (0, 0.5)},
        fixed={"inverse_temperature": 6},
        progress=False,
    )
    likelihood, grid = problem_of(fit).likelihood, np.linspace(-3, 3, 601)
    logp = [likelihood.totals_and_gradient(np.array([[x]]))[0][0] for x in grid]
    weights = special.softmax(logp + stats.norm.logpdf(grid, 0, 0.5))
    effect, mean = zoo.effects(fit).iloc[0], grid @ weights
    assert effect["mean"] == pytest.approx(mean, abs=0.1 * effect.sd)
    assert effect.sd == pytest.approx(np.sqrt((grid - mean) ** 2 @ weights), rel=0.08)
    assert zoo.summary(fit).loc["inverse_temperature"].tolist() == [6, 0, 6, 6, True]


def test_the_three_level_density_is_the_stated_one():
    table = ragged(lengths=[20] * 4)
    table["experiment"] = np.where(table.participant < "s08", "one", "two")
    model = zoo.build(
        "td",
        table,
        priors={"alpha": zoo.Prior(0.1, 0.2, 0.3, experiment_share=0.5)},
        fixed={"inverse_temperature": 2},
    )
    rng = np.random.default_rng(0)
    point = {name: rng.normal(size=x.shape) for name, x in model.initial_point().items()}
    outputs = [model.logp(jacobian=False), *model.replace_rvs_by_values(model.free_RVs)]
    logp, between, mean, groups, within, people = model.compile_fn(outputs, mode="FAST_COMPILE")(
        point
    )
    problem, _ = problem_and_point("td", table, fixed={"inverse_temperature": 2})
    expected = [
        stats.norm.logpdf(mean, 0.1, 0.2),
        stats.halfnorm.logpdf(between, scale=0.15),
        stats.norm.logpdf(groups, mean, between),
        stats.halfnorm.logpdf(within, scale=0.3),
        stats.norm.logpdf(people, groups[[0, 0, 1, 1]], within),
        problem.likelihood.pointwise(people),
    ]
    assert logp == pytest.approx(sum(each.sum() for each in expected))


def test_with_no_evidence_the_sampler_returns_the_prior():
    # Without a Jacobian in any transform, the spreads would come out wrong.
    table = ragged(lengths=[6] * 6).assign(experiment=lambda x: x.participant > "s06")
    fit = zoo.fit("td", table, fixed={"inverse_temperature": 0}, seed=1, progress=False)
    for name, prior in [
        ("population", stats.norm(-0.8, 0.8)),
        ("participant_sd", stats.halfnorm(scale=0.5)),
        ("experiment_sd", stats.halfnorm(scale=0.375)),
    ]:
        assert stats.kstest(fit.posterior[name].values.ravel()[::4], prior.cdf).pvalue > 0.001
    each = zoo.effects(fit, level="experiment")
    assert (
        each.experiment.tolist() == ["False", "True"] and (each.sd > zoo.effects(fit).sd[0]).all()
    )


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
def test_pymcs_own_tools_work_on_the_built_model():
    fit, model = quick(), zoo.build("td", DATA)
    problem = problem_of(fit)
    theirs = pm.compute_log_likelihood(
        fit, model=model, extend_inferencedata=False, progressbar=False
    )
    ours = problem.likelihood.pointwise(coefficient_draws(problem, fit)[3])
    np.testing.assert_allclose(theirs["response"][0, 3], ours)
    # Warnings are errors, so this also fails if PyMC thinks that the data have changed.
    drawn = pm.sample_posterior_predictive(
        fit.isel(draw=slice(5)), model=model, random_seed=1, progressbar=False
    )
    share = float(drawn.posterior_predictive["response"].mean())
    assert share == pytest.approx(float(zoo.predict(fit, seed=1).choice.mean()), abs=0.04)


def test_jax_samples_the_same_posterior():
    ours, theirs = (zoo.effects(quick(draws=200, chains=2, backend=x)) for x in ("numba", "jax"))
    assert (np.abs(ours["mean"] - theirs["mean"]) < 0.5 * ours.sd).all()


def test_a_short_run_warns_and_a_default_one_lengthens(monkeypatch):
    with pytest.warns(zoo.ConvergenceWarning, match="too few effective draws.*Raise `draws`"):
        fit = zoo.fit("td", DATA, seed=1, draws=30, progress=False)
    assert fit.posterior.sizes["draw"] == 30 and not zoo.diagnose(fit).ok
    monkeypatch.setattr("zoo.inference.nuts.LENGTHS", (30, 60, 1000, 3000))
    fit = zoo.fit("td", DATA, seed=1, method="nuts", progress=False)
    assert fit.posterior.sizes["draw"] >= 1000 and zoo.diagnose(fit).ok
    in_turns = zoo.fit("td", DATA, seed=1, method="nuts", cores=1, progress=False)
    assert fit.posterior.equals(in_turns.posterior)


@pytest.mark.parametrize("method", ["sweeps", "nuts"])
def test_ctrl_c_gives_no_fit(interruptible, method):
    quick(method=method)
    threading.Timer(1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        quick(method=method, draws=300_000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"priors": {"alpah": (0, 1)}}, "alpah"),
        ({"priors": {"alpha": (0, -1)}}, "positive"),
        ({"fixed": {"alpha": 1.5}}, "natural units"),
        ({"fixed": {"alpha": 0.5}, "priors": {"alpha": (0, 1)}}, "is fixed"),
        ({"fixed": TRUTH}, "nothing to fit"),
        ({"contaminant": 0.05}, "does not apply"),
        ({"misses": "model"}, "does not apply"),
        ({"response": "rt"}, "does not apply"),
        ({"method": "mle", "draws": 10}, "does not apply"),
        ({"starts": 3}, "does not apply"),
        ({"method": "mle", "formulas": "alpha ~ condition"}, "differs between them"),
        ({"backend": "gpu"}, "backend"),
    ],
)
def test_options_are_honoured_or_refused(options, message):
    with pytest.raises(ValueError, match=message):
        zoo.fit("td", DATA, **options)


def test_a_fit_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="fewer draws"):
        zoo.fit("td", DATA, draws=10**11)


def test_ceiling_below_chance_and_guessing_participants_fit():
    data = (
        zoo.datasets.load("valence_feedback")
        .query("participant <= 8 and session == 1")
        .dropna(subset="choice")
    )
    data.loc[data.participant == 1, "choice"] = 1
    data.loc[data.participant == 2, "choice"] = 1 - data.choice
    data.loc[data.index[::60], "rt"] = 0.03
    fit = zoo.fit("q_ddm", data, seed=1, progress=False)
    assert zoo.summary(fit).loc["ndt", "lower"] > 0.3


def test_latents_follow_the_input_rows():
    table = ragged()
    fit = zoo.fit("td", table, method="map", seed=1)
    latents, rates = zoo.latents(fit), zoo.estimates(fit).alpha
    assert latents.index.equals(table.index)
    expected = {}
    for (participant, *_), stream in table.sort_values("trial").groupby(
        ["participant", "session", "context"]
    ):
        values = [0.3, 0.3]
        for row in stream.dropna(subset="choice").itertuples():
            expected[row.Index] = error = row.outcome / 50 - values[int(row.choice)]
            values[int(row.choice)] += rates[participant] * error
    np.testing.assert_allclose(
        latents.prediction_error, pd.Series(expected).reindex(table.index), atol=1e-12
    )
