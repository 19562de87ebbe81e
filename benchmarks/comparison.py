"""The time and memory of LOO, beside PyMC and ArviZ: `python benchmarks/comparison.py`.

With `--ranking TRIALS.csv`, it ranks the diffusion models on those trials instead.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import pandas as pd
import psutil

import zoo

# name -> the model, and what is fixed
RANKED = {
    "rlddm": ("rlddm", None),
    "steady threshold": ("rlddm", {"threshold_conflict": 0}),
    "steady ndt": ("rlddm", {"ndt_context": 0}),
    "both steady": ("rlddm", {"threshold_conflict": 0, "ndt_context": 0}),
    "q_ddm": ("q_ddm", None),
    "factorial_ddm": ("factorial_ddm", None),
}
ROUTES = ("zoo.compare", "pm.compute_log_likelihood + az.loo")


def make_fit(participants):
    design = zoo.datasets.valence_task(participants, trials=25)
    truth = {"alpha_chosen": 0.3, "alpha_unchosen": 0.2, "drift_scale": 2, "threshold": 1.5}
    data = zoo.simulate("q_ddm", design, truth | {"ndt": 0.4, "omission": 0.01}, seed=1)
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        return zoo.fit("q_ddm", data, draws=1000, seed=1, progress=False)


def measure(route, path):
    """In a process of its own, so that the memory is this route's alone."""
    import arviz as az
    import pymc as pm

    def ours(fit):
        return zoo.compare({"fit": fit}, allow_failed=True).loc["fit", "elpd"]

    def theirs(fit):
        fit = fit.copy()
        pm.compute_log_likelihood(fit, model=model, progressbar=False)
        return az.loo(fit).elpd

    warnings.simplefilter("ignore", UserWarning)
    fit, process, done = zoo.load(path), psutil.Process(), threading.Event()
    model = zoo.build(fit.attrs["model"], zoo.trials(fit))
    score = ours if route == ROUTES[0] else theirs
    # Compile first, on one draw.
    few = fit.copy()
    few["posterior"] = fit["posterior"].isel(chain=[0], draw=[0])
    if score is ours:
        zoo.with_log_likelihood(few)
    else:
        pm.compute_log_likelihood(few, model=model, progressbar=False)
    resident = [process.memory_info().rss]

    def watch():
        while not done.wait(0.02):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    began, began_cpu = time.perf_counter(), time.process_time()
    elpd = score(fit)
    done.set()
    return {
        "task": route,
        "trials": fit["observed_data"].sizes["trial"],
        "draws": fit["posterior"].sizes["chain"] * fit["posterior"].sizes["draw"],
        "seconds": time.perf_counter() - began,
        "cpu_seconds": time.process_time() - began_cpu,
        "extra_megabytes": (max(resident) - resident[0]) / 1e6,
        "elpd": float(elpd),
    }


def run(participants=100) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fit.nc"
        zoo.save(make_fit(participants), path)
        calls = [[sys.executable, __file__, "--measure", route, str(path)] for route in ROUTES]
        return [json.loads(subprocess.check_output(each).splitlines()[-1]) for each in calls]


def ranking(data, folder):
    """Fits are kept in `folder`, and used again."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (model, fixed) in RANKED.items():
        if not (folder / f"{name}.nc").exists():
            fit = zoo.fit(model, data, fixed=fixed, seed=1, progress=False)
            zoo.save(fit, folder / f"{name}.nc")
    fits = {name: zoo.load(folder / f"{name}.nc") for name in RANKED}
    return [zoo.compare(fits, unit=unit, allow_failed=True) for unit in ("trial", "participant")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=100, help="of 200 trials each")
    parser.add_argument("--ranking", type=Path, metavar="TRIALS.csv")
    parser.add_argument("--experiment", type=int, help="rank on this experiment alone")
    parser.add_argument("--fits", type=Path, help="a folder in which to keep the ranking's fits")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(json.dumps(measure(*given.measure)))
    elif given.ranking:
        data = zoo.read(given.ranking)
        if given.experiment is not None:
            data = data[data["experiment"] == given.experiment]
        with tempfile.TemporaryDirectory() as folder:
            print(*ranking(data, given.fits or Path(folder)), sep="\n\n")
    else:
        print(pd.DataFrame(run(given.participants)).to_string(index=False))


if __name__ == "__main__":
    main()
