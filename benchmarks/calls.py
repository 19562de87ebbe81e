"""Seconds for each public call, on a small and a large simulated RLDDM study."""

import tempfile
import time

from scaling import learners

import zoo


def run():
    small, large = (_timings(data) for data in (learners(8, sessions=1), learners(100)))
    for call in small:
        yield {"call": call, "768 trials": small[call], "19,200 trials": large[call]}


def _timings(data):
    seconds = {}

    def timed(name, function, *arguments, **options):
        began = time.perf_counter()
        result = function(*arguments, **options)
        seconds[name] = time.perf_counter() - began
        return result

    quiet = {"seed": 1, "progress": False}
    fit = timed("fit", zoo.fit, "rlddm", data, **quiet)
    fits = {"rlddm": fit, "q_ddm": zoo.fit("q_ddm", data, **quiet)}
    timed("fit, MAP", zoo.fit, "rlddm", data, method="map", seed=1)
    for unit in ("trial", "participant"):
        timed(f"compare two, by {unit}", zoo.compare, fits, unit=unit)
    for function in (zoo.summary, zoo.diagnose, zoo.predict, zoo.check, zoo.latents):
        timed(function.__name__, function, fit)
    timed("recover, 2 x 500 draws", zoo.recover, fit, replications=2, draws=500, **quiet)
    with tempfile.TemporaryDirectory() as folder:
        timed("save", zoo.save, fit, f"{folder}/fit.nc")
        timed("load", zoo.load, f"{folder}/fit.nc")
        timed("report", zoo.report, fit, f"{folder}/fit.html")
    return seconds
