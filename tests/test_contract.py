"""What every model must do: the registered ones, and those that the docs build."""

import re
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from claims import require_every_number_true
from documented import BLOCKS, documented
from tables import TRIAL_MODELS

import zoo
from zoo.inference.stored import coefficient_draws, problem_of
from zoo.problem.options import options_for

THE_FIVE = ["my_hyperbolic", "my_kalman", "my_race", "my_reach", "my_reversal"]
# Each card costs seconds, so one of each kind stands for the rest outside the slow run.
QUICK = ["rlddm", "ddm", "probability", "rl_race", "balloon", *THE_FIVE]
CARDS = [
    pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow)
    for name in [*TRIAL_MODELS, *BLOCKS]
]


def case(name):
    """A card, a design, and true values that lie one SD from the prior's mean."""
    if name in BLOCKS:
        return documented(name)
    card, truth = zoo.card(name), {}
    for index, each in enumerate(x for x in card.parameters if x.default is None):
        # A whole SD in these would make nearly every choice the same.
        share = 0.5 if each.name in ("drift", "discount_rate") else 1
        away = each.prior.sd * (-1 if index % 2 else 1) * share
        away = abs(away) if each.name == "advantage" else away  # or they would be below chance
        truth[each.name] = float(each.transform.to_natural(each.prior.mean + away))
    design = card.task.design(6, np.random.default_rng(0))
    if design is not None:
        return card, design, truth
    design = zoo.datasets.valence_task(6, sessions=3)
    # Outcomes of 0 and 1 would say nothing about a power, or about learning a payoff.
    design = design.eval("payoff_1 = payoff_1 / 2").eval("baseline_2 = baseline_2 / 2")
    return card, design, truth


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return function(*arguments, seed=1, **options)


@pytest.fixture(scope="module", params=CARDS)
def fitted(request):
    card, design, truth = case(request.param)
    takes_correct = "correct" in options_for(card)
    correct = "correct_choice" if takes_correct and "correct_choice" in design else None
    data = zoo.simulate(card, design, truth, correct=correct, seed=1)
    briefly = {"draws": 150, "tune": 150, "chains": 2, "cores": 1, "progress": False}
    fit = quietly(zoo.fit, card, data, correct=correct, **briefly)
    return truth, data, fit


@pytest.mark.parametrize("name", THE_FIVE)
def test_the_docs_build_each_kind_of_model_briefly_from_public_names(name):
    code = BLOCKS[name]
    assert len(code.splitlines()) <= 40
    assert "from zoo" not in code and set(re.findall(r"zoo\.(\w+)", code)) <= set(zoo.__all__)


def test_the_posterior_narrows_and_moves_to_the_truth(fitted):
    truth, data, fit = fitted
    effects = zoo.effects(fit).query("term == 'Intercept'").set_index("parameter")
    assert set(effects.index) == set(truth)
    free = [each for each in zoo.card(fit.attrs["model"]).parameters if each.name in truth]
    true = np.array([each.transform.to_link(truth[each.name]) for each in free])
    mean, sd = np.array([(each.prior.mean, each.prior.sd) for each in free]).T
    found = effects.loc[[each.name for each in free]]
    assert (np.abs(found["mean"] - true) < 3.5 * found.sd).all(), found
    # Not for each parameter: some trade off, as the two parts of `hybrid` do.
    narrowed = (found.sd < 0.5 * sd).to_numpy()
    error, at_first = ((each - true)[narrowed] / sd[narrowed] for each in (found["mean"], mean))
    assert narrowed.any() and (error**2).sum() < 0.4 * (at_first**2).sum()
    assert zoo.estimates(fit).index.tolist() == data.participant.unique().tolist()


@pytest.mark.parametrize("method", ["mle", "map"])
def test_optimisers_beat_the_posterior_draws(fitted, method):
    _, data, sampled = fitted
    options = {name: problem_of(sampled).options.get(name) for name in ("misses", "correct")}
    fit = quietly(zoo.fit, sampled.attrs["model"], data, method=method, starts=8, **options)
    problem = problem_of(sampled)
    draws = coefficient_draws(problem, sampled)[::10]
    typical = np.median([problem.likelihood.totals_and_gradient(each)[0] for each in draws], 0)
    assert (zoo.estimates(fit).log_likelihood > typical - 2 * (method == "map")).all()


def test_every_later_call_works_on_a_loaded_fit_as_on_the_fresh_one(fitted, tmp_path):
    _, data, fresh = fitted
    zoo.save(fresh, tmp_path / "fit.nc")
    loaded = zoo.load(tmp_path / "fit.nc")
    calls = [
        *(zoo.summary, zoo.effects, zoo.estimates, lambda fit: zoo.latents(fit, draws=20)),
        lambda fit: zoo.predict(fit, draws=3, seed=1).to_dataframe(),
        lambda fit: zoo.predict(fit, draws=3, one_step_ahead=True, seed=1).to_dataframe(),
        lambda fit: zoo.check(fit, draws=20, seed=1).conditions,
        lambda fit: zoo.compare({"only": fit}, "waic", allow_failed=True),
    ]
    for call in calls:
        result = call(fresh)
        assert len(result) and result.equals(call(loaded))
    assert zoo.latents(loaded, draws=2).index.equals(data.index)


def test_predictions_resemble_the_data_that_the_model_made(fitted):
    curves = zoo.check(fitted[2], draws=100, bins=4, seed=1).curves
    assert len(curves) >= 4 and curves.observed.between(curves.lower, curves.upper).mean() >= 0.75


def test_every_number_in_the_methods_text_is_true(fitted):
    require_every_number_true(fitted[2])


def test_recovery_reports_every_parameter(fitted):
    truth, _, fit = fitted
    workers = 2 if fit.attrs["model"] in BLOCKS else 1
    result = quietly(
        zoo.recover, fit, replications=2, method="map", executor=workers, progress=False
    )
    assert not result.failures and set(result.summary.parameter) == set(truth)


@pytest.mark.slow
def test_every_criterion_and_plot_and_the_report(fitted, tmp_path):
    truth, _, fit = fitted
    by_trial, by_person = (
        zoo.compare({"only": fit}, unit=unit, allow_failed=True)["elpd"].item()
        for unit in ("trial", "participant")
    )
    assert by_person == pytest.approx(by_trial, rel=0.1)
    plots = zoo.plots
    for plot in (plots.effects, plots.participants, plots.latents, plots.predictive):
        figure = plot(fit)
        assert all(axes.has_data() for axes in figure.axes if axes.get_visible() and axes.axison)
        plt.close(figure)
    zoo.report(fit, tmp_path / "fit.html", draws=20)
    assert all(name in (tmp_path / "fit.html").read_text() for name in truth)
