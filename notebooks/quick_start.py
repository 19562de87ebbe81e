# %% [markdown]
# # Quick start
#
# Fit a model of choices and response times, check it, and read its estimates. The data are
# simulated, so the estimates can be held against the truth.
#
# Twenty simulated participants learn which of two options is better, in four contexts: they win or
# lose points (`valence`), and see one outcome or both (`feedback`). Choice 1 is the better option.

# %%
import matplotlib.pyplot as plt

import zoo

data = zoo.datasets.load("valence_feedback")
data[["participant", "session", "context", "valence", "feedback", "choice", "rt", "outcome"]].head()

# %%
zoo.plots.learning_curves(data)

# %% [markdown]
# Choices improve in every context, and responses are slower under punishment.
#
# ## Fit
#
# In `rlddm`, learned values drive a diffusion process, which gives both the choice and its time.
# `zoo.fit` samples the hierarchical posterior. Read the verdict before any number.

# %%
fit = zoo.fit("rlddm", data, seed=1)
zoo.diagnose(fit)

# %% [markdown]
# The summary describes the median participant, in natural units, with central 95% intervals.

# %%
truth = zoo.datasets.true_parameters("valence_feedback")
zoo.summary(fit).drop(columns="fixed").assign(true_median=truth.median()).round(3)

# %% [markdown]
# ## Check
#
# Simulated learners redo the task with the fitted parameters. Under a good model, about 95% of the
# points lie within the bands.

# %% tags=["thumbnail"]
zoo.plots.predictive(fit, seed=1)

# %% [markdown]
# ## Look at individuals
#
# `zoo.estimates` has a row for each participant. Non-decision time is measured precisely. The
# other two are not, and have wide intervals.

# %%
estimates = zoo.estimates(fit)
figure, axes = plt.subplots(1, 3, figsize=(9, 3), layout="constrained")
for panel, name in zip(axes, ["ndt", "drift_scale", "alpha_chosen"], strict=True):
    true = truth.loc[estimates.index, name]
    panel.vlines(true, estimates[f"{name}_lower"], estimates[f"{name}_upper"], alpha=0.4)
    panel.plot(true, estimates[name], "o")
    panel.axline((true.mean(), true.mean()), slope=1, color="grey", linestyle=":")
    panel.set(title=name, xlabel="true", ylabel="estimate and 95% interval")
plt.show()

# %% [markdown]
# `zoo.latents` gives values, prediction errors and drift on every trial, for use as regressors.

# %%
zoo.plots.latents(fit, ["value", "drift"], participant=1)

# %% [markdown]
# ## Keep it
#
# A fit is one file, and a report is one page.

# %%
zoo.save(fit, "fit.nc")
page = zoo.report(zoo.load("fit.nc"), "fit.html")

# %% [markdown]
# Next, [read your own data](../docs/data.md) or [follow the tutorial](../docs/tutorial.md).
