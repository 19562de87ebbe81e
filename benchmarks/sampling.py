"""The smallest population ESS for each second of sampling: the RLDDM on experiment 1."""

import os

import numpy as np
import stan_peer
from arviz_stats.base import array_stats

import zoo


def row(who, draws, seconds):
    ess = array_stats.ess(np.moveaxis(draws, -1, 0)).min()
    return {
        "sampler": who,
        "draws": draws.shape[1],
        "seconds": seconds,
        "ess": ess,
        "per second": ess / seconds,
    }


def run(file):
    trials = zoo.read(file).query("experiment == 1")
    for seed in (1, 2, 3, 4, 5):
        fit = zoo.fit("rlddm", trials, misses="ignore", seed=seed, progress=False)
        draws = np.dstack([fit.posterior[name] for name in ("population", "participant_sd")])
        yield row(f"zoo, seed {seed}", draws, fit.sample_stats.attrs["sampling_time"])
    yield row("Stan", *stan_peer.rlddm_posterior(trials, os.cpu_count()))
