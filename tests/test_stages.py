"""Two-step, go/no-go, working memory, adaptation and mood."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import stage_oracles
from tables import problem_and_point

import zoo
from zoo.problem.problem import prepare
from zoo.simulation.behaviour import as_table
from zoo.simulation.study import study_of

PAVLOVIAN = {"alpha": 0.25, "pavlovian": 0.4, "punishment_ratio": 1.6, "go_bias": 0.5}
REACH = {"baseline": 1.5, "noise_learning": 0.6, "noise": 4}
VALUES = {
    "two_step": {"alpha": 0.45, "model_based": 0.6, "eligibility": 0.7, "alpha_ratio": 1.7}
    | {"instructed": 0.3, "inverse_temperature": 4, "stickiness": 0.15, "key_stickiness": -0.1}
    | {"inverse_temperature_ratio": 0.8, "forgetting": 0.15},
    "go_nogo": PAVLOVIAN | {"sensitivity": 4, "lapse": 0.1},
    "go_nogo_ddm": PAVLOVIAN | {"drift_scale": 2, "threshold": 1.6, "ndt": 0.3},
    "rlwm": {"alpha": 0.1, "forgetting": 0.2, "error_learning": 0.5, "capacity": 3.4}
    | {"reliance": 0.85, "lapse": 0.04, "inverse_temperature": 12, "stickiness": 0.05},
    "state_space": REACH | {"retention": 0.95, "rate": 0.2},
    "two_rate": REACH
    | {"slow_retention": 0.995, "fast_rate": 0.3, "retention_ratio": 0.7, "rate_ratio": 0.2},
    "happiness": {"baseline": 55, "retention": 0.6, "noise": 7}
    | {"certain_weight": 12, "expected_weight": 8, "error_weight": 20},
}


@cache
def _simulated(name):
    design = zoo.datasets.design(name, 3)
    data = zoo.simulate(name, design, VALUES[name], seed=1)
    if name == "happiness":
        gambled = data.chosen_expected + data.chosen_error
        data["outcome"] = data.chosen_certain + gambled
    return data.astype({"choice": float} if "choice" in data else {})


def simulated(name):
    return _simulated(name).copy()


def ragged(name):
    """Two sessions, unequal lengths, missed trials and shuffled rows."""
    data, rng = simulated(name), np.random.default_rng(0)
    if name != "rlwm":
        data["session"] = 1 + (data.trial > 70)
    data = data[(data.participant != 2) | (data.trial < 41)].copy()
    behaviour = ["choice", "rt", "outcome", "state_2", "choice_2", "hand_angle"]
    data.loc[rng.random(len(data)) < 0.06, data.columns.intersection(behaviour)] = np.nan
    if name == "two_step":
        data.loc[rng.random(len(data)) < 0.04, ["choice_2", "outcome"]] = np.nan
        data.loc[rng.random(len(data)) < 0.02, ["choice", "outcome"]] = (
            np.nan
        )  # as after an RT of 0
    return data.sample(frac=1, random_state=0)


def adopted(name, table):
    return zoo.card(name).task.adopt(zoo.read(table))[0]


def problem_at(name, table, values, **options):
    """`values` has a number, or one for each participant, for every parameter that it frees."""
    problem = prepare(zoo.card(name), adopted(name, table), free=list(values), **options)
    point = np.empty((len(problem.setup.people.ids), len(problem.free)))
    for column, each in enumerate(problem.free):
        point[:, column] = each.transform.to_link(np.asarray(values[each.name], float))
    return problem, point


def by_row(name, table, values=None, **options):
    problem, point = problem_at(name, table, values or VALUES[name], **options)
    return pd.Series(problem.likelihood.pointwise(point), table.index[problem.scored])


def replayed(name, table):
    """A simulation of the task that this table came from, and the notes on it."""
    problem, point = problem_at(name, table, VALUES[name])
    study = study_of(problem)
    behaviour = study.simulator(problem).run(point[None], np.random.default_rng(0))
    return as_table(problem.setup, behaviour), " ".join(study.notes)


def signature(name, table):
    first, *_ = zoo.card(name).task.signature.values()
    return first(adopted(name, table))


@pytest.mark.parametrize("name", VALUES)
def test_each_model_equals_a_plain_loop(name):
    data = ragged(name)
    found, expected = by_row(name, data), getattr(stage_oracles, name)(data, VALUES[name])
    assert set(found.index) == set(expected.index)
    np.testing.assert_allclose(found, expected[found.index], atol=1e-7)


def test_go_nogo_forgets_the_action_that_it_did_not_take():
    data, values = ragged("go_nogo"), VALUES["go_nogo"] | {"forgetting": 0.3}
    found = by_row("go_nogo", data, values)
    np.testing.assert_allclose(found, stage_oracles.go_nogo(data, values)[found.index])


def authors(real_data, stem, model):
    data = pd.read_csv(real_data / "tasks" / f"{stem}.csv")
    fits = pd.read_csv(real_data / "tasks" / f"{stem}_fits.csv")
    return data, fits[fits.model == model].sort_values("participant")


def require_stored(name, data, fits, values, **options):
    problem, point = problem_at(name, data.drop(columns="rt", errors="ignore"), values, **options)
    assert problem.setup.people.ids == fits.participant.tolist()
    found = problem.likelihood.totals_and_gradient(point)[0]
    np.testing.assert_allclose(found, fits.loglik, rtol=0, atol=1e-8)


def test_two_step_gives_kools_log_likelihoods(real_data):
    data, fits = authors(real_data, "twostep_kool2016_daw", "hybrid+stick+resp")
    values = {
        "alpha": fits.learning_rate,
        "model_based": fits.mixing_weight,
        "eligibility": fits.eligibility_trace_decay,
        "inverse_temperature": fits.inverse_temperature,
        "stickiness": fits.choice_stickiness,
        "key_stickiness": fits.response_stickiness,
    }
    require_stored("two_step", data, fits, values, initial_value=0)


def test_go_nogo_gives_gershmans_log_likelihoods(real_data):
    data, fits = authors(real_data, "gng_guitartmasip", "rl")
    values = {"alpha": fits.eta, "pavlovian": fits.w, "sensitivity": fits.rho, "go_bias": fits.b}
    require_stored("go_nogo", data, fits, values | {"lapse": fits.lapse})


def test_rlwm_gives_collinss_log_likelihoods(real_data):
    data, fits = authors(real_data, "rlwm_collins2012", 1)
    values = {"alpha": fits.alphaRL, "forgetting": fits.forget, "capacity": fits.K}
    values |= {"reliance": fits.rho, "lapse": fits.epsilon, "stickiness": fits.stick}
    require_stored("rlwm", data[data.rt > 0.15], fits, values, fixed={"error_learning": 0})


@pytest.mark.parametrize(
    ("name", "stem", "figures", "within"),
    [
        (
            "two_step",
            "twostep_kool2016_daw",
            {"common win": 0.746, "rare win": 0.701, "common loss": 0.628, "rare loss": 0.684},
            0.001,
        ),
        (
            "go_nogo",
            "gng_guitartmasip",
            {"go to win": 0.94, "go to avoid": 0.81, "no-go to win": 0.62, "no-go to avoid": 0.85},
            0.005,
        ),
        (
            "rlwm",
            "rlwm_collins2012",
            {"set size 2, showing 3": 0.94, "set size 6, showing 3": 0.59},
            0.005,
        ),
        (
            "two_rate",
            "adapt_thart_tworate",
            {"phase 1": 0.0, "phase 2": 27.9, "phase 3": -14.0, "phase 4": 6.7},
            0.05,
        ),
    ],
)
def test_signatures_of_real_data(real_data, name, stem, figures, within):
    data = pd.read_csv(real_data / "tasks" / f"{stem}.csv").drop(columns="rt", errors="ignore")
    found = signature(name, data.sample(frac=1, random_state=0))
    assert found[list(figures)].to_dict() == pytest.approx(figures, abs=within)


def test_two_step_agents_meet_common_transitions_and_stay_as_the_textbook_says():
    design, stays = zoo.datasets.design("two_step", 150), []
    values = {"alpha": 0.6, "eligibility": 1, "inverse_temperature": 5, "stickiness": 0}
    for weight in (0, 1):
        data = zoo.simulate("two_step", design, values | {"model_based": weight}, seed=weight)
        assert (data.choice == data.state_2).mean() == pytest.approx(0.7, abs=0.008)
        stays.append(signature("two_step", data))
    reward, interaction = (np.array(stays) @ x / 2 for x in ([1, 1, -1, -1], [1, -1, -1, 1]))
    assert reward[0] > 0.25 and abs(interaction[0]) < 0.05
    assert interaction[1] > 0.15 and abs(reward[1]) < 0.03


def test_two_step_follows_the_transitions_that_were_really_used():
    design = zoo.datasets.design("two_step", 6)
    design["transition_probability"] = np.where(design.participant % 2, 0.85, 0.15)
    data = zoo.simulate("two_step", design, VALUES["two_step"], seed=1)
    bare = data.drop(columns="transition_probability").assign(common=1)
    np.testing.assert_allclose(
        adopted("two_step", bare).transition_probability, design.transition_probability
    )
    again, _ = replayed("two_step", bare)
    matched = (again.choice == again.state_2).groupby(again.participant % 2).mean()
    assert matched.tolist() == pytest.approx([0.15, 0.85], abs=0.04) and "common" not in again


def test_two_step_pays_by_the_recorded_chances_or_says_that_it_lacks_them():
    chances = {f"probability_{n}": float(n == 2) for n in range(1, 5)}
    design = zoo.datasets.design("two_step", 2).assign(**chances)
    data = zoo.simulate("two_step", design, VALUES["two_step"], seed=1)
    assert (data.outcome == ((data.state_2 == 1) & (data.choice_2 == 2))).all()
    again, notes = replayed("two_step", data.drop(columns=list(chances)))
    assert "drift anew" in notes and 0.3 < again.outcome.mean() < 0.7
    with pytest.raises(zoo.DataError, match="disagree with how often"):
        replayed("two_step", data.assign(probability_2=0.1, probability_3=0.9))


def test_hbayesdms_two_step_file_and_other_codes_for_a_win():
    data = simulated("two_step")
    theirs = pd.DataFrame(
        {"subjID": data.participant, "trial": data.trial, "level1_choice": data.choice}
        | {"level2_choice": 2 * data.state_2 + data.choice_2 - 2, "reward": data.outcome}
        | {"left_option": data.left_option}
    )
    expected = by_row("two_step", data)
    np.testing.assert_allclose(by_row("two_step", theirs), expected)
    np.testing.assert_allclose(by_row("two_step", data.eval("outcome = 50*outcome - 25")), expected)


def test_hbayesdms_go_nogo_file_with_counterbalanced_cues():
    data = simulated("go_nogo")
    cue = (pd.factorize(data.context)[0] + data.participant) % 4 + 1
    theirs = pd.DataFrame(
        {"subjID": data.participant, "cue": cue, "keyPressed": data.choice, "outcome": data.outcome}
    )
    np.testing.assert_allclose(by_row("go_nogo", theirs), by_row("go_nogo", data))
    pd.testing.assert_series_equal(signature("go_nogo", theirs), signature("go_nogo", data))
    again, _ = replayed("go_nogo", theirs)
    right = again.choice == data.context.str.startswith("go")
    good = again.outcome == data.context.str.endswith("win")
    assert good.groupby(right).mean().tolist() == pytest.approx([0.2, 0.8], abs=0.1)


def test_only_a_go_has_an_rt():
    data = simulated("go_nogo_ddm")
    assert data.choice.notna().all() and (data.rt.notna() == (data.choice == 1)).all()
    assert 0.3 < data.choice.mean() < 0.8 and data.rt.max() <= 1.5


@pytest.mark.parametrize("free", [[], ["bias"]])
def test_without_a_deadline_a_no_go_is_as_likely_as_under_a_very_late_one(free):
    data = simulated("go_nogo_ddm")
    found = []
    for table in (data.drop(columns="deadline"), data.assign(deadline=100.0)):
        problem, point = problem_and_point("go_nogo_ddm", table, contaminant=0, free=free)
        found.append(np.column_stack(problem.likelihood.totals_and_gradient(point)))
    np.testing.assert_allclose(*found, rtol=1e-6)


def test_a_working_memory_agent_knows_the_last_action_whatever_its_stimulus():
    design = zoo.datasets.design("rlwm", 2).sample(frac=1, random_state=0)
    values = VALUES["rlwm"] | {"stickiness": 10, "lapse": 0}
    data = zoo.simulate("rlwm", design, values, seed=1)
    assert (data.groupby(["participant", "session"]).choice.nunique() == 1).all()
    assert data.choice.nunique() == 3


def test_working_memory_derives_set_sizes_and_correct_actions():
    data = simulated("rlwm")
    bare = data.drop(columns=["set_size", "correct_choice"])
    np.testing.assert_allclose(by_row("rlwm", bare), by_row("rlwm", data))
    again, _ = replayed("rlwm", bare)
    assert (again.outcome == (again.choice == data.correct_choice)).mean() > 0.98
    curves = signature("rlwm", again)
    assert curves.filter(like="size 2").mean() > curves.filter(like="size 6").mean() + 0.05
    with pytest.raises(zoo.DataError, match=r"exactly the correct action.*one_step_ahead"):
        replayed("rlwm", data.assign(outcome=data.outcome.mask(data.index == 7, 1 - data.outcome)))


def test_only_two_rates_rebound_whichever_way_the_rotation_goes():
    design = zoo.datasets.design("two_rate", 2)
    design["rotation"] *= np.where(design.participant == 1, 1, -1)
    ends = {
        name: signature(
            name, zoo.simulate(name, design, VALUES[name] | {"noise": 0.01, "baseline": 0}, seed=1)
        )
        for name in ("state_space", "two_rate")
    }
    assert all(each["phase 2"] > 20 and each["phase 3"] < -5 for each in ends.values())
    assert ends["state_space"]["phase 4"] < 0 < ends["two_rate"]["phase 4"]


def test_a_clamp_at_an_angle_is_a_constant_error():
    design = pd.DataFrame({"participant": 1, "rotation": [-4.0] * 200, "clamp": 1})
    values = {"retention": 0.9, "rate": 0.5, "noise": 1e-6}
    data = zoo.simulate("state_space", design, values, seed=1)
    assert data.hand_angle.iloc[-1] == pytest.approx(0.5 * 4 / (1 - 0.9), abs=1e-4)


def test_priors_follow_the_units_and_no_odd_row():
    def priors(name, table):
        return prepare(zoo.card(name), adopted(name, table)).options["priors"]

    data = simulated("happiness")
    usual = priors("happiness", data)
    money = ["certain", "gain", "loss", "outcome"]
    other = priors("happiness", data.assign(**data[money] * 128, happiness=data.happiness / 64))
    assert other["error_weight"]["sd"] == usual["error_weight"]["sd"] / 128 / 64
    assert other["baseline"]["mean"] == usual["baseline"]["mean"] / 64
    data.loc[1, "happiness"] = 900
    assert priors("happiness", data) == usual

    data = simulated("two_rate")
    shares = data.assign(**data[["rotation", "hand_angle"]] / 30)
    noise = [priors("two_rate", each)["noise"]["mean"] for each in (data, shares)]
    assert noise[0] - noise[1] == pytest.approx(np.log(30))


def test_hbayesdms_happiness_file():
    data = simulated("happiness").query("participant == 1")
    # There a rating stands on the rows after it, until the next.
    before = data.happiness.shift().fillna({0: 50.0})
    theirs = pd.DataFrame(
        {"subjID": 1, "gain": data.gain, "loss": -data.loss, "cert": data.certain.abs()}
        | {"type": np.sign(data.certain), "gamble": data.choice, "outcome": data.outcome}
        | {"happy": before.ffill(), "RT_happy": before.notna().cumsum() + 600}
    )
    found, expected = by_row("happiness", theirs), by_row("happiness", data)
    np.testing.assert_allclose(found[1:], expected[expected.index < 149])
    np.testing.assert_allclose(by_row("happiness", adopted("happiness", theirs)), found)


@pytest.mark.parametrize(
    ("name", "column", "value", "message"),
    [
        ("two_step", "state_2", 3, "1 and 2 for the second stage's states"),
        ("two_step", "state_2", np.nan, "is empty before a second choice"),
        ("two_step", "choice_2", 4, "1 and 2 within each state"),
        ("two_step", "choice", 0, "1 and 2 for the first"),
        ("two_step", "outcome", -1, "neither a win nor a loss"),
        ("two_step", "outcome", np.nan, "is empty on an answered trial"),
        ("two_step", "left_option", 0, "on the left"),
        ("two_step", "transition_probability", 70, "outside 0 to 1"),
        ("go_nogo", "choice", 2, "1 for a go"),
        ("rlwm", "choice", 4, "the actions"),
        ("rlwm", "set_size", 1, "below its block's stimuli"),
        ("rlwm", "set_size", 9, "varies within a session"),
        ("two_rate", "hand_angle", 350, "over half a turn"),
        ("happiness", "loss", -1, "positive amount"),
        ("happiness", "choice", 2, "1 for the gamble"),
    ],
)
def test_an_impossible_value_is_refused_at_its_row(name, column, value, message):
    data = simulated(name)
    row = data.index[data.participant == 2][5]
    data.loc[row, column] = value
    with pytest.raises(zoo.DataError, match=message) as raised:
        prepare(zoo.card(name), adopted(name, data))
    assert f"{column!r}" in str(raised.value) and f"participant 2, row {row}" in str(raised.value)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("two_step", "state_2"),
        ("go_nogo", "context"),
        ("rlwm", "session"),
        ("two_rate", "rotation"),
        ("happiness", "gain"),
    ],
)
def test_a_missing_column_is_named(name, column):
    with pytest.raises(zoo.DataError, match=f"'{column}' is missing"):
        zoo.fit(name, simulated(name).drop(columns=column))


def test_hand_angles_of_the_wrong_sign_or_origin_are_refused():
    data = simulated("two_rate")
    flipped = data.hand_angle.where(data.participant != 3, -data.hand_angle)
    with pytest.raises(zoo.DataError, match=r"sign of the rotation \(participant 3"):
        zoo.fit("two_rate", data.assign(hand_angle=flipped))
    with pytest.raises(zoo.DataError, match="starts far from the target"):
        zoo.fit("two_rate", data.eval("hand_angle = hand_angle + 90"))


def test_the_second_stages_errors_have_their_plain_names():
    data = simulated("two_step")
    latents = zoo.latents(zoo.fit("two_step", data, method="map", seed=1))
    assert latents.notna().any().all()
    second = latents.decision_2_value_chosen
    np.testing.assert_allclose(latents.prediction_error, data.outcome - second)
    model_free = np.where(data.choice == 1, latents.model_free_1, latents.model_free_2)
    np.testing.assert_allclose(latents.stage_error, second - model_free)
