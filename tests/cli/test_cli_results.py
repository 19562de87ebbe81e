"""Each command gives what its Python call gives."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_lines import SIMULATE, TASK

import zoo
from zoo.cards import registry


def test_tables_checks_and_plots_are_those_of_python(run, data):
    data.assign(half=np.where(data["trial"] > 50, "late", "early")).to_parquet("halves.parquet")
    run("fit td halves.parquet --method map --seed 1 --formula 'alpha ~ half' -o fit.nc")
    fit = zoo.load("fit.nc")
    run("table contrasts fit.nc --factor half -o contrasts.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("contrasts.parquet"), zoo.contrasts(fit, "half"))
    assert f"{zoo.summary(fit)['mean'].iloc[0]:.3f}" in run("table summary fit.nc").out
    run("table latents fit.nc --keep half payoff_1 -o latents.parquet")
    expected = zoo.latents(fit, keep=["half", "payoff_1"])
    pd.testing.assert_frame_equal(pd.read_parquet("latents.parquet"), expected)

    how = "--by --along payoff_1 --bins 3 --draws 5 --seed 2"
    out = run(f"check fit.nc {how} --export curves=curves.parquet --plot check.svg").out
    result = zoo.check({"fit": fit}, by=[], along="payoff_1", bins=3, draws=5, seed=2)
    assert out == f"{result}\n\nSeed 2.\n"
    pd.testing.assert_frame_equal(pd.read_parquet("curves.parquet"), result.curves)
    run("plot participants fit.nc --by condition --parameters alpha -o people.svg")
    run("plot learning_curves trials.csv --measures outcome --along payoff_1 -o curves.svg")
    for name, label in {"check": "Payoff 1", "people": "Spatial", "curves": "Outcome"}.items():
        assert f"<!-- {label} -->" in Path(f"{name}.svg").read_text(encoding="utf-8")


def test_only_a_checkpoint_that_was_asked_for_is_missed(run, data):
    data.query("participant == 1").to_csv("one.csv", index=False)
    assert "checkpoint" not in run("fit td one.csv --seed 1 -o first.nc").err
    with warnings.catch_warnings(action="default"):
        asked = run("fit td one.csv --seed 1 -o second.nc --checkpoint run")
    assert "No checkpoint is written" in asked.err


def test_events_files_are_those_of_python(run, data):
    timed = data.assign(began=4000.0 * data["trial"], shown=4000.0 * data["trial"] + 900, wait=800)
    fit = zoo.fit("td", timed, method="map", seed=1)
    zoo.save(fit, "fit.nc")
    times = "--onset cue=began outcome=shown --duration cue=wait outcome=0.5 --time-unit ms"
    out = run(f"events fit.nc -o ours --task reach {times} --subject-digits 2 --keep payoff_1").out
    options = {"task": "reach", "time_unit": "ms", "keep": "payoff_1", "subjects": "{:02d}".format}
    onset, duration = {"cue": "began", "outcome": "shown"}, {"cue": "wait", "outcome": 0.5}
    expected = zoo.write_events(fit, "theirs", onset=onset, duration=duration, **options)
    written = {Path(line).name: Path(line).read_bytes() for line in out.splitlines()}
    assert written == {path.name: path.read_bytes() for path in expected}
    assert "has no label" in run(f"events fit.nc -o few --task a {times} --subject 1=x", 3).err


def test_a_model_is_simulated_on_its_own_task_with_an_addition(run):
    values = {"alpha": 0.3, "inverse_temperature": 5, "stickiness": 0.2}
    given = " ".join(f"--set {name}={value}" for name, value in values.items())
    run(f"simulate td@reversal --participants 2 {given} --seed 1 -o out.parquet")
    expected = zoo.simulate("td@reversal", zoo.datasets.design("td@reversal", 2), values, seed=1)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)


def test_power_is_that_of_python(run, data):
    design = data.assign(group=np.where(data["participant"] > 3, "b", "a"))
    design.to_parquet("design.parquet")
    truth = "--set alpha=0.3 --set inverse_temperature=8 --set alpha[group]=0.5"
    truth += " --spread alpha=0.2 --spread inverse_temperature=0.3 --formula 'alpha ~ group'"
    truth += " --correlate --correlation alpha inverse_temperature -0.4"
    job = "--replications 1 --draws 20 --tune 20 --chains 2 --workers 1 --seed 1"
    out = "--export estimates=each.parquet --plot power.svg"
    run(f"power td --design design.parquet --participants 4 {truth} {job} {out}", 4)
    with pytest.warns(zoo.ConvergenceWarning):
        expected = zoo.power(
            "td",
            design,
            {"alpha": 0.3, "inverse_temperature": 8, "alpha[group]": 0.5},
            participants=4,
            spreads={"alpha": 0.2, "inverse_temperature": 0.3},
            correlations={("alpha", "inverse_temperature"): -0.4},
            correlate=True,
            formulas="alpha ~ group",
            replications=1,
            draws=20,
            tune=20,
            chains=2,
            executor=1,
            seed=1,
            progress=False,
        )
    pd.testing.assert_frame_equal(pd.read_parquet("each.parquet"), expected.estimates)
    assert "Learning rate: group" in Path("power.svg").read_text(encoding="utf-8")


def test_fit_gives_what_python_gives(run):
    options = "--method map --seed 3 --prior alpha=-1,0.5 --prior inverse_temperature=sd:2"
    out = run(f"fit td -o fit.nc trials.csv {options} --export estimates=each.csv").out
    priors = {"alpha": (-1, 0.5), "inverse_temperature": {"sd": 2}}
    expected = zoo.fit("td", "trials.csv", method="map", seed=3, priors=priors)
    table = zoo.estimates(expected)
    pd.testing.assert_frame_equal(zoo.estimates(zoo.load("fit.nc")), table)
    np.testing.assert_allclose(pd.read_csv("each.csv", index_col=0)["alpha"], table["alpha"])
    (line,) = [line.split() for line in out.splitlines() if line.startswith("alpha")]
    assert line[1] == f"{table['alpha'].median():.3f}"
    assert "Verdict: ok" in out


def test_the_example_is_called_simulated_and_a_failed_fit_is_kept(run):
    short = "--draws 10 --tune 20 --chains 2 --keep participant=1 --keep participant=2"
    out = run(f"fit rlddm --example valence_feedback {short} -o fit.nc", 4).out
    assert "These data are simulated" in out and "384 rows from 2 participants" in out
    assert "Verdict: NOT ok" in out
    assert zoo.load("fit.nc")["posterior"].sizes["draw"] == 10
    assert "failed its verdict" in run("table summary fit.nc", 4).err
    assert "--allow-failed" in run("compare fit.nc again=fit.nc", 4).err
    assert run("report fit.nc --export latents=latents.tsv", 4).out == out
    assert len(pd.read_csv("latents.tsv", sep="\t")) == 384


def test_reading_options_reach_the_reader(run, data):
    theirs = data.rename(columns={"participant": "who"}).assign(
        choice=np.where(data["choice"], "007", "x"), phase=np.where(data["trial"] > 10, "é", "a")
    )
    theirs.to_csv("theirs.txt", sep=";", decimal=",", index=False, encoding="cp1252")
    options = "--column participant=who --upper 007 --keep phase=é --encoding cp1252"
    run(f"fit td theirs.txt {options} --method map --seed 1 -o fit.nc")
    expected = data.loc[data["trial"] > 10, ["participant", "choice"]]
    np.testing.assert_array_equal(zoo.trials(zoo.load("fit.nc"))[list(expected)], expected)


def test_a_model_file_is_registered(run, monkeypatch):
    monkeypatch.setattr(registry, "_CARDS", dict(registry._CARDS))
    Path("mine.py").write_text(
        "import zoo\nMINE = zoo.Card('mine', zoo.card('td').rule, zoo.SOFTMAX)\n"
    )
    own = run("fit mine trials.csv --model-file mine.py --method map --seed 1").out
    assert own.replace("mine", "td") == run("fit td trials.csv --method map --seed 1").out
    Path("broken.py").write_text("import zoo\nrule\n")
    assert "line 2 failed: NameError" in run("models --model-file broken.py", 2).err
    Path("empty.py").write_text("")
    assert "neither registers" in run("models --model-file empty.py", 2).err


def test_compare_ranks_saved_fits_and_reports_them(run):
    for name, rate in (("near", 0.3), ("far", 0.02)):
        run(f"fit td trials.csv --method mle --seed 1 --fixed alpha={rate} -o {name}.nc")
    out = run("compare far.nc true=near.nc --criterion bic -o rank.csv --report rank.html").out
    expected = zoo.compare({"far": zoo.load("far.nc"), "true": zoo.load("near.nc")}, "bic")
    assert out == f"{expected}\n"
    table = pd.read_csv("rank.csv", index_col="model")
    assert table["bic"].to_dict() == pytest.approx(expected["bic"].to_dict())
    assert "alpha at 0.02" in Path("rank.html").read_text(encoding="utf-8")
    out = run("compare far.nc near.nc --criterion bic --by condition --plot rank.svg").out
    assert "Spatial" in out and "BIC less" in Path("rank.svg").read_text(encoding="utf-8")
    assert "only to criterion='kfold'" in run("compare far.nc near.nc --draws 9", 2).err


def test_simulate_takes_values_and_a_table_of_participants(run, data):
    run(f"{SIMULATE} {TASK} --seed 1 -o same.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("same.parquet"), data)
    rates = pd.DataFrame({"participant": range(6, 0, -1), "alpha": np.linspace(0.1, 0.9, 6)})
    rates.to_csv("rates.csv", index=False)
    out = run(f"simulate td {TASK} --parameters rates.csv --set inverse_temperature=8 -o a.csv").out
    seed = int(out.split()[-1].rstrip("."))
    design = zoo.datasets.reaching_task(2, trials=100)
    expected = zoo.simulate("td", design, rates.assign(inverse_temperature=8), seed=seed)
    assert zoo.read("a.csv")["choice"].tolist() == expected["choice"].tolist()


def test_recover_parameters_and_models(run):
    job = "--method map --replications 2 --workers 1 --seed 1"
    run(f"recover td {TASK} {job} -o summary.csv --plot scatter.svg")
    how = {"method": "map", "replications": 2, "executor": 1, "seed": 1, "progress": False}
    expected = zoo.recover("td", zoo.datasets.reaching_task(2, trials=100), **how).summary
    np.testing.assert_allclose(pd.read_csv("summary.csv")["rmse"], expected["rmse"])
    assert "Estimated" in Path("scatter.svg").read_text(encoding="utf-8")

    run("fit td trials.csv --method map --seed 1 --fixed alpha=0.9 -o quick.nc")
    run(f"recover td quick.nc --design trials.csv {job} -o matrix.csv --export scores=scores.csv")
    matrix = pd.read_csv("matrix.csv", index_col="simulated")
    assert matrix.sum(axis=1).to_dict() == pytest.approx({"td": 1, "quick": 1})
    assert len(pd.read_csv("scores.csv")) == 2 * 2 * 6 * 2
