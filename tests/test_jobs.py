import importlib.util
import os
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil
import pytest

import zoo
from zoo.job_folder import JobFolder
from zoo.jobs import run_jobs

DESIGN = zoo.datasets.reaching_task(1, trials=60)


def recover(**how):
    settings = {"replications": 4, "method": "map", "seed": 3, "progress": False}
    return zoo.recover("td", DESIGN, **settings | how)


@pytest.fixture(scope="module")
def expected():
    return recover(executor=1).estimates


def here(function, jobs, **how):
    return run_jobs(function, jobs, executor=1, progress=False, **how)


def test_results_keep_their_types_and_need_no_pickle(tmp_path):
    value = {"a": np.arange(3.0), 2: (1, "b", None, np.inf), "c": np.array(["x", 1], object)}
    for _ in ("fresh", "from disk"):
        found = here(lambda: value, {"a/b": ()}, folder=tmp_path).results["a/b"]
        np.testing.assert_equal(found, value)
        assert isinstance(found[2], tuple)
    with zipfile.ZipFile(next(tmp_path.iterdir())) as kept, kept.open("result.npz") as inner:
        assert dict(np.load(inner, allow_pickle=False))


def test_a_failure_is_reported_and_is_the_only_job_to_run_again(tmp_path, capsys):
    def invert(path):
        print(path)
        return 1 / int((tmp_path / path).read_text())

    (tmp_path / "a").write_text("2"), (tmp_path / "b").write_text("0")
    jobs, folder = {"b": ("b",), "a": ("a",)}, tmp_path / "job"
    results, failures = here(invert, jobs, folder=folder)
    assert results == {"a": 0.5} and "ZeroDivisionError" in failures["b"]
    assert "ZeroDivisionError" in next(folder.glob("*.failed.txt")).read_text()
    (tmp_path / "b").write_text("4")
    assert list(here(invert, jobs, folder=folder).results.items()) == [("b", 0.25), ("a", 0.5)]
    assert capsys.readouterr().out.split() == ["b", "a", "b"]
    assert not list(folder.glob("*.failed.txt"))


def test_a_damaged_result_is_made_again(tmp_path):
    here(abs, {"a": (-1,)}, folder=tmp_path)
    next(tmp_path.iterdir()).write_bytes(b"PK")
    assert here(abs, {"a": (-1,)}, folder=tmp_path).results == {"a": 1}


@pytest.mark.parametrize(
    "change", [{"seed": 4}, {"method": "mle"}, {"priors": {"alpha": (0, 2)}}, {"initial_value": 1}]
)
def test_another_jobs_folder_is_refused(tmp_path, change):
    recover(executor=1, folder=tmp_path, replications=1)
    with pytest.raises(ValueError, match="different job"):
        recover(executor=1, folder=tmp_path, **change)


def test_a_changed_cell_or_function_is_another_job(tmp_path):
    table = pd.DataFrame({"x": np.zeros(5000), "label": "a"})
    here(lambda table: 1, {"a": (table,)}, folder=tmp_path)
    here(lambda table: 1, {"a": (table.copy(),)}, folder=tmp_path)
    with pytest.raises(ValueError, match="different job"):
        here(lambda table: 2, {"a": (table,)}, folder=tmp_path)
    table.loc[2500, "label"] = "b"
    with pytest.raises(ValueError, match="different job"):
        here(lambda table: 1, {"a": (table,)}, folder=tmp_path)


RULES = """
import abc
import sums

class Scaled(abc.ABC):
    label: str = "scaled"

    def __call__(self, x):
        return {method} * x

def total(x):
    return Scaled()(sums.plus(x))
"""


@pytest.mark.parametrize("change", [{"method": 3}, {"constant": 3}, {"sign": "-"}])
def test_an_edit_to_the_users_imported_code_is_another_job(tmp_path, monkeypatch, change):
    def run(method=2, constant=1, sign="+"):
        sums = f"STEP = {constant}\ndef plus(x): return x {sign} STEP"
        for name, code in {"sums": sums, "rules": RULES.format(method=method)}.items():
            (tmp_path / f"{name}.py").write_text(code)
            spec = importlib.util.spec_from_file_location(name, tmp_path / f"{name}.py")
            monkeypatch.setitem(sys.modules, name, importlib.util.module_from_spec(spec))
            spec.loader.exec_module(sys.modules[name])
        return here(sys.modules["rules"].total, {"a": (4,)}, folder=tmp_path / "job").results

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert run() == run() == {"a": 10}
    with pytest.raises(ValueError, match="different job"):
        run(**change)


def test_bad_requests(tmp_path):
    with pytest.raises(ValueError, match="executor"):
        recover(executor=0)
    with pytest.raises(ValueError, match="give a `seed`"):
        recover(seed=None, folder=tmp_path)
    assert "not DataFrame" in here(pd.DataFrame, {"a": ()}).failures["a"]


