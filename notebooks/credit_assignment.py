# %% [markdown]
# # Credit assignment, simulated
#
# The analyses of McDougle et al. (2016) on simulated data: risky choices in three experiments,
# summed BIC, learning rates, and a regression of reach adaptation in Bambi.
#
# **All data here are simulated.** We do not have the paper's data, and we chose the simulated
# learners' parameters to give its pattern. The results show how to run its analyses, and are no
# evidence for its conclusions. The task and two of the models are
# [our reconstructions](../docs/papers.md#mcdougle-et-al-2016).
#
# Two targets have the same expected value, but the risky one pays more and less often. People
# choose by key press (Standard), by reaching (Binary), or by reaching with a cursor that shows
# their error (Spatial). The paper proposes that a visible motor error gates learning from a miss.

# %%
import arviz as az
import bambi as bmb
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import zoo

data = zoo.datasets.risky_choices(zoo.datasets.load("reaching_bandit"))
zoo.plots.learning_curves(data, "choice", bins=30)

# %% [markdown]
# The targets swap roles every 165 trials. The Standard group follows the safe one, and the Spatial
# group the risky one.
#
# ## Risky choices in three experiments
#
# The example above is experiment 1. Experiment 2 adds an instruction, which our learners ignore.
# In experiment 3 everyone does all three conditions, and our cerebellar group learns in each as if
# by key press.

# %%
rng = np.random.default_rng(1)
units = {"outcome_scale": 100, "initial_value": 50}
rates = pd.DataFrame(
    {"alpha_hit": [0.2, 0.3, 0.3], "alpha_miss": [0.5, 0.16, 0.1]},
    index=["Standard", "Binary", "Spatial"],
)


def simulate(design, learns_as):
    parameters = {"inverse_temperature": 15}
    for name in rates:
        own = rng.normal(0, 0.25, design["participant"].max())[design["participant"] - 1]
        parameters[name] = ndtr(ndtri(rates.loc[learns_as, name].to_numpy()) + own)
    trials = zoo.simulate("gating", design, parameters, seed=int(rng.integers(1000)), **units)
    return zoo.datasets.risky_choices(trials)


second, third = (zoo.datasets.reaching_task(experiment=number) for number in (2, 3))
second = simulate(second, second["condition"])
third = simulate(third, third["condition"].where(third["group"] == "Control", "Standard"))

experiments = {
    1: (data, ["condition"]),
    2: (second, ["instruction", "condition"]),
    3: (third, ["group", "condition"]),
}
anovas = {
    number: zoo.fit("anova", trials, response="risky", factors=factors, seed=1)
    for number, (trials, factors) in experiments.items()
}

# %% tags=["thumbnail"]
figure, axes = plt.subplots(1, 3, figsize=(9, 3.6), sharex=True, layout="constrained")
for panel, (number, (_, factors)) in zip(axes, experiments.items(), strict=True):
    cells = zoo.summary(anovas[number])
    labels = cells[factors].astype(str).agg(", ".join, axis=1)
    panel.hlines(labels, cells["lower"], cells["upper"])
    panel.plot(cells["mean"], labels, "o")
    panel.axvline(0.5, color="grey", linestyle=":")
    panel.set(title=f"Experiment {number}", ylim=(len(cells) - 0.5, -0.5))
figure.supxlabel("Share of risky choices, with 95% interval (simulated data)")
plt.show()

# %% [markdown]
# Against the neutral rate of 0.5, the Standard groups avoid risk and the Spatial groups seek it,
# except for the cerebellar group. The Binary intervals of experiment 1 and of the controls include
# 0.5. In experiment 1, every pair of conditions differs:

# %%
zoo.contrasts(anovas[1])[["contrast", "mean", "lower", "upper"]].round(3)

# %% [markdown]
# Which terms does each experiment need?

# %%
evidence = {
    number: zoo.inclusion_bayes_factors(fit, matched=True) for number, fit in anovas.items()
}
pd.concat(evidence, names=["experiment"]).droplevel(1).round(2)

# %% [markdown]
# A positive log Bayes factor favours a term. As we built them, experiment 2 has an effect of
# condition and none of instruction, and in experiment 3 the effect of condition depends on the
# group.
#
# ## Which rule?
#
# As in the paper, fit each participant of experiment 1 by maximum likelihood, and sum BIC in each
# condition. The table has the differences from the condition's best model.

# %%
models = ["td", "utility", "gating", "probability", "hybrid"]
fits = {model: zoo.fit(model, data, method="mle", seed=1, **units) for model in models}
comparison = zoo.compare(fits, "bic")
comparison.by("condition")["bic_diff"].unstack().round()

# %% [markdown]
# `gating` wins in every condition, as it should, since it made these data. On the real data, the
# paper found `probability` best in the Standard and Binary conditions, and `gating` in the Spatial
# one.
#
# ## The learning rates

# %%
condition = data.groupby("participant")["condition"].first()
shown = {
    "gating": ["alpha_hit", "alpha_miss"],
    "probability": ["alpha_payoff", "alpha_probability"],
}
figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
for panel, (model, names) in zip(axes, shown.items(), strict=True):
    for name in names:
        group = zoo.estimates(fits[model])[name].groupby(condition).agg(["mean", "sem"])
        panel.errorbar(group.index.astype(str), group["mean"], group["sem"], fmt="o-", label=name)
    panel.set_title(f"{model}, fitted to simulated data")
    panel.legend(frameon=False)
axes[0].set(ylabel="Mean and standard error", ylim=(0, 0.75))
plt.show()

# %% [markdown]
# The fits of `gating` recover the medians that we set: `alpha_miss` falls from 0.5 to 0.1.
# `probability` tells a similar story with `alpha_probability`, although it is the wrong model here.
# A pattern in a model's parameters is no evidence for that model.
#
# ## Reach adaptation
#
# After a false miss, people moved their next reach against the cursor's error, with a mean slope
# of -0.43 in the paper. We simulate 20 people around that slope; the spreads are our choice. The
# paper tests each person's own regression weight, and we fit one mixed model in Bambi.

# %%
slopes = rng.normal(-0.43, 0.25, 20)
reaches = pd.DataFrame({"participant": np.arange(20).repeat(60), "error": rng.normal(0, 0.8, 1200)})
reaches["change"] = rng.normal(slopes[reaches["participant"]] * reaches["error"], 0.7)

regression = bmb.Model("change ~ error + (0 + error | participant)", reaches)
adaptation = regression.fit(inference_method="nutpie", chains=4, random_seed=1, progressbar=False)
az.summary(adaptation, var_names="error", ci_prob=0.95, round_to=2)

# %% [markdown]
# The interval excludes zero, and includes the slope that we set.

# %%
slope = adaptation.posterior["error"]
own = (slope + adaptation.posterior["error|participant"]).mean(["chain", "draw"])
ends = np.array([-2.5, 2.5])
figure, panel = plt.subplots(figsize=(5, 3.5), layout="constrained")
panel.plot(reaches["error"], reaches["change"], ".", color="lightgrey")
panel.plot(ends, np.outer(ends, own), color="#0072B2", alpha=0.4, lw=1)
panel.plot(ends, ends * float(slope.mean()), color="black", lw=2.5)
panel.set(xlabel="Cursor error (cm)", ylabel="Change in the next reach (cm)")
panel.set_title("Simulated reaches: each person's slope, and the mean", fontsize=10)
plt.show()
