import inspect
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import zoo
from zoo import storage
from zoo.cards import registry
from zoo.cli import arguments, exports, inputs, main
from zoo.cli.exits import guarded
from zoo.cli.options import EXAMPLES

AWKWARD = ["<script>", "=1+1", "007", "Zoë", "#N/A", "_a"]
SIMULATE = "simulate td --set alpha=0.3 --set inverse_temperature=8"
TASK = "--task reaching --participants 2 --trials 100"


@pytest.fixture(scope="module")
def data():
    design = zoo.datasets.reaching_task(2, trials=100)
    return zoo.simulate("td", design, {"alpha": 0.3, "inverse_temperature": 8}, seed=1)


@pytest.fixture
def run(data, tmp_path, monkeypatch, capsys):
    """Runs a command beside trials.csv, asserts its exit code, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    data.to_csv("trials.csv", index=False)

    def run(command, code=0):
        found, printed = main(shlex.split(command)), capsys.readouterr()
        assert found == code, printed.err
        return printed

    return run


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "zoo", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "exit codes:" in done.stdout
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "zoo" in imported
    assert not imported & {"pymc", "pytensor", "numba", "numpy", "pandas", "matplotlib"}


def test_every_option_of_fit_and_read_is_reachable():
    parsed = vars(arguments.parse(["fit", "td", "trials.csv"]))
    wanted = {*inspect.signature(zoo.fit).parameters, *inspect.signature(zoo.read).parameters}
    assert wanted - set(parsed) == {"source"}
    assert EXAMPLES == zoo.datasets.examples.EXAMPLES


def test_every_public_call_and_its_options_are_reachable():
    def unreached(command, call):
        parsed = vars(arguments.parse(command.split()))
        return set(list(inspect.signature(call).parameters)[1:]) - {*parsed, "options"}

    calls = {name for name in zoo.__all__ if inspect.isfunction(getattr(zoo, name))}
    commands = {
        "check": ("check a.nc", {"statistics"}),
        "compare": ("compare a.nc", {"sampler"}),
        "simulate": ("simulate td -o a.csv", set()),
        "recover": ("recover td", set()),
        "recover_models": ("recover td lapse", {"model_options"}),
        "power": ("power td --participants 5", {"participants"}),
        "write_events": ("events a.nc -o a", {"folder"}),
        **dict.fromkeys(arguments.TABLES, ("table summary a.nc", set())),
    }
    for name, (command, otherwise) in commands.items():
        assert unreached(command, getattr(zoo, name)) == otherwise, name
    elsewhere = {"fit", "read", "report", "models", "card", "register", "save", "load", "diagnose"}
    assert calls - {*commands, *elsewhere} == {"build", "predict", "with_log_likelihood"}
    of_results = {"comparison", "recovery", "confusion", "power"}
    assert set(zoo.plots.__all__) == {*arguments.PLOTS, *of_results}
    parsed = vars(arguments.parse(["plot", "effects", "a.nc", "-o", "a.png"]))
    for name in arguments.PLOTS:
        assert set(inputs.options_of(getattr(zoo.plots, name))) - set(parsed) <= {"statistics"}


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
    assert "Learning rate, chosen: group" in Path("power.svg").read_text(encoding="utf-8")


def test_models_are_listed_and_described(run):
    names = [line.split()[0] for line in run("models").out.splitlines()]
    assert names == zoo.models().index.tolist()
    assert "Non-decision time (s)" in run("models rlddm").out
    assert "JZS" in run("models anova").out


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


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("fit rldm trials.csv", 2, "Did you mean 'rlddm'?"),
        ("fit td", 2, "exactly one of"),
        ("fit td trials.csv --example reaching_bandit", 2, "exactly one of"),
        ("fit td trials.csv --contaminant 0.1", 2, "does not apply"),
        ("fit td trials.csv --method mle --draws 5", 2, "does not apply"),
        ("fit td trials.csv --export guess=a.csv", 2, "--export here takes"),
        ("fit td trials.csv --export summary=a.doc", 2, "the formats are"),
        ("fit td trials.csv -o trials.csv --overwrite", 2, "already an input"),
        ("fit td trials.csv -o a.html --report a.html", 2, "already an input or an output"),
        ("fit rlddm trials.csv", 3, "Column 'rt' is missing"),
        ("fit td absent.csv", 5, "no file or folder"),
        ("fit td trials.csv --draws 100000000000", 6, "of memory"),
        ("report trials.csv", 3, "not a fit"),
        ("report fit.nc --by group", 2, "does not apply"),
        ("compare a/fit.nc b/fit.nc", 2, "Two fits are called 'fit'"),
        (f"{SIMULATE} --task reaching --sessions 2 -o a.csv", 2, "does not apply"),
        (f"{SIMULATE} --design trials.csv --trials 2 -o a.csv", 2, "does not apply"),
        (f"recover td {TASK} --criterion aic", 2, "does not apply"),
        ("recover td two_step", 2, "of different tasks"),
        (f"{SIMULATE} --trials 2 -o a.csv", 2, "does not apply"),
        ("table summary fit.nc --factor visit", 2, "`factor` does not apply to summary"),
        ("table reliability fit.nc", 2, "needs --factor"),
        ("plot score fit.nc -o a.png", 2, "needs --score"),
        ("plot effects trials.csv -o a.png", 2, "needs a saved fit"),
        ("plot learning_curves trials.csv --draws 5 -o a.png", 2, "does not apply"),
        ("plot defective_cdfs trials.csv --draws 5 -o a.png", 2, "does not apply"),
        ("plot effects fit.nc --rt-unit ms -o a.png", 2, "does not apply"),
        ("check fit.nc --kind curves", 2, "add --plot"),
        ("events fit.nc -o bids --onset cue=a b", 2, "once for each event"),
        ("models --model-file absent.py", 5, "no model file"),
    ],
)
def test_an_error_is_one_line_and_a_code(run, command, code, message):
    out, err = run(command, code)
    assert not out and err.startswith("zoo: error: ") and err.count("\n") == 1
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["trials.csv"]


@pytest.mark.parametrize(
    "options", ["--fixed alpha", "--fixed a=1 --fixed a=2", "--prior a=x", "--encoding none"]
)
def test_malformed_options_are_usage_errors(run, options):
    assert f"argument {options.split()[0]}" in run(f"fit td trials.csv {options}", 2).err


def test_outputs_are_checked_before_fitting(run, monkeypatch):
    monkeypatch.setattr(zoo, "fit", lambda *_, **__: pytest.fail("It began to fit."))
    Path("old.nc").write_text("older")
    assert "no folder" in run("fit td trials.csv -o absent/fit.nc", 5).err
    assert "no folder" in run("fit td trials.csv --report absent/fit.html", 5).err
    assert "--overwrite" in run("fit td trials.csv -o old.nc", 5).err
    assert Path("old.nc").read_text() == "older"


def test_the_fit_is_saved_before_anything_else_can_fail(run, monkeypatch):
    monkeypatch.setattr(zoo, "summary", lambda _: 1 / 0)
    Path("fit.nc").write_text("older")
    with pytest.raises(ZeroDivisionError):
        run("fit td trials.csv --method map -o fit.nc --overwrite")
    assert zoo.load("fit.nc").attrs["model"] == "td"


def test_a_fit_whose_folder_has_gone_is_saved_elsewhere(run, monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "check_writable", lambda _: None)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    err = run("fit td trials.csv --method map -o gone/fit.nc", 5).err
    (spare,) = tmp_path.glob("zoo-*/fit.nc")
    assert str(spare) in err and zoo.load(spare).attrs["model"] == "td"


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


def test_a_workbook_keeps_labels_as_text_and_reads_back(run, data):
    design = data.assign(participant=np.array(AWKWARD)[data["participant"] - 1])
    design.to_parquet("design.parquet")
    run(f"{SIMULATE} --design design.parquet --seed 1 -o out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert {(cell.value, cell.data_type) for cell in cells} == {(x, "s") for x in AWKWARD}
    run(f"{SIMULATE} --design design.parquet --seed 1 -o out.parquet")
    exact = zoo.read("out.parquet").astype({"condition": "str"})
    assert exact["participant"].tolist() == design["participant"].tolist()
    pd.testing.assert_frame_equal(zoo.read("out.xlsx"), exact, check_dtype=False, rtol=1e-15)
    assert "'=1+1'" in run(f"{SIMULATE} --design design.parquet -o out.csv", 3).err
    assert not Path("out.csv").exists()


def test_a_text_file_keeps_labels_unchanged(tmp_path):
    table = pd.DataFrame({"participant": ["007", "Zoë", "<script>", "-"], "outcome": -1.5})
    with pytest.warns(zoo.DataWarning, match="'007'"):
        exports.export(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    pd.testing.assert_frame_equal(zoo.read(tmp_path / "out.csv"), table)


def test_a_signal_that_is_swallowed_or_disguised_still_interrupts(capsys):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def swallowed():
        Finalised()
        for _ in range(3000):
            time.sleep(0.01)
        pytest.fail("The command went on.")

    def disguised():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ValueError("compiling failed") from None

    handler = signal.getsignal(signal.SIGTERM)
    assert [guarded(each, traceback=False) for each in (swallowed, disguised)] == [143, 130]
    assert "error" not in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) is handler


ANNOUNCING = """
import sys, nutpie
from zoo.cli import main
from zoo.inference.sweeps import warming

def announcing(function):
    def announced(*arguments, **options):
        result = function(*arguments, **options)
        print("sampling", flush=True)
        return result
    return announced

nutpie.sample, warming.temper_peaked = map(announcing, (nutpie.sample, warming.temper_peaked))
sys.exit(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize(
    ("number", "method", "left"),
    [(signal.SIGINT, "nuts", []), (signal.SIGTERM, "sweeps", ["fit.nc.checkpoint"])],
)
def test_a_signal_during_sampling_leaves_no_result(data, tmp_path, number, method, left):
    data.to_csv(tmp_path / "trials.csv", index=False)
    options = "fit td trials.csv --draws 100000 --chains 2 --cores 1 -o fit.nc --report fit.html"
    command = [sys.executable, "-c", ANNOUNCING, *options.split(), "--method", method]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == "sampling\n"
            time.sleep(0.3)  # so that there are draws, which nutpie could hand back
            process.send_signal(number)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, out) == (128 + number, "")
    assert err == f"zoo: interrupted by {number.name}. No partial result was written.\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == [*left, "trials.csv"]
