"""What correlations cost: CPU seconds for a default fit of experiment 1, with and without them."""

import time

import numpy as np

import zoo

SEEDS = (1, 2, 3)


def seconds(model, trials, correlate):
    def one(seed):
        began = time.process_time()
        zoo.fit(model, trials, correlate=correlate, seed=seed, progress=False)
        return time.process_time() - began

    return np.median([one(seed) for seed in SEEDS])  # which leaves out the first one's compiling


def run(file):
    trials = zoo.read(file).query("experiment == 1")
    for model in ("q_ddm", "rlddm"):
        without, with_them = (seconds(model, trials, each) for each in (False, True))
        yield {"model": model, "without": without, "with": with_them, "ratio": with_them / without}
