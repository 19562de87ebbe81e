"""Cards that users write: what they can express, and the messages for their mistakes."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from documented import documented
from scipy import special, stats
from tables import problem_and_point, ragged

import zoo

ALPHA = zoo.Parameter("alpha", "probit", zoo.Prior(-0.8, 0.8))
TD = zoo.card("td").rule


def learner(step, **more):
    return zoo.register(zoo.Card("mine", zoo.Rule([ALPHA], step, **more), zoo.SOFTMAX))


def log_likelihood(card, data, values, **options):
    """Each scored row's, at these natural values."""
    problem, point = problem_and_point(card, data, **options)
    point[:] = [each.transform.to_link(values[each.name]) for each in problem.free]
    return problem.likelihood.pointwise(point)


def simulated(name):
    card, design, truth = documented(name)
    return card, zoo.simulate(card, design.query("participant < 3"), truth, seed=2), truth


def test_discounting_is_scored_against_the_trials_own_offer():
    card, data, truth = simulated("my_hyperbolic")
    gap = (data.amount_later / (1 + truth["discount_rate"] * data.delay) - data.amount_sooner) / 100
    expected = special.log_expit(truth["inverse_temperature"] * gap * (2 * data.choice - 1))
    assert "outcome" not in data
    np.testing.assert_allclose(log_likelihood(card, data, truth), expected, atol=1e-12)


def test_a_starting_value_can_be_a_parameter():
    card, data, truth = simulated("my_kalman")
    expected = {}
    for _, stream in data.groupby(["participant", "session", "context"]):
        value, variance = np.zeros(2), np.full(2, truth["initial_variance"])
        for row in stream.itertuples():
            expected[row.Index] = special.log_softmax(5 * value)[row.choice]
            gain = variance[row.choice] / (variance[row.choice] + 1)
            value[row.choice] += gain * (row.outcome - value[row.choice])
            variance[row.choice] *= 1 - gain
            variance += truth["drift_variance"]
    np.testing.assert_allclose(log_likelihood(card, data, truth), pd.Series(expected).sort_index())


def test_a_race_has_strays_omissions_and_the_deadline():
    card, data, truth = simulated("my_race")
    data.loc[5, "rt"] = 0.1  # before the non-decision time
    expected = {}
    for _, stream in data.groupby(["participant", "session"]):
        value = np.full(3, 0.5)
        for row in stream.itertuples():
            runners = stats.weibull_min(truth["shape"], 0.3, np.exp(-1.4 * value) / 0.7)
            if np.isnan(row.choice):
                expected[row.Index] = 0.03 + 0.97 * 0.98 * runners.sf(1.3).prod()
                continue
            won = np.arange(3) == row.choice
            density = np.where(won, runners.pdf(row.rt), runners.sf(row.rt)).prod()
            expected[row.Index] = 0.97 * (0.98 * density + 0.02 / (3 * 1.3))
            value += won * 0.4 * (row.outcome - value)
    assert data.choice.isna().sum() > 5
    np.testing.assert_allclose(np.exp(log_likelihood(card, data, truth)), list(expected.values()))


def test_a_continuous_response_equals_a_plain_loop_and_the_ready_made_one():
    card, data, truth = simulated("my_reach")
    data.loc[[3, 40], "hand_angle"] = np.nan
    expected = []
    for _, own in data.dropna().groupby("participant"):
        aim = 0
        for row in own.itertuples():
            expected.append(stats.norm.logpdf(row.hand_angle, aim, 3))
            aim = 0.85 * aim - 0.3 * (row.hand_angle + row.rotation)
    ready = zoo.Card("ready", card.rule, zoo.Normal("hand_angle", zoo.Prior(1, 1)))
    for each in (card, ready):
        np.testing.assert_allclose(log_likelihood(each, data, truth), expected)
    # The simulated agent corrects its own errors, and so its noise is anticorrelated with them.
    assert data.query("rotation == -30").hand_angle.mean() == pytest.approx(18.5, abs=1.5)


def test_a_matrix_can_be_the_state_and_a_start_can_read_the_first_trial():
    def step(state, trial, p):
        cue = pt.eq(np.arange(3), trial.cue_number)[:, None]
        return {"table": state.table + cue * trial.chosen * p.alpha * (trial.outcome - state.table)}

    card = learner(
        step,
        start=lambda trial, p: {"table": trial.guess * np.ones((3, 2))},
        values=lambda state, p, trial: pt.eq(np.arange(3), trial.cue_number) @ state.table,
    )
    data = ragged().query("context != 'd'").drop(columns=["session", "valence"])
    data = data.assign(cue_number=data.context.map("abc".index), guess=0.3)
    data["guess"] = np.where(
        data.trial == data.groupby("participant").trial.transform("min"), 0.3, 9
    )
    values = {"alpha": 0.4, "inverse_temperature": 3}
    np.testing.assert_allclose(
        log_likelihood(card, data.drop(columns="context"), values, outcome_scale=50),
        log_likelihood("td", data, values, outcome_scale=50, initial_value=15),
    )


