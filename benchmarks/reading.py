"""How long reading trials, and saving and loading a fit, take: `python benchmarks/reading.py`."""

import argparse
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import zoo
from zoo import record


def make_trials(size):
    rng = np.random.default_rng(1)
    row = np.arange(size)
    context = rng.integers(4, size=size)
    return pd.DataFrame(
        {
            "experiment": row // 200 % 4,
            "participant": row // 200,
            "session": row // 100 % 2,
            "trial": row % 100,
            "context": context,
            "valence": pd.array(["reward", "punishment"], "str").take(context // 2),
            "feedback": pd.array(["partial", "complete"], "str").take(context % 2),
            "choice": rng.integers(2, size=size),
            "rt": (0.2 + rng.lognormal(-0.5, 0.4, size)).round(3),
            "outcome": rng.integers(2, size=size),
            "outcome_unchosen": np.where(context % 2, rng.integers(2, size=size), np.nan),
            "deadline": 3.0,
        }
    )


def make_fit(trials):
    shape = (4, 1000, trials["participant"].nunique())
    draws = np.random.default_rng(1).random((8, *shape))
    dims = ("chain", "draw", "participant")
    posterior = xr.Dataset({f"parameter_{at}": (dims, own) for at, own in enumerate(draws)})
    description = {"model": "rlddm", "method": "nuts", "seed": 1, "options": {}, "run": {}}
    return record.assemble({"posterior": posterior}, table=trials, notes=[], **description)


def measure(task, size, call):
    seconds = min(timeit.repeat(call, number=1, repeat=5 if size < 1_000_000 else 2))
    return {"task": task, "trials": size, "seconds": seconds}


def run(sizes=(20_000, 1_000_000)) -> list[dict]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet, saved = (Path(folder) / name for name in ("a.csv", "a.parquet", "fit.nc"))
        for size in sizes:
            trials = make_trials(size)
            trials.to_csv(csv, index=False)
            trials.to_parquet(parquet)
            for kind, source in {"frame": trials, "CSV": csv, "Parquet": parquet}.items():
                results.append(measure(f"read {kind}", size, partial(zoo.read, source)))
            results.append(measure("pandas.read_csv", size, partial(pd.read_csv, csv)))
        fit = make_fit(make_trials(20_000))
        results.append(measure("save fit", 20_000, partial(zoo.save, fit, saved)))
        results.append(measure("load fit", 20_000, partial(zoo.load, saved)))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20_000, 1_000_000], help="trials")
    print(pd.DataFrame(run(parser.parse_args().sizes)).to_string(index=False))


if __name__ == "__main__":
    main()
