# %% [markdown]
# # Valence and feedback
#
# The analyses of Fontanesi, Palminteri and Lebreton (2019) on their real data, from ANOVA through
# the factorial diffusion model to the RLDDM, with our intervals beside the published ones.
#
# In four experiments, 89 people learned to seek rewards or avoid punishments, with feedback on the
# chosen option alone (partial) or on both (complete). The files are those shared with
# Salem-Garcia, Palminteri and Lebreton (2023), and the first call downloads them.
# [Our models depart from the paper's](../docs/papers.md) in a few ways, so expect close intervals
# and not equal ones.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import zoo

pd.options.display.max_colwidth = None  # or long lists of terms are cut short
data = zoo.datasets.fetch("fontanesi2019")
zoo.plots.learning_curves(data)

# %% [markdown]
# ## Which effects are there?
#
# The paper selects an ANOVA by Bayes factors in two steps: whether the experiments differ, then
# which effects matter. Its ANOVA has no random slopes.

# %%
factors = ["valence", "feedback", "experiment"]
anovas = {
    response: zoo.fit(
        "anova", data, response=response, factors=factors, random_slopes=False, seed=1
    )
    for response in ("choice", "rt")
}
steps = pd.concat({response: zoo.two_step_selection(fit) for response, fit in anovas.items()})
steps[steps["selected"]].droplevel(1).drop(columns="selected").round(3)

# %% [markdown]
# Step 2 selects the paper's models. Accuracy depends on feedback alone. RT depends on valence,
# feedback, their interaction and the experiment. A search of all 19 candidates finds one more term
# for RT, on weak evidence:

# %%
zoo.bayes_factors(anovas["rt"]).head(3).round(3)

# %% [markdown]
# An effect is half the difference between two levels, as a share of correct choices or in seconds.


# %%
def beside(published, effects, keys):
    """The published 95% intervals, with ours."""
    table = pd.DataFrame(published, columns=[*keys, "paper_lower", "paper_upper"])
    return table.merge(effects[[*keys, "lower", "upper"]], validate="1:1").set_index(keys)


published = [
    ("choice", "feedback", 0.03, 0.06),
    ("rt", "valence", 0.05, 0.07),
    ("rt", "feedback", -0.020, -0.002),
    ("rt", "valence:feedback", -0.02, -0.01),
]
effects = pd.concat(zoo.effects(fit) for fit in anovas.values())
beside(published, effects, ["parameter", "term"]).round(3)

# %% [markdown]
# The intervals are close to the published ones, though our interaction reaches further from zero.
#
# ## Which part of the decision changes?
#
# `factorial_ddm` gives drift, threshold and non-decision time an effect of valence, of feedback and
# of their interaction. Each varies by participant and by experiment. Reward and partial feedback
# are the reference levels, so the effect of valence is that under partial feedback. Threshold and
# non-decision time are on a log scale.

# %%
factorial = zoo.fit("factorial_ddm", data, seed=1)
zoo.diagnose(factorial)

# %%
published = [
    ("drift", "valence", -0.34, 0.24),
    ("drift", "feedback", -0.01, 0.69),
    ("drift", "valence:feedback", -0.31, 0.31),
    ("threshold", "valence", -0.05, 0.22),
    ("threshold", "feedback", 0.02, 0.16),
    ("threshold", "valence:feedback", -0.13, -0.02),
    ("ndt", "valence", -0.013, 0.168),
    ("ndt", "feedback", -0.151, 0.016),
    ("ndt", "valence:feedback", -0.128, 0.201),
]
intervals = beside(published, zoo.effects(factorial), ["parameter", "term"])
intervals.round(3)


# %% tags=["thumbnail"]
def plot_intervals(intervals):
    parameters = intervals.index.unique("parameter")
    figure, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True, layout="constrained")
    for panel, parameter in zip(axes, parameters, strict=True):
        rows = intervals.loc[parameter].reset_index()
        panel.hlines(rows.index - 0.1, rows.paper_lower, rows.paper_upper, "grey", lw=4)
        panel.hlines(rows.index + 0.1, rows.lower, rows.upper, "#0072B2", lw=4)
        panel.axvline(0, color="black", linestyle=":", lw=1)
        panel.set_yticks(rows.index, rows.iloc[:, 0])
        panel.set(title=parameter, xlabel="95% interval, link scale", ylim=(len(rows) - 0.5, -0.5))
    axes[0].set_ylabel(intervals.index.names[1])
    figure.legend(["published", "ours"], loc="outside upper center", ncols=2, frameon=False)
    plt.show()


plot_intervals(intervals)

# %% [markdown]
# All nine intervals overlap the published ones. Complete feedback raises the drift and the
# threshold, and punishment lengthens the non-decision time. For drift and non-decision time our
# intervals exclude zero, where the paper's just include it. The interaction on the threshold is
# negative in both, though our interval ends almost at zero.
#
# ## How does learning produce this?
#
# In `rlddm` the difference in learned values sets the drift, conflict between them sets the
# threshold, and the context's value sets the non-decision time. As in the paper, each experiment is
# fitted alone.

# %%
fits = {
    experiment: zoo.fit("rlddm", trials, seed=1)
    for experiment, trials in data.groupby("experiment")
}
for experiment, fit in fits.items():
    print(f"Experiment {experiment}. {zoo.diagnose(fit)}")

# %% [markdown]
# The comparison rests on [two readings of ours](../docs/papers.md#two-readings): we swap the
# published intervals of experiments 1 and 3, and take them all to be on the link scale.

# %%
published = [
    ("drift_scale", 1, 0.91, 1.83),
    ("drift_scale", 2, 1.11, 1.56),
    ("drift_scale", 3, 0.33, 1.09),
    ("drift_scale", 4, 0.93, 1.44),
    ("threshold_conflict", 1, -2.07, -0.41),
    ("threshold_conflict", 2, -3.08, -1.56),
    ("threshold_conflict", 3, -2.54, -1.12),
    ("threshold_conflict", 4, -2.40, -0.85),
    ("ndt_context", 1, -0.27, -0.04),
    ("ndt_context", 2, -0.42, 0.12),
    ("ndt_context", 3, -0.66, -0.13),
    ("ndt_context", 4, -0.59, -0.19),
]
effects = pd.concat(zoo.effects(fit).assign(experiment=number) for number, fit in fits.items())
intervals = beside(published, effects, ["parameter", "experiment"])
intervals.round(2)

# %%
plot_intervals(intervals)

# %% [markdown]
# All twelve intervals overlap the published ones. In every experiment a lower context value
# lengthens the non-decision time; the paper found that in three. Our drift coefficients are higher
# throughout. A negative `threshold_conflict` on this scale means a coefficient below 0.5, and not a
# negative effect.
#
# Does the model reproduce the behaviour? Here simulated learners redo experiment 1.

# %%
zoo.plots.predictive(fits[1], seed=1)

# %% [markdown]
# The data lie within the bands nearly everywhere. Early responses under punishment are somewhat
# slower than the model's mean.
