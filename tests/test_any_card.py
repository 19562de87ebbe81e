"""Plots, comparison, the report and the command, on cards that are no two-armed bandit."""

import numpy as np
import pytest
from documented import documented

import zoo
from zoo import plots
from zoo.cli import main


@pytest.fixture(scope="module")
def fits():
    fitted = {}
    for name in ("my_hyperbolic", "my_race", "my_reach"):
        card, design, truth = documented(name)
        data = zoo.simulate(card, design.query("participant < 2"), truth, seed=1)
        fitted[name] = zoo.fit(card, data, method="mle", seed=1)
    return fitted


def labels(figure):
    return [axes.get_ylabel() for axes in figure.axes]


def test_a_response_without_a_choice_is_plotted_as_itself(fits):
    fit = fits["my_reach"]
    (axes,) = plots.learning_curves(fit, bins=3).axes
    means = zoo.trials(fit)["hand_angle"].to_numpy().reshape(2, 3, 30).mean((0, 2))
    assert axes.get_ylabel() == "Hand angle"
    np.testing.assert_allclose(axes.lines[0].get_ydata(), means)
    with pytest.raises(ValueError, match="Name a numeric column in `measures`"):
        plots.learning_curves(zoo.trials(fit))
    with pytest.raises(zoo.DataError, match="'rt' is missing"):
        plots.rt_distributions(fit)


def test_a_race_has_a_curve_and_a_histogram_for_each_option(fits):
    fit = fits["my_race"]
    assert len(labels(plots.learning_curves(fit))) == 4
    assert len(plots.rt_distributions(fit).legends[0].get_texts()) == 3


def test_latents_are_those_of_the_card_and_claim_no_outcome_unit_without_outcomes(fits):
    assert labels(plots.latents(fits["my_hyperbolic"])) == ["Value"]
    assert labels(plots.latents(fits["my_reach"])) == ["Value", "Aim", "Centre"]
    assert labels(plots.latents(fits["my_race"]))[::2] == ["Value\n(scaled outcome)", "Rate"]


def test_scores_of_different_things_are_not_compared(fits):
    reach = fits["my_reach"]
    assert "the hand_angle of 180 trials" in zoo.compare({"a": reach}, "bic").statement
    table = zoo.trials(reach)
    moved = zoo.fit("my_reach", table.assign(hand_angle=table.hand_angle + 1), method="mle", seed=1)
    with pytest.raises(zoo.DataError, match="'hand_angle' differs"):
        zoo.compare({"a": reach, "b": moved}, "bic")
    race = fits["my_race"]
    softmax = zoo.fit("td", zoo.trials(race), method="mle", seed=1)
    with pytest.raises(zoo.DataError, match="different scales"):
        zoo.compare({"race": race, "softmax": softmax}, "bic")


@pytest.mark.parametrize("name", ["my_hyperbolic", "my_race", "my_reach"])
def test_the_command_writes_a_report_with_no_gap(fits, name, tmp_path, capsys):
    zoo.save(fits[name], tmp_path / "fit.nc")
    page = tmp_path / "fit.html"
    assert main(["report", str(tmp_path / "fit.nc"), "-o", str(page), "--draws", "20"]) == 0
    assert 'class="gap"' not in page.read_text(encoding="utf-8")
    printed = capsys.readouterr().out
    assert all(parameter in printed for parameter in documented(name)[2])