def stop_early(monkeypatch, **how):
    """As Ctrl-C would, once two results are on disk."""
    keep = JobFolder.keep

    def keep_two(folder, *result):
        keep(folder, *result)
        if len(list(folder.path.glob("*.zip"))) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JobFolder, "keep", keep_two)
        recover(**how)


def test_threads_give_the_same_results(expected):
    with ThreadPoolExecutor(2) as pool:
        assert recover(executor=pool).estimates.equals(expected)


@pytest.mark.parametrize("executor", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_stopped_job_resumes(tmp_path, expected, monkeypatch, executor):
    stop_early(monkeypatch, executor=executor, folder=tmp_path)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    assert recover(executor=executor, folder=tmp_path).estimates.equals(expected)
    assert [path.stat().st_mtime_ns for path in written] == list(written.values())
    assert (len(written), len(list(tmp_path.iterdir()))) == (2, 4)


def test_processes_give_the_same_results(expected):
    assert recover(executor=2).estimates.equals(expected)


def test_a_dead_worker_costs_only_the_job_that_always_kills_it(tmp_path):
    def work(name):
        if name == "always" or (name == "once" and not (tmp_path / name).exists()):
            (tmp_path / name).touch()
            os._exit(1)
        return name

    jobs = {name: (name,) for name in ("once", "a", "always", "b")}
    results, failures = run_jobs(work, jobs, executor=2, progress=False)
    assert list(results) == ["once", "a", "b"]
    assert "TerminatedWorkerError" in failures["always"]


BUSY = """
import os, time
from zoo.jobs import run_jobs

def work():
    os.write(1, b"%d\\n" % os.getpid())
    time.sleep(300)

run_jobs(work, {"a": (), "b": ()}, executor=2, progress=False)
"""


def test_workers_end_when_their_parent_is_killed():
    def alive(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() != psutil.STATUS_ZOMBIE

    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", BUSY], **quiet) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in "ab"]
        parent.kill()
        deadline = time.monotonic() + 20
        while any(map(alive, workers)) and time.monotonic() < deadline:
            time.sleep(0.1)
    survivors = list(filter(alive, workers))
    for worker in survivors:
        worker.kill()
    assert not survivors


SCRIPT = """
import sys
import zoo
from zoo.spec.trace import trace
from zoo.job_folder import JobFolder
from zoo.jobs import run_jobs

SHRINK = {shrink}

def step(state, trial, p):
    error = trial.outcome - trial.of_chosen(state.value)
    return dict(value=state.value + trial.chosen * p.alpha * SHRINK * error)

zoo.register(zoo.Card("mine", zoo.Rule(zoo.card("td").rule.parameters, step), zoo.SOFTMAX))
design = zoo.datasets.reaching_task(1, trials=60)
how = dict(replications=3, draws=100, chains=2, tune=100, seed=1, progress=False)
result = zoo.recover("mine", design, executor=2, folder="job", **how)
assert result.estimates.equals(zoo.recover("mine", design, executor=1, **how).estimates)
jobs = dict.fromkeys("abcdef", (zoo.card("mine"),))
seen = run_jobs(lambda card: [__import__("os").getpid(), id(card)], jobs, executor=2).results
assert len(dict(seen.values())) == len(set(map(tuple, seen.values())))
"""


@pytest.mark.slow
def test_a_script_with_its_own_card_and_no_main_guard(tmp_path):
    def run(shrink):
        (tmp_path / "mine.py").write_text(SCRIPT.format(shrink=shrink))
        done = subprocess.run(
            [sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True
        )
        return done, {path: path.stat().st_mtime_ns for path in tmp_path.glob("job/*")}

    (first, written), (second, later) = run(0.9), run(0.9)
    assert first.returncode == second.returncode == 0, first.stderr + second.stderr
    assert len(written) == 3 and written == later
    assert "different job" in run(0.8)[0].stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::zoo.ConvergenceWarning")
def test_dask_gives_the_same_results_when_a_worker_is_killed(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    how = {"method": "nuts", "replications": 12, "draws": 100, "tune": 100, "chains": 2}
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        stop_early(monkeypatch, executor=client, folder=tmp_path, **how)
        workers = client.run(os.getpid)
        running = background.submit(recover, executor=client, folder=tmp_path, **how)
        busy = []
        while not (busy or running.done()):
            if len(list(tmp_path.glob("*.zip"))) > 2:
                busy = [address for address, tasks in client.processing().items() if tasks]
            wait([running], timeout=0.05)
        psutil.Process(workers[busy[0]]).kill()
        result = running.result()
    assert not result.failures
    assert result.estimates.equals(recover(executor=1, **how).estimates)
