"""What a report opens with. All data are simulated, unless a test says otherwise."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from test_report import Page

import zoo
from zoo.checks.departures import departures
from zoo.checks.measures import compared
from zoo.problem.options import options_for
from zoo.reporting.main_effects import main_effects
from zoo.reporting.predictions import run_checks
from zoo.reporting.subject import subject_of

QUICKLY = {"method": "map", "starts": 4, "seed": 1}
BRIEFLY = {"draws": 100, "tune": 150, "chains": 2, "cores": 1, "progress": False}
NUMBERS = r"-?\d+(?:\.\d+)?(?![%\d])"


def fitted(*arguments, **options):
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit(*arguments, **options)


def misfit(fit, draws=200):
    named = {fit.attrs["model"]: fit}
    checks = run_checks(named, {"draws": draws, "seed": 1})
    [finding] = checks.findings({name: subject_of(fit) for name in named})
    return finding


def numbers(sentence):
    return [float(each) for each in re.findall(NUMBERS, sentence)]


@pytest.fixture(scope="module")
def by_valence():
    design = zoo.datasets.valence_task(40)
    design["noise"] = np.random.default_rng(1).normal(size=len(design))
    design["effort"] = np.random.default_rng(2).normal(size=len(design))
    keenness = np.where(design["valence"] == "reward", 6, 1.5) * np.exp(-0.4 * design["effort"])
    return zoo.simulate(
        "td", design, {"alpha": 0.3, "inverse_temperature": keenness.values}, seed=1
    )


def test_a_missed_effect_is_named_with_a_formula_and_then_is_gone(by_valence):
    fit = fitted("td", by_valence, **QUICKLY)
    first = misfit(fit, 60).details[0]
    assert first.startswith("The effect of valence on accuracy (punishment - reward)")
    assert "alpha or inverse_temperature depend on valence" in first
    means = (by_valence["choice"] == 1).groupby(by_valence["valence"]).mean()
    assert numbers(first)[0] == pytest.approx(means["punishment"] - means["reward"], abs=1e-3)
    formulas = {"inverse_temperature": "valence + effort"}
    mended = fitted("td", by_valence, formulas=formulas, **QUICKLY | {"method": "mle"})
    assert misfit(mended, 60).tone == "good"


def test_a_missed_curve_is_placed_along_the_users_column(by_valence):
    formulas = {"inverse_temperature": "valence"}
    named = {"td": fitted("td", by_valence, formulas=formulas, **QUICKLY | {"method": "mle"})}
    checks = run_checks(named, {"draws": 60, "seed": 1, "by": [], "along": "effort"})
    [finding] = checks.findings({"td": subject_of(named["td"])})
    assert any(each.startswith("Accuracy around effort ") for each in finding.details)


def test_the_main_effects_are_the_true_ones_with_their_direction_and_size(by_valence):
    formulas = {"inverse_temperature": "valence + effort + noise"}
    fit = fitted("td", by_valence, formulas=formulas, fixed={"alpha": 0.3}, **QUICKLY)
    finding = main_effects(subject_of(fit))
    difference, slope, absent = finding.details
    assert finding.answer.startswith("Of 3 effects tested, 2 have")
    assert "lower where valence is punishment than where it is reward" in difference
    expected = -zoo.contrasts(fit).loc[0, ["mean", "upper", "lower"]].astype(float)
    assert numbers(difference) == pytest.approx(list(expected), rel=5e-3)
    expected = zoo.effects(fit).set_index("term").loc["effort", ["mean", "lower", "upper"]]
    assert "falls with effort" in slope and numbers(slope) == pytest.approx(list(expected), 5e-3)
    assert absent == "No clear effect of noise on inverse_temperature."


def test_no_effect_is_claimed_without_a_formula_or_from_too_few_people(by_valence):
    few = by_valence.query("participant <= 3")
    plain = fitted("td", few, fixed={"alpha": 0.3}, **QUICKLY)
    finding = main_effects(subject_of(plain))
    [typical] = finding.details
    assert "no effect was tested" in finding.answer and "too few participants" in typical
    assert numbers(typical) == pytest.approx([zoo.summary(plain)["mean"].iloc[0]], rel=5e-3)
    fit = fitted("td", few, formulas={"alpha": "valence"}, **QUICKLY)
    assert main_effects(subject_of(fit)).answer.startswith("There are too few participants")


def test_only_what_the_user_fixed_is_offered_for_estimating(by_valence):
    few = by_valence.query("participant == 1").drop(columns="outcome_unchosen")
    fit = fitted("q_learning", few, fixed={"inverse_temperature": 2}, **QUICKLY)
    assert zoo.summary(fit).loc["alpha_unchosen", "fixed"]
    assert "estimating inverse_temperature, which you fixed" in subject_of(fit).description.advice()


@pytest.mark.parametrize("draws", [5, 20, 200])
def test_chance_alone_seldom_departs_however_few_the_draws(draws):
    rng, labels = np.random.default_rng(draws), pd.DataFrame({"statistic": ["a", "b"] * 20})

    def departs(shift):
        values = rng.normal(size=(draws + 1, len(labels)))
        values[0, 7] += shift
        table = compared(labels, values).assign(model="m", factor="f")
        kinds = dict.fromkeys(list(zoo.Check.__annotations__)[:9], table[:0]) | {"curves": table}
        result = zoo.Check(**kinds, by=(), notes={}, draws=draws, seed=0)
        return [each.row.name for each in departures(result, "m")]

    assert sum(bool(departs(0)) for _ in range(60)) <= 7
    assert departs(6 if draws == 200 else 40) == [7]


def population(model, seed, people=20, **held):
    """People about a mean that is drawn near the prior's, on the task's own design."""
    card, rng = zoo.card(model), np.random.default_rng(seed)
    design, truth = zoo.datasets.design(model, people, seed=seed), {}
    ids = design["participant"].unique()
    for each in (x for x in card.parameters if x.default is None and x.name not in held):
        mean = each.prior.mean + 0.5 * each.prior.sd * rng.normal()
        mean = abs(mean) + 0.3 if each.name == "advantage" else mean  # so above chance
        linked = mean + 0.6 * each.prior.spread * rng.normal(size=len(ids))
        truth[each.name] = pd.Series(each.transform.to_natural(linked), ids)
    takes = "correct" in options_for(card) and "correct_choice" in design
    options = {"correct": "correct_choice"} if takes else {}
    return zoo.simulate(card, design, truth | held, seed=seed, **options), options


@pytest.mark.slow
def test_true_models_are_seldom_said_to_miss():
    accused, models = [], zoo.models().index.drop("anova")
    for seed, model in enumerate(models):
        data, options = population(model, seed, people=12)
        settings = QUICKLY if seed % 2 else BRIEFLY | {"seed": 1}
        finding = misfit(fitted(model, data, **options, **settings))
        assert not finding.answer.startswith("Unknown"), finding
        accused += [(model, finding.details)] * (finding.tone == "bad")
    print(len(accused), "of", len(models), accused)
    assert len(accused) <= 0.08 * len(models)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("true", "held", "wrong", "fixed", "advice"),
    [
        (
            "fictitious",
            {"side_bias": 0.15, "inverse_temperature": 3},
            "fictitious",
            {},
            "side_bias",
        ),
        ("ddm", {"drift": 1.5, "ndt": 0.4, "ndt_variability": 0.35}, "ddm", {}, "ndt_variability"),
        ("rl_ard", {"sum_weight": 1}, "rl_ard", {"sum_weight": -1}, "sum_weight, which you fixed"),
        ("orl", {}, "pvl_delta", {}, "stickiness"),
        ("hyperbolic", {}, "exponential", {}, "hyperbolic"),
        ("two_rate", {}, "state_space", {}, "two_rate"),
        ("two_step", {"model_based": 0.9}, "two_step", {"model_based": 0}, "model_based"),
        ("go_nogo", {"pavlovian": 0.5}, "go_nogo", {"pavlovian": 0}, "pavlovian"),
    ],
)
def test_a_wrong_model_is_said_to_miss_and_the_cure_is_among_the_advice(
    true, held, wrong, fixed, advice
):
    data, options = population(true, 1, **held)
    finding = misfit(fitted(wrong, data, fixed=fixed, **options, **QUICKLY))
    assert finding.tone == "bad" and advice in " ".join(finding.details)


@pytest.mark.slow
def test_an_anova_names_its_interaction_and_a_skewed_response():
    rng = np.random.default_rng(1)
    cells = [range(60), ["easy", "hard"], ["left", "right"]]
    table = pd.MultiIndex.from_product(cells, names=["participant", "load", "side"]).to_frame(False)
    crossed = (table["load"] == "hard") == (table["side"] == "left")
    table["y"] = 1.0 * crossed + rng.normal(size=60).repeat(4) / 2 + rng.normal(size=len(table))
    table["skewed"] = np.exp(table["y"])
    plain, skewed = (
        fitted("anova", table, response=name, factors=["load", "side"], seed=1, **BRIEFLY)
        for name in ("y", "skewed")
    )
    assert not misfit(plain).details and "logarithm" in misfit(skewed).details[-1]
    assert main_effects(subject_of(plain)).details[0].startswith("y has the interaction load:side")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::zoo.DataWarning")
def test_the_report_on_real_data_asks_for_collapse_until_it_has_it(real_data, tmp_path):
    data = pd.read_csv(real_data / "fontanesi2019.csv").query("experiment == 1")

    def top(**options):
        fit = fitted("rlddm", data, seed=1, progress=False, **options)
        return Page(zoo.report(fit, tmp_path / "fit.html")).text[""]

    assert re.search(r'too many missed trials: \d+, for 31 observed. Try free=\["collapse"]', top())
    assert "missed trials" not in top(free=["collapse"])
