"""Default fits of the RLDDM to 89 real people and to 890, each in a new process."""

import os
import tempfile

import pandas as pd
from scaling import learners
from timing import in_new_process

import zoo

_FIT = """
import json, os, sys, time, warnings, zoo
warnings.simplefilter("ignore", zoo.ConvergenceWarning)
data, seed, result = zoo.read(sys.argv[1]), int(sys.argv[2]), {}

def timed(name, function, *arguments, **options):
    began, used = time.perf_counter(), time.process_time()
    value = function(*arguments, **options)
    result[name], result[f"{name}, CPU"] = time.perf_counter() - began, time.process_time() - used
    return value

fit = timed("fit", zoo.fit, "rlddm", data, seed=seed, progress=False)
result["GB"] = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1.024e-6
verdict, run = timed("diagnose", zoo.diagnose, fit), json.loads(fit.attrs["run"])
result |= {"ok": verdict.ok, "ess": verdict.figures["ess"]}
result |= {"participant R-hat": verdict.figures["participant_rhat"]}
result["sweeps"] = run["draws"] * run.get("thinning", 1)
result["tempered"] = len(run.get("tempered", []))
if sys.argv[3] == "89 real":
    # Participant 68's non-decision time has peaks at 0.55 s and 0.62 s.
    upper = (fit.posterior["ndt"].sel(participant=68) > 0.586).mean("draw")
    result["upper peak, by chain"] = f"{upper.min():.2f} to {upper.max():.2f}"
if sys.argv[4] == "True":
    zoo.save(fit, path := sys.argv[1] + ".nc")
    result["MB"] = os.path.getsize(path) / 1e6
    other = zoo.fit("q_ddm", data, seed=seed, progress=False)
    timed("compare", zoo.compare, {"rlddm": fit, "q_ddm": other}, allow_failed=True)
    timed("report", zoo.report, fit, sys.argv[1] + ".html")
print(json.dumps(result))
"""
_WARM = """
import sys, warnings, zoo
warnings.simplefilter("ignore", zoo.ConvergenceWarning)
zoo.fit("rlddm", zoo.read(sys.argv[1]), draws=1, tune=5, progress=False)
print("null")
"""


def timed(name, data, seeds, checkout=None):
    """`checkout` is the folder of another version of the package."""
    env = os.environ | ({"PYTHONPATH": checkout} if checkout else {}) | {"PYTHONSAFEPATH": "1"}
    with tempfile.TemporaryDirectory() as folder:
        data.to_parquet(path := f"{folder}/trials.parquet")
        in_new_process(_WARM, path, env=env)
        for seed in seeds:
            later_calls = name == "89 real" and seed == 1 and not checkout
            result = in_new_process(_FIT, path, seed, name, later_calls, env=env)
            yield {
                "version": "other" if checkout else "this",
                "people": name,
                "seed": seed,
            } | result


def run(file):
    real = zoo.read(file)
    copies = [real.assign(participant=real["participant"] + 1000 * each) for each in range(10)]
    yield from timed("89 real", real, (1, 2, 3, 4, 5))
    if checkout := os.environ.get("ZOO_OTHER_CHECKOUT"):
        yield from timed("89 real", real, (1,), checkout)
    yield from timed("89 simulated", learners(89, trials=29), (1, 2, 3))
    yield from timed("890 simulated", learners(890, trials=29), (1,))
    yield from timed("89 real, ten times over", pd.concat(copies, ignore_index=True), (1,))
