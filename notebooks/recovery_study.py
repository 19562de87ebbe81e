# %% [markdown]
# # Recovery before collecting data
#
# How many trials does a study need? Simulate it at two lengths, and see whether the parameters and
# the model can be recovered.
#
# We plan to test 15 people on the reaching task. `true_priors` says what we expect of them, on the
# link scale: learning rates near 0.27, and an inverse temperature near 10. The fits use the
# default priors.

# %%
import pandas as pd

import zoo

expected = {"alpha_hit": (-0.6, 0.2), "alpha_miss": (-0.6, 0.2), "inverse_temperature": (2.3, 0.2)}
designs = {trials: zoo.datasets.reaching_task(5, trials=trials) for trials in (60, 400)}
results = {
    trials: zoo.recover(
        "gating", design, true_priors=expected, replications=8, seed=1, progress=False
    )
    for trials, design in designs.items()
}
{trials: f"{result.verdicts['ok'].sum()} fits ok" for trials, result in results.items()}

# %% [markdown]
# ## Can we measure individuals?
#
# With 60 trials each:

# %%
zoo.plots.recovery(results[60])

# %% [markdown]
# With 400:

# %% tags=["thumbnail"]
zoo.plots.recovery(results[400])

# %%
summary = pd.concat({trials: each.summary for trials, each in results.items()}, names=["trials"])
individuals = summary.query("level == 'participant'").reset_index("trials")
individuals.set_index(["parameter", "trials"])[
    ["correlation", "rmse", "coverage"]
].sort_index().round(2)

# %% [markdown]
# The intervals cover the truth about as often at either length. The longer study has much smaller
# errors, and its estimates correlate at 0.9 or more with the true values.
#
# ## Can we tell the models apart?
#
# Simulate from each model's priors, fit every model to each participant, and count BIC's winners.

# %%
confusion = zoo.recover_models(
    ["td", "gating", "probability"], designs[400], replications=8, seed=1, progress=False
)
zoo.plots.confusion(confusion)

# %% [markdown]
# Summing BIC over a study's 15 participants gives:

# %%
confusion.group_confusion.round(2)

# %% [markdown]
# The true model usually wins. When BIC errs, it mostly picks `td`, which has one parameter fewer.
# So a win for `td` is weaker evidence than a win for either other model.
#
# Eight replications keep this page quick, and leave these figures rough. For a real plan, use 50 or
# more, perhaps [on a cluster](../docs/cluster.md).
