"""Runs the code of a notebook or a page in this process, as a reader would in an empty folder."""

import ast
from functools import partial
from pathlib import Path

import bambi
import matplotlib.pyplot as plt
import pymc as pm
import pytest
from matplotlib.figure import Figure
from test_fetch import serve

import zoo
from zoo.cards import registry

ROOT = Path(__file__).parents[1]
SHORT = {"draws": 100, "tune": 150, "chains": 2, "cores": 1}
LONG = [pytest.mark.slow, pytest.mark.docs]
# Chains this short fail their verdict. The site's build stops at any such warning.
short_chains = pytest.mark.filterwarnings(
    "ignore::zoo.ConvergenceWarning",
    "ignore:Estimated shape parameter of Pareto:UserWarning",
    "ignore:DataTree.ds is deprecated:FutureWarning:bambi",
)


class Reader:
    """`names` holds the variables of the cells run so far."""

    def __init__(self):
        self.names, self.figures = {"__name__": "__main__"}, []

    def run(self, code, place):
        """Returns how many figures the cell shows."""
        before, cell = len(self.figures), ast.parse(code, place)
        last = cell.body.pop() if isinstance(cell.body[-1], ast.Expr) else None
        exec(compile(cell, place, "exec"), self.names)
        if last:
            self.display(eval(compile(ast.Expression(last.value), place, "eval"), self.names))
        return len(self.figures) - before

    def display(self, value):
        repr(value)
        if isinstance(value, Figure):
            value.draw_without_rendering()
            self.figures.append(value)

    def show(self):
        self.display(plt.gcf())
        plt.close("all")


@pytest.fixture
def reader(monkeypatch, tmp_path, tmp_path_factory, request):
    reader, cache = Reader(), tmp_path_factory.getbasetemp() / "downloads"

    def from_mirror(call, *arguments):
        # Asked for only here, so that the code before a download runs without the real data.
        with serve(request.getfixturevalue("real_data") / "upstream") as mirror:
            return call(*arguments, mirror=mirror, cache=cache)

    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(plt, "show", reader.show)
    for name in ("fetch", "download"):
        monkeypatch.setattr(zoo.datasets, name, partial(from_mirror, getattr(zoo.datasets, name)))
    monkeypatch.setattr(registry, "_CARDS", dict(registry._CARDS))
    return reader


@pytest.fixture
def reduced(monkeypatch, reader):
    """A reader with fewer people, draws and replications than the site shows."""

    def override(owner, name, **settings):
        call = getattr(owner, name)

        def smaller(*arguments, **options):
            optimised = options.get("method") in ("map", "mle")
            return call(*arguments, **options | ({} if optimised else settings))

        monkeypatch.setattr(owner, name, smaller)

    def thin(name):
        call = getattr(zoo.datasets, name)
        monkeypatch.setattr(zoo.datasets, name, lambda x: call(x).query("participant % 5 == 1"))

    for owner, name in [(zoo, "fit"), (pm, "sample"), (bambi.Model, "fit")]:
        override(owner, name, **SHORT)
    for name in ("recover", "power"):
        override(zoo, name, replications=1, executor=1, **SHORT)
    override(zoo, "recover_models", replications=1, executor=1)
    override(zoo, "compare", allow_failed=True)
    override(zoo, "check", draws=20)
    thin("load")
    thin("fetch")
    return reader
