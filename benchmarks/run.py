"""Run the benchmarks, each beside its peers, on an otherwise idle machine.

    python benchmarks/run.py [NAME ...] [--trials fontanesi2019.csv] [--tasks FOLDER] [--alone]

docs/benchmarks.md says how to install the peers.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

import pandas as pd

import zoo

CAN_RUN_ALONE = ["gradients", "accumulators"]
ON_REAL_TRIALS = [*CAN_RUN_ALONE, "sampling", "correlations", "large_fits"]
NAMES = [
    *ON_REAL_TRIALS,
    "scaling",
    "optimising",
    "calls",
    "simulation",
    "comparison",
    "bayes_factors",
    "reading",
    "tasks",
    "task_recovery",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(NAMES)}")
    parser.add_argument("--trials", type=Path, help="by default, fetched")
    parser.add_argument("--tasks", type=Path, help="real files for `tasks`, or it simulates")
    parser.add_argument(
        "--alone", action="store_true", help=f"with no peers; for {' and '.join(CAN_RUN_ALONE)}"
    )
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"no benchmark is called {unknown.pop()}")
    if given.alone and set(given.names or NAMES) - set(CAN_RUN_ALONE):
        parser.error(f"--alone applies to {' and '.join(CAN_RUN_ALONE)}; name one or both")
    if given.tasks and not given.tasks.is_dir():
        parser.error("--tasks takes a folder with the files that docs/benchmarks.md lists")
    with tempfile.TemporaryDirectory() as folder:
        file = given.trials or Path(folder) / "trials.csv"
        for name in given.names or NAMES:
            if name in ON_REAL_TRIALS and not given.trials:
                zoo.datasets.fetch("fontanesi2019").to_csv(file, index=False)
            module = importlib.import_module(name)
            options = {"file": file} if name in ON_REAL_TRIALS else {}
            if name == "tasks":
                options["folder"] = given.tasks
            if given.alone:
                options["alone"] = True
            rows = pd.DataFrame(list(module.run(**options)))
            table = rows.to_string(index=False, na_rep="", float_format="{:.4g}".format)
            print(f"\n{module.__doc__.splitlines()[0]}\n{table}", flush=True)


if __name__ == "__main__":
    main()
