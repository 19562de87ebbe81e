"""Runs the code of a notebook or a page in this process, as a reader would in an empty folder."""

import ast
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from matplotlib.figure import Figure
from test_fetch import serve

import zoo
from zoo.cards import registry

ROOT = Path(__file__).parents[1]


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
    reader, fetch = Reader(), zoo.datasets.fetch

    def from_mirror(name):
        # Asked for only here, so that the code before a download runs without the real data.
        with serve(request.getfixturevalue("real_data") / "upstream") as mirror:
            return fetch(name, mirror=mirror, cache=tmp_path_factory.getbasetemp() / "downloads")

    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(plt, "show", reader.show)
    monkeypatch.setattr(zoo.datasets, "fetch", from_mirror)
    monkeypatch.setattr(registry, "_CARDS", dict(registry._CARDS))
    return reader
