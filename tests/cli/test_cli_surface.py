"""The command starts quickly, and reaches all that Python offers."""

import inspect
import subprocess
import sys

import zoo
from zoo.cli import arguments, inputs
from zoo.cli.options import EXAMPLES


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


def test_models_are_listed_and_described(run):
    names = [line.split()[0] for line in run("models").out.splitlines()]
    assert names == zoo.models().index.tolist()
    assert "Non-decision time (s)" in run("models rlddm").out
    assert "JZS" in run("models anova").out