def test_a_rules_annotations_need_not_be_defined():
    def values(state: Unimported, p):  # noqa: F821
        return state.value

    card, data = learner(TD.step, values=values), ragged()
    given = {"alpha": 0.4, "inverse_temperature": 3}
    np.testing.assert_allclose(log_likelihood(card, data, given), log_likelihood("td", data, given))


def test_a_parameter_keeps_to_its_own_range_and_start():
    seen = []
    bounded = zoo.Parameter(
        "alpha",
        "probit",
        zoo.Prior(0, 1),
        valid=(0.6, 0.8),
        start=lambda x: seen.append(len(x)) or 0.7,
    )
    card = zoo.Card("mine", zoo.Rule([bounded], TD.step), zoo.SOFTMAX)
    data = zoo.datasets.load("reaching_bandit").query("participant > 57")  # alphas near 0.2
    fit = zoo.fit(card, data, method="map", seed=1)
    assert zoo.estimates(fit).alpha.between(0.6, 0.65).all() and seen == [600] * 3
    with pytest.raises(ValueError, match=r"from 0\.6 to 0\.8"):
        zoo.fit(card, data, fixed={"alpha": 0.5})


def test_free_frees_a_parameter_that_rests_at_a_default():
    design = pd.DataFrame({"participant": [1] * 1500})
    values = {"drift": 0.3, "threshold": 1.5, "ndt": 0.3, "bias": 0.7}
    fit = zoo.fit(
        "ddm", zoo.simulate("ddm", design, values, seed=1), free=["bias"], method="mle", seed=1
    )
    assert zoo.estimates(fit).bias[1] == pytest.approx(0.7, abs=0.03)


def test_a_users_rule_equals_the_built_in_one_and_an_edit_is_noticed():
    learner(
        lambda s, t, p: {"value": s.value + t.chosen * t.weight * p.alpha * (t.outcome - s.value)}
    )
    data = zoo.datasets.load("reaching_bandit").query("participant < 4").assign(weight=1.0)
    mine, theirs = (zoo.fit(name, data, method="mle", seed=1) for name in ("mine", "td"))
    np.testing.assert_allclose(zoo.estimates(mine).bic, zoo.estimates(theirs).bic)
    np.testing.assert_allclose(zoo.latents(mine).value_1, zoo.latents(theirs).value_1, atol=1e-5)
    assert "mine" in zoo.models().index

    learner(lambda s, t, p: {"value": s.value + t.chosen * p.alpha * t.outcome})
    with pytest.raises(ValueError, match="not the one that made this fit"):
        zoo.latents(mine)


def test_an_operation_that_the_fast_loop_lacks_runs_with_a_note():
    def step(state, trial, p):
        rate = pt.linalg.solve(pt.eye(2) / p.alpha, trial.chosen)
        return {"value": state.value + rate * (trial.outcome - state.value)}

    data = zoo.datasets.load("reaching_bandit").query("participant == 1 and trial < 60")
    options = {"method": "map", "seed": 1, "starts": 3}
    mine, theirs = (zoo.fit(each, data, **options) for each in (learner(step), "td"))
    assert "scan" in mine.attrs["notes"] and "scan" not in theirs.attrs["notes"]
    np.testing.assert_allclose(zoo.estimates(mine).alpha, zoo.estimates(theirs).alpha, atol=1e-4)


class Silent(zoo.Response):
    def quantities(self, offer, p):
        return {"value": offer.values}


