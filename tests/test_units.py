"""The outcomes' divisor and the starting values, and that one person's row reaches nobody else."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest

import zoo

TD = {"alpha": 0.3, "inverse_temperature": 5}
Q_DDM = {"alpha_chosen": 0.3, "drift_scale": 3, "threshold": 1.6, "ndt": 0.3}


def bandit(model="td", people=8, values=TD, **columns):
    design = pd.DataFrame({"participant": np.arange(people).repeat(120)})
    design = design.assign(session=np.arange(len(design)) // 20, payoff_1=1.0, payoff_2=1.0)
    design = design.assign(**{"probability_1": 0.25, "probability_2": 0.75} | columns)
    data = zoo.simulate(model, design, values, seed=1)
    return data.filter(regex="^(?!payoff|probab|baseline)").astype({"outcome": float})


def mle(model, data, **options):
    with warnings.catch_warnings(action="ignore"):
        return zoo.fit(model, data, method="mle", seed=1, **options)


def units(data, model="td"):
    options = json.loads(mle(model, data, starts=1).attrs["options"])
    return options["outcome_scale"], options["initial_value"]


@pytest.mark.parametrize("odd", [10, -7, 1.5])
def test_one_odd_outcome_leaves_everyones_learning_rate(odd):
    data = bandit(people=20)
    data.loc[119, "outcome"] = odd
    assert zoo.summary(mle("td", data)).loc["alpha", "mean"] == pytest.approx(0.3, abs=0.06)


def noisy(seed):
    payoffs = np.random.default_rng(seed).normal([[45], [55]], 8, (2, 960))
    return {"payoff_1": payoffs[0], "payoff_2": payoffs[1], "probability_1": 1, "probability_2": 1}


@pytest.mark.parametrize(
    ("model", "values", "columns"),
    [
        ("td", TD, {}),
        ("td", TD | {"inverse_temperature": 15}, noisy(0)),
        ("q_ddm", Q_DDM, {}),
        ("q_ddm", Q_DDM, {"deadline": 1.5}),
        ("q_ddm", Q_DDM, {"deadline": 9.0}),
    ],
)
def test_changing_one_row_leaves_everyone_elses_maximum_likelihood(model, values, columns):
    data, rng = bandit(model, values=values, **columns), np.random.default_rng(0)
    before, names = zoo.estimates(mle(model, data)), list(values)
    changes = [{"outcome": 1000 * rng.random()}, {"outcome": -3.0}, {"choice": 1.0, "outcome": 0.0}]
    if "rt" in data:
        changes += [{"rt": 300.0}, {"rt": 0.01}, dict.fromkeys(["choice", "rt", "outcome"], np.nan)]
    compared = 0
    for change in changes:
        row = rng.choice(data.dropna().index)
        changed = data.astype({"choice": float})
        changed.loc[row, list(change)] = list(change.values())
        try:
            after = zoo.estimates(mle(model, changed))
        except zoo.DataError:
            continue
        others, compared = before.index != data.participant[row], compared + 1
        np.testing.assert_allclose(
            after.log_likelihood[others], before.log_likelihood[others], atol=0.01
        )
        np.testing.assert_allclose(after[names][others], before[names][others], rtol=2e-3)
    assert compared >= len(changes) - 1


@pytest.mark.parametrize(
    ("factor", "shift", "count"), [(10, 0, 4), (100, 0, 1), (0.1, 0, 2), (2, -1, 6), (1.4, 0, 3)]
)
def test_people_paid_in_other_units_are_refused_with_a_remedy_that_works(factor, shift, count):
    data = bandit()
    other = data.participant < count
    mixed = data.assign(outcome=np.where(other, factor * data.outcome + shift, data.outcome))
    with pytest.raises(zoo.DataError, match=r"participant \d from.*outcome_scale=.*initial_value"):
        zoo.fit("td", mixed)
    mixed["initial_value"] = np.where(other, factor / 2 + shift, 0.5)
    remedied, clean = mle("td", mixed, outcome_scale=1), mle("td", data)
    np.testing.assert_allclose(zoo.estimates(remedied).alpha, zoo.estimates(clean).alpha, atol=1e-3)


def test_ordinary_tasks_need_no_options(real_data):
    tasks = real_data / "tasks"
    assert units(pd.read_csv(tasks / "igt_ahn2014.csv")) == (1630, 0)
    assert units(pd.read_csv(real_data / "fontanesi2019.csv")) == (1, 0)
    assert units(pd.read_csv(real_data / "rosenbaum2022.csv")) == (80, 40)
    assert units(pd.read_csv(tasks / "reversal_reiter2017.csv"))[0] == 1
    assert units(pd.read_csv(tasks / "restless_speekenbrink2015.csv"))[0] == 100


def test_someone_who_keeps_to_the_sure_option_or_meets_the_jackpot_still_fits():
    data = bandit(probability_1=1, payoff_1=0.4)
    data.loc[data.participant == 0, ["choice", "outcome"]] = 0, 0.4
    data.loc[data.query("participant > 4 and choice == 1").index[::40], "outcome"] = 25
    assert units(data) == (1, 0.5)


def test_the_context_value_starts_among_outcomes_that_lie_far_from_zero():
    values = {"alpha_chosen": 0.3, "alpha_context": 0.2, "inverse_temperature": 5}
    data = bandit("relative", values=values, baseline_1=-1, baseline_2=-1)
    around_zero = mle("relative", data)
    around_fifty = mle("relative", data.eval("outcome = outcome + 50"), outcome_scale=1)
    assert zoo.latents(around_fifty).context_value[0] == 50
    np.testing.assert_allclose(
        *(zoo.estimates(x).log_likelihood for x in (around_zero, around_fifty)), atol=1e-3
    )


@pytest.mark.parametrize(
    ("model", "start"),
    [
        ("td", "value was 20 in the outcomes' units."),
        ("relative", "value and context_value were 0 in the outcomes' units."),
        (
            "probability",
            "magnitude was 20 in the outcomes' units; so each option's value was 10.",
        ),
    ],
)
def test_every_fits_notes_give_its_streams_options_divisor_and_start(model, start):
    notes = " ".join(json.loads(mle(model, bandit(payoff_1=40, payoff_2=40)).attrs["notes"]))
    for part in (
        "participant and session (48 sequences of trials)",
        "options were coded 0 and 1",
        "divided by 40",
        start,
    ):
        assert part in notes


@pytest.mark.slow
@pytest.mark.parametrize("model", ["relative", "rlddm"])
def test_real_outcomes_near_fifty_pass_the_verdict(model, real_data):
    [path] = (real_data / "upstream" / "laurafontanesi").rglob("*.csv")
    fit = zoo.fit(model, zoo.read(path), seed=1, progress=False)
    assert zoo.diagnose(fit).ok and fit.posterior.sizes["draw"] <= 4000
