"""Run the benchmarks, each beside its peers, on an otherwise idle machine.

    python benchmarks/run.py [NAME ...] [--trials fontanesi2019.csv]

docs/benchmarks.md says how to install the peers.
"""

import argparse
import importlib
import tempfile
from pathlib import Path

import pandas as pd

import zoo

ON_REAL_TRIALS = ["gradients", "sampling"]
NAMES = [
    *ON_REAL_TRIALS,
    "scaling",
    "optimising",
    "calls",
    "simulation",
    "comparison",
    "bayes_factors",
    "reading",
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(NAMES)}")
    parser.add_argument("--trials", type=Path, help="by default, fetched")
    given = parser.parse_args()
    if unknown := set(given.names) - set(NAMES):
        parser.error(f"no benchmark is called {unknown.pop()}")
    with tempfile.TemporaryDirectory() as folder:
        file = given.trials or Path(folder) / "trials.csv"
        for name in given.names or NAMES:
            if name in ON_REAL_TRIALS and not given.trials:
                zoo.datasets.fetch("fontanesi2019").to_csv(file, index=False)
            module = importlib.import_module(name)
            rows = pd.DataFrame(list(module.run(*[file] * (name in ON_REAL_TRIALS))))
            table = rows.to_string(index=False, na_rep="", float_format="{:.4g}".format)
            print(f"\n{module.__doc__.splitlines()[0]}\n{table}", flush=True)


if __name__ == "__main__":
    main()
