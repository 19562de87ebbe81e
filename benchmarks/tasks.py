"""Three of the standard tasks beside Stan: gradients, and effective draws for each CPU second."""

import time

import numpy as np
import stan_peer
import task_peers
from arviz_stats.base import array_stats
from timing import sampler_gradient

import zoo

FILES = {"two_step": "twostep_kool2016_daw", "go_nogo": "gng_guitartmasip", "orl": "igt_ahn2014"}
PEOPLE, TUNE, DRAWS = 30, 300, 700  # which keeps Stan to minutes
SEEDS = range(1, 8)


def smallest_ess(draws):
    return array_stats.ess(np.moveaxis(draws, -1, 0)).min()


def gradients(model, trials):
    ours = sampler_gradient(model, zoo.card(model).task.adopt(trials)[0])
    theirs = stan_peer.gradient_seconds(model, *task_peers.inputs(model, trials), draws=8)
    per_trial = {"ns a trial": 1e9 * ours / len(trials), "Stan's": 1e9 * theirs / len(trials)}
    return per_trial | {"gradient ratio": theirs / ours}


def effective_draws(model, trials):
    theirs, seconds, after_warm_up = task_peers.posterior(
        model, *task_peers.inputs(model, trials), TUNE, DRAWS
    )
    zoo.fit(model, trials, seed=0, cores=1, progress=False)  # so that compiling is not counted
    rates = []
    for seed in SEEDS:
        began = time.process_time()
        fit = zoo.fit(model, trials, seed=seed, cores=1, progress=False)
        spent = time.process_time() - began
        ours = np.dstack([fit.posterior[name] for name in ("population", "participant_sd")])
        rates.append(smallest_ess(ours) / spent)
    ess, rate = smallest_ess(theirs), np.median(rates)
    gaps = (ours.mean((0, 1)) - theirs.mean((0, 1))) / ours.std((0, 1))
    return {
        "ESS a second": rate,
        "least": min(rates),
        "most": max(rates),
        "Stan's ESS": ess,
        "Stan's seconds": seconds,
        "ESS ratio": rate * seconds / ess,
        "without Stan's warm-up": rate * after_warm_up / ess,
        "largest gap (SD)": np.abs(gaps).max(),
    }


def simulated(model):
    """People who vary about the priors' means."""
    design, rng, truth = zoo.datasets.design(model, PEOPLE), np.random.default_rng(1), {}
    for each in zoo.card(model).parameters:
        if each.default is None:
            own = rng.normal(each.prior.mean, each.prior.spread, PEOPLE)
            truth[each.name] = dict(enumerate(each.transform.to_natural(own), start=1))
    return zoo.simulate(model, design, truth, seed=1)


def run(folder):
    """Without a folder of the real files, the trials are simulated."""
    for model, name in FILES.items():
        trials = simulated(model) if folder is None else zoo.read(folder / f"{name}.csv")
        few = trials[trials.participant.isin(trials.participant.unique()[:PEOPLE])]
        subject = {"model": model, "data": "simulated" if folder is None else name}
        yield subject | gradients(model, trials) | effective_draws(model, few)
