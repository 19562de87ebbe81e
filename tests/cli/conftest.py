import shlex

import pytest

import zoo
from zoo.cli import main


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
