"""A check names a model's misfit and its remedy. All data are simulated."""

import numpy as np
import pandas as pd
import pytest

import zoo

PLAIN = {"drift": 1.0, "threshold": 1.6, "ndt": 0.3, "omission": 0}
QUICKLY = {"correct": "side", "method": "map", "starts": 3, "seed": 1}


def simulated(model, truth, deadline):
    design = pd.DataFrame({"participant": np.repeat([1, 2], 1000), "side": [0, 1] * 1000})
    return zoo.simulate(model, design.assign(deadline=deadline), truth, correct="side", seed=1)


def findings(fit):
    return zoo.check(fit, draws=60, seed=1).findings[fit.attrs["model"]]


@pytest.fixture(scope="module")
def collapsing():
    return simulated(
        "ddm", PLAIN | {"threshold": 2.6, "collapse": 0.5, "omission": 0.005}, deadline=2.0
    )


def test_excess_misses_and_slow_errors_point_to_collapsing_bounds(collapsing, tmp_path):
    fit = zoo.fit("ddm", collapsing, free=["bias"], **QUICKLY)
    result = zoo.check(fit, draws=60, seed=1)
    misses, slowing = result.findings["ddm"]
    assert "too many missed trials" in misses and misses.endswith('Try free=["bias", "collapse"].')
    assert "Errors are slower" in slowing and '"drift_variability"' in slowing
    assert misses in repr(result)
    page = zoo.report(fit, tmp_path / "fit.html", draws=20).read_text()
    assert page.index("It predicts too many missed trials") < page.index("<nav>")
    assert findings(zoo.fit("ddm", collapsing, free=["collapse"], **QUICKLY)) == []


def test_the_observed_symptoms_match_pandas(collapsing):
    symptoms = zoo.check(zoo.fit("ddm", collapsing, **QUICKLY), draws=2, seed=1).symptoms
    answered = collapsing.dropna(subset="choice")
    right = answered["choice"].astype(int) == answered["side"]
    medians = answered["rt"].groupby(right).median()
    fast = answered["rt"] <= answered.groupby("participant")["rt"].transform("quantile", 0.2)
    assert symptoms.set_index("statistic")["observed"].to_dict() == pytest.approx(
        {
            "misses": len(collapsing) - len(answered),
            "slowing of errors": medians[False] - medians[True],
            "fastest accuracy": right[fast].groupby(answered["participant"]).mean().mean(),
            "first option": (answered["choice"] == 0).mean(),
        },
        rel=1e-5,
    )


def test_a_true_model_has_no_finding():
    assert findings(zoo.fit("ddm", simulated("ddm", PLAIN, deadline=1.5), **QUICKLY)) == []


@pytest.mark.parametrize(
    ("model", "truth", "remedy"),
    [
        pytest.param(
            "ddm",
            PLAIN | {"drift": 2, "bias_variability": 0.9},
            "bias_variability",
            marks=pytest.mark.slow,
        ),
        (
            "racing_diffusion",
            {"drift": 6, "advantage": 5, "threshold": 0.2, "ndt": 0.2, "start_range": 4},
            "start_range",
        ),
    ],
)
def test_fast_errors_point_to_a_varying_start(model, truth, remedy):
    data = simulated(model, truth | {"omission": 0}, deadline=5.0)
    [finding] = findings(zoo.fit(model, data, **QUICKLY))
    assert "more fast errors" in finding and finding.endswith(f'Try free=["{remedy}"].')
    assert findings(zoo.fit(model, data, free=[remedy], **QUICKLY)) == []


def test_a_remedy_that_is_in_use_is_not_offered_again(collapsing):
    held = {"collapse": {"mean": -6, "sd": 0.01}}
    misses, slowing = findings(zoo.fit("ddm", collapsing, priors=held, **QUICKLY))
    assert "Try" not in misses and slowing.endswith('Try free=["collapse", "drift_variability"].')


@pytest.mark.parametrize("one_step_ahead", [False, True])
def test_a_habit_of_repeating_points_to_stickiness(one_step_ahead):
    truth = {"alpha": 0.3, "inverse_temperature": 4, "stickiness": 0.25}
    data = zoo.simulate("td", zoo.datasets.valence_task(8), truth, seed=1)
    data = data.sample(frac=1, random_state=1)

    def checked(**options):
        fit = zoo.fit("td", data, method="map", starts=3, seed=1, **options)
        return zoo.check(fit, draws=60, one_step_ahead=one_step_ahead, seed=1)

    result = checked()
    assert 'Try free=["stickiness"]' in result.findings["td"][0]
    assert checked(free=["stickiness"]).findings["td"] == []
    streams = data.sort_values("trial").groupby(["participant", "session", "context"])
    stays = (streams["choice"].diff() == 0).where(streams.cumcount() > 0).astype(float)
    surplus = streams["outcome"].shift() - streams["outcome"].transform("mean")
    assert result.symptoms.set_index("statistic")["observed"].to_dict() == pytest.approx(
        {
            "staying": stays.mean(),
            "effect of the last outcome": stays[surplus > 0].mean() - stays[surplus < 0].mean(),
        }
    )


def test_a_favoured_response_points_to_the_bias():
    data = simulated("ddm", PLAIN | {"bias": 0.6}, deadline=5.0)
    assert findings(zoo.fit("ddm", data, **QUICKLY))[-1].endswith('Try free=["bias"].')
    assert findings(zoo.fit("ddm", data, free=["bias"], **QUICKLY)) == []


@pytest.mark.slow
def test_an_overshooting_reach_points_to_noise_in_learning():
    truth = {"rate": 0.5, "retention": 0.97, "noise": 2, "noise_learning": 1}
    data = zoo.simulate("state_space", zoo.datasets.design("state_space", 8), truth, seed=1)
    fit = zoo.fit("state_space", data, method="map", seed=1)
    result = zoo.check(fit, draws=60, seed=1)
    change = data.sort_values("trial").groupby("participant")["hand_angle"].diff().abs().mean()
    assert result.symptoms["observed"].item() == pytest.approx(change, rel=1e-5)
    assert result.findings["state_space"][0].endswith('Try free=["noise_learning"].')
    assert findings(zoo.fit("state_space", data, free=["noise_learning"], method="map")) == []
