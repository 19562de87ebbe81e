"""The methods text on unusual fits. The contract test holds it against a fit of every card."""

import re
from pathlib import Path

import pandas as pd
import pytest
from claims import NUMBER, require_every_number_true, text_of
from tables import ragged

import zoo
from zoo.cards import registry
from zoo.inference import nuts
from zoo.inference.verdict import Verdict
from zoo.reporting import methods
from zoo.reporting.subject import Subject, subject_of

RELEASED = sorted((Path(__file__).parent / "files" / "released").glob("*.nc"))


@pytest.fixture(scope="module")
def reaches():
    return zoo.datasets.load("reaching_bandit").query("participant <= 2 and trial <= 60")


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_every_number_is_true_of_a_released_fit(path):
    require_every_number_true(zoo.load(path))


def test_any_number_that_is_changed_or_added_is_caught():
    fit = zoo.load(RELEASED[0].with_name("q_ddm_map.nc"))
    text = text_of(fit)
    numbers = list(re.finditer(rf"(?<!\w){NUMBER}", text))
    assert len(numbers) > 20
    changed = [f"{text[: each.start()]}7{text[each.start() :]}" for each in numbers[:16]]
    for wrong in [*changed, f"{text} It took 3 s."]:
        with pytest.raises(AssertionError):
            require_every_number_true(fit, wrong)


def test_values_that_are_a_product_start_where_the_text_says(reaches):
    fit = zoo.fit("probability", reaches, method="map", initial_value=41, seed=1)
    assert "each option's value was 20.5." in text_of(fit)
    require_every_number_true(fit)


def test_a_rule_with_its_own_start_is_not_given_the_default_one(reaches, monkeypatch):
    monkeypatch.setattr(registry, "_CARDS", dict(registry._CARDS))
    rule = zoo.card("td").rule
    card = zoo.Card(
        "naive", zoo.Rule(rule.parameters, rule.step, per_option={"value": 0}), zoo.SOFTMAX
    )
    fit = zoo.fit(card, reaches, method="map", seed=1)
    assert "Before learning, value was 0." in text_of(fit)
    require_every_number_true(fit)


def test_options_of_the_response_and_fixed_values_are_stated():
    table = ragged().drop(columns="deadline")
    options = {"contaminant": 0.07, "stray_window": 2.5, "fixed": {"bias": 0.4}, "misses": "ignore"}
    require_every_number_true(zoo.fit("ddm", table, method="map", seed=3, **options))


@pytest.mark.parametrize(("limits", "sides"), [((0.4, 1.25), [0, 1]), ((0.45, None), [7, 3])])
def test_a_range_of_rts_and_the_upper_boundary_are_stated(limits, sides):
    design = pd.DataFrame({"participant": 1, "side": sides * 100, "deadline": 2.0})
    truth = {"drift": 1.2, "threshold": 1.5, "ndt": 0.3, "omission": 0}
    data = zoo.simulate("ddm", design, truth, correct="side", seed=1)
    data = data[data["rt"].between(limits[0], limits[1] or 2)]
    fit = zoo.fit("ddm", data, correct="side", rt_range=limits, method="map", seed=1)
    text = text_of(fit)
    require_every_number_true(fit)
    swapped = text.replace(f"choice {max(sides)}", f"choice {min(sides)}")
    for wrong in (swapped, text.replace(f"{limits[0]} ", "0.5 ")):
        with pytest.raises(AssertionError):
            require_every_number_true(fit, wrong)


@pytest.mark.parametrize("name", ["theirs", "dual_rate"])
def test_without_its_own_card_only_what_the_fit_records_is_said(name):
    fit = zoo.load(RELEASED[0].with_name("gating_mle.nc"))
    fit.attrs["model"] = name
    text = text_of(fit)
    assert "IS NOT REGISTERED" in text and f"the model {name} to" in text
    assert "based on" not in text and "Before learning" not in text
    assert methods.references(subject_of(fit)) == []


def test_running_on_is_stated_only_when_it_happened(reaches, monkeypatch):
    def judge(posterior, sample_stats):
        return Verdict(() if posterior.sizes["draw"] > 30 else ("Too short.",), (), {})

    monkeypatch.setattr(nuts, "LENGTHS", (20, 30, 40, 50))
    monkeypatch.setattr(nuts, "judge_draws", judge)
    monkeypatch.setattr(nuts, "too_many_diverged", lambda _: False)
    settings = {"method": "nuts", "tune": 100, "chains": 2, "seed": 1, "progress": False}
    extended = zoo.fit("td", reaches, **settings)
    require_every_number_true(extended)
    assert "2 chains of 40 draws" in text_of(extended)
    subject = subject_of(extended)
    passed = Subject(extended, subject.description, Verdict((), (), subject.verdict.figures))
    said = "not converged after 20 draws, so they were extended and checked again, "
    assert said + "without success." in text_of(extended)
    assert said + "until the criteria below were met." in " ".join(methods.sentences(passed))
    assert "extended" not in text_of(zoo.fit("td", reaches, draws=40, **settings))


def test_the_default_slopes_are_listed_though_the_formula_lacks_them():
    settings = {"draws": 20, "tune": 50, "chains": 2, "seed": 1, "progress": False}
    with pytest.warns(zoo.ConvergenceWarning):
        fit = zoo.fit("td", ragged(), formulas={"alpha": "valence"}, **settings)
    listed = "Participants differed in alpha[Intercept], alpha[valence] and inverse_temperature,"
    assert listed in text_of(fit)
