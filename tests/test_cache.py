"""Compiled code: shared by threads, kept on disk, and the same whatever PyTensor's settings."""

import ctypes
import gc
import json
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytensor
import pytensor.link.numba.cache
import pytensor.tensor as pt
import pytest
from numba.core.caching import IndexDataCacheFile
from tables import problem_and_point, ragged

import zoo
from zoo.engine import kernels, ops
from zoo.engine.compiling import compiling
from zoo.engine.machine import Routine
from zoo.inference import callbacks, keys, target
from zoo.inference.guide import guide_for


def test_threads_that_compile_one_model_share_one_kernel():
    problem, point = problem_and_point("td", ragged())
    fresh, blocks = replace(problem.likelihood.recurrence), problem.likelihood.layout.blocks
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: ops.handle(fresh)[0], range(4)))) == 1
    np.testing.assert_array_equal(
        kernels.totals_and_gradient(fresh, point, blocks)[1],
        problem.likelihood.totals_and_gradient(point)[1],
    )


def test_a_handle_keeps_its_code_alive(monkeypatch):
    made = [Routine(arrays=8, lanes=8).finish()]
    alive = weakref.ref(made[0])
    monkeypatch.setattr(kernels, "gradient_kernel", lambda _: made.pop())
    monkeypatch.setattr(kernels, "state_size", lambda _: 0)
    handle = ops.handle(None)
    gc.collect()
    assert alive().address == handle[0]


def test_graphs_are_built_in_64_bits_and_the_users_setting_stays():
    with pytensor.config.change_flags(floatX="float32"):
        with compiling():
            x = pt.scalar()
            function = kernels.elementwise([x], [0.1 * x])
        assert pytensor.config.floatX == "float32"
    assert function(np.ones((1, 1))) == 0.1


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for module in (pytensor.link.numba.cache, keys):
        monkeypatch.setattr(module, "NUMBA_CACHE_PATH", tmp_path)
    return tmp_path


def small_density(factor=2.0):
    """Its value at 1 is `factor` times 6. Also gives whether the graph had to be built."""
    built, data = [], np.arange(6.0).reshape(2, 3)

    def graph():
        built.append(True)
        point, matrix = pt.dvector(), pt.dmatrix()
        return [point, matrix], [factor * matrix[1, 0] * matrix[0, 2] * point[0], *[point] * 3]

    compiled, logp = callbacks.compile_evaluation("small", [data], graph), callbacks.for_nutpie()[0]
    arrays = np.ones(1), np.zeros(1), np.zeros(1), callbacks.table_of(compiled.address, [data])
    call = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)(logp.address)
    assert call(1, *(each.ctypes.data for each in arrays)) == 0
    return arrays[2].item(), bool(built)


def test_truncated_files_are_replaced(folder):
    assert small_density() == (12, True)
    for pattern in ("*.nbc", "*"):
        for path in folder.glob(pattern):
            os.truncate(path, path.stat().st_size // 2)
        assert small_density() == (12, True)
        assert small_density() == (12, False)


def test_a_full_disk_stops_nothing_and_spoils_nothing(folder, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    monkeypatch.setattr(Path, "write_text", full)
    assert small_density() == (12, True)
    assert not list(folder.iterdir())


def test_an_edit_compiles_again_only_if_it_changes_the_graph(folder, monkeypatch):
    def edit(mark):
        monkeypatch.setattr(keys, "_source_digest", lambda: mark * 64)
        monkeypatch.setattr(keys, "_AS_IMPORTED", mark * 64)

    small_density()
    entries = set(folder.glob("*.nbc"))
    edit("a")
    assert small_density() == (12, True) and set(folder.glob("*.nbc")) == entries
    edit("b")
    assert small_density(factor=2 + 2**-40) == (12 + 6 * 2**-40, True)


def test_every_model_has_the_same_density_graph(monkeypatch):
    digests = []

    def record(form, arrays, build):
        digests.append((form, keys.graph_digest(*build())))
        return SimpleNamespace(address=0)

    monkeypatch.setattr(target, "compile_evaluation", record)
    for model, lengths in [("td", (37, 5, 58)), ("ddm", (20, 30, 25, 9))]:
        monkeypatch.setattr(target, "_compiled", {})
        problem, _ = problem_and_point(model, ragged(lengths=lengths))
        target.target_of(problem, guide_for(problem), "numba")
    assert digests[0] == digests[1]


FIT_IN_THREADS = """
import json, resource, warnings
from concurrent.futures import ThreadPoolExecutor
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))  # larger files meet a full disk
import zoo, pytensor
from tables import ragged

def fit(_):
    fit = zoo.fit("q_ddm", ragged(), seed=1, chains=1, tune=20, draws=10)
    return fit.posterior["ndt"].values.tolist()

with ThreadPoolExecutor(2) as pool:
    draws = list(pool.map(fit, range(2)))
print(json.dumps([draws, pytensor.config.floatX]))
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
def test_two_threads_fit_in_float32_with_no_home_and_no_room(tmp_path):
    (tmp_path / "file").touch()  # nothing can be made under it, even by root
    environment = os.environ | {
        "HOME": str(tmp_path / "file"),
        "PYTENSOR_FLAGS": "floatX=float32",
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    run = subprocess.run(
        [sys.executable, "-c", FIT_IN_THREADS], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    with pytest.warns(zoo.ConvergenceWarning):
        fit = zoo.fit("q_ddm", ragged(), seed=1, chains=1, tune=20, draws=10)
    assert json.loads(run.stdout) == [[fit.posterior["ndt"].values.tolist()] * 2, "float32"]
