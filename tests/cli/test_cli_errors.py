"""Errors have one line and an exit code, and cost no fit."""

import tempfile
from pathlib import Path

import pytest
from command_lines import SIMULATE, TASK

import zoo
from zoo import storage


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