class Blind(Silent):
    def logp(self, quantities, trial):
        return quantities.value.sum()

    def draw(self, quantities, trial, rng):
        return {}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: learner(lambda s, t, p: s.value), "step must return a dict"),
        (lambda: learner(lambda s, t, p: {"value": t.outcome * p.alpha}), "entry for each option"),
        (lambda: learner(lambda s, t, p: {"value": s.value * p.alpah}), "`step`.*'alpah'.*alpha"),
        (lambda: learner(lambda s, t, p: {"value": s.vlaue * p.alpha}), "`step`.*'vlaue'.*value"),
        (lambda: learner(lambda s, p: {}), r"`step`.*takes \(state, trial, p\)"),
        (lambda: learner(lambda s, t, p: {"value": s.value if t.hit > 0 else 0}), "pt.switch"),
        (lambda: learner(lambda s, t, p: {"value": s.value + t.outcome}), "never uses.*'alpha'"),
        (
            lambda: learner(lambda s, t, p: {"value": pt.stack([t.now, p.alpha * t.later])}),
            "never reads its state.*values=",
        ),
        (
            lambda: learner(None, values=lambda s, p, t: t.chosen * p.alpha),
            "`values` reads trial.chosen",
        ),
        (lambda: learner(None, values=lambda s, p, t: [t.outcome, p.alpha]), "reads trial.outcome"),
        (lambda: learner(lambda s, t, p: {"value": pt.iv(p.alpha, s.value)}), "no gradient"),
        (lambda: learner(None), "`values` failed.*no entry of the state 'value'"),
        (lambda: learner(TD.step, per_option={"value": "alpah"}), "name of one of its parameters"),
        (lambda: learner(TD.step, start=lambda t, p: 0.5), "`start` failed.*returns a dict"),
        (lambda: learner(TD.step, without_outcome=["last"]), "`without_outcome` names 'last'"),
        (lambda: zoo.Rule(ALPHA, TD.step), "rule's `parameters` must be a list"),
        (lambda: zoo.Rule([ALPHA], "td"), "`step` must be a function"),
        (lambda: zoo.Card("mine", TD.step, zoo.SOFTMAX), "rule must be a zoo.Rule"),
        (lambda: zoo.Card("mine", TD, "softmax"), "response must be a zoo.Response"),
        (lambda: zoo.Card("mine", TD, zoo.SOFTMAX, task=zoo.Task), r"Pass an instance: Task\(\)"),
        (lambda: zoo.Card("mine", TD, Silent()), "response lacks `logp`"),
        (lambda: zoo.register(zoo.Card("mine", TD, Blind())), "`logp` never reads trial.choice"),
        (lambda: zoo.register(zoo.Card("mine", None, zoo.SOFTMAX)), "card needs a rule"),
        (lambda: zoo.register(zoo.Card("td", TD, zoo.SOFTMAX)), "built-in"),
        (lambda: zoo.Timed(zoo.SOFTMAX), "takes a process"),
        (lambda: zoo.Parameter("alpha", "log", zoo.Prior(0, 1), valid=(0, 5)), "`valid` for alpha"),
    ],
)
def test_a_mistake_gets_a_message_that_names_the_part(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_learning_that_reaches_nothing_is_refused():
    card = zoo.Card("mine", zoo.card("q_ddm").rule, zoo.card("ddm").response)
    with pytest.raises(
        ValueError, match=r"never uses its parameter 'alpha_chosen'.*zoo\.DIFFUSION"
    ):
        zoo.register(card)


def test_a_parameter_that_these_data_leave_idle_is_not_reported_as_estimated():
    data = zoo.datasets.load("valence_feedback").query("participant < 3")  # outcomes of -1, 0 and 1
    fit = zoo.fit("utility", data, method="map", seed=1)
    assert zoo.summary(fit).loc["rho", "fixed"] and "rho is fixed at 1" in fit.attrs["notes"]
    with pytest.raises(zoo.DataError, match="alpha_payoff has no effect"):
        zoo.fit("hybrid", data, fixed={"weight": 1}, priors={"alpha_payoff": (0, 1)})


def test_a_step_may_read_the_response_alone_be_undefined_at_zero_or_need_three_options():
    assert learner(lambda s, t, p: {"value": t.chosen * (t.outcome - p.alpha)}).learns
    card = learner(lambda s, t, p: {"value": s.value + t.chosen * p.alpha * pt.log(t.outcome)})
    problem, point = problem_and_point(card, ragged().eval("outcome = outcome + 30"))
    assert np.isfinite(problem.likelihood.totals_and_gradient(point)[1]).all()
    assert learner(lambda s, t, p: {"value": s.value + p.alpha * np.array([0, 1, 2])}).learns


def test_a_rule_that_reads_behaviour_which_is_not_simulated_is_refused():
    card = learner(lambda s, t, p: {"value": s.value + p.alpha * t.chosen * t.rt})
    design = zoo.datasets.valence_task(1).assign(rt=0.5)
    with pytest.raises(ValueError, match="observed `rt`"):
        zoo.simulate(card, design, {"alpha": 0.2, "inverse_temperature": 1})


def test_a_starting_value_that_the_rule_would_ignore_is_refused():
    card = learner(TD.step, per_option={"value": 0.0})
    with pytest.raises(ValueError, match="`initial_value` does not apply"):
        zoo.fit(card, ragged(), initial_value=0.9)
