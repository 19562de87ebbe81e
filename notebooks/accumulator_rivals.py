# %% [markdown]
# # Do the conclusions survive a better model?
#
# The RLDDM of Fontanesi, Palminteri and Lebreton (2019) against its collapsing, varying and racing
# rivals, on their real data.
#
# [The paper's own analyses](valence_and_feedback.py) say that learned values set the drift, that
# conflict raises the threshold, and that a bad context lengthens the non-decision time. All three
# rest on a plain diffusion, so we first ask whether that fits.

# %%
import matplotlib.pyplot as plt
import pandas as pd

import zoo

data = zoo.datasets.fetch("fontanesi2019")
experiments = dict(list(data.groupby("experiment")))
plain = {number: zoo.fit("rlddm", trials, seed=1) for number, trials in experiments.items()}
print(*zoo.check(plain[1], seed=1).findings["rlddm"], sep="\n")

# %% [markdown]
# ## The rivals
#
# It does not. We stay with experiment 1, and give it [boundaries that collapse, or a drift, start
# and non-decision time that vary](../docs/accumulators.md) from trial to trial. Two
# [races](../docs/races.md) join them, which learn no context value. The varying model takes a few
# minutes to fit, and the others seconds.

# %%
rivals = {
    "collapsing": ("rlddm", ["collapse"]),
    "varying": ("rlddm", ["drift_variability", "bias_variability", "ndt_variability"]),
    "collapsing, varying ndt": ("rlddm", ["collapse", "ndt_variability"]),
    "rl_race": ("rl_race", []),
    "rl_ard": ("rl_ard", []),
}
fits = {"plain": plain[1]} | {
    name: zoo.fit(model, experiments[1], free=free, seed=1)
    for name, (model, free) in rivals.items()
}
comparison = zoo.compare(fits)
comparison

# %%
symptoms = zoo.check(fits, seed=1).symptoms.set_index(["statistic", "model"])
symptoms.loc[["misses", "slowing of errors"], "observed":"upper"].round(3)

# %% [markdown]
# The collapsing and the varying diffusion each gain about 200 in elpd over the plain one, and there
# is no clear winner among the three extended diffusions. Of those, only the two that collapse
# reproduce the misses. `rl_ard`, in which a low sum of values slows both accumulators, beats the
# paper's model with no context value, but its errors are too fast. `rl_race` is far behind.
#
# ## The three conclusions
#
# We refit each experiment with collapsing boundaries. The paper's RLDDM also lets the context act
# on the non-decision time alone, so a slower decision could only show there. A second refit lets
# the threshold read the context's value too.

# %%
models = {
    "collapsing": {"free": ["collapse"]},
    "threshold reads the context": {"free": ["collapse"], "formulas": "threshold ~ context_value"},
}
refits = {("plain", number): fit for number, fit in plain.items()} | {
    (name, number): zoo.fit("rlddm", trials, seed=1, **options)
    for name, options in models.items()
    for number, trials in experiments.items()
}
effects = pd.concat(
    zoo.effects(fit).assign(model=name, experiment=number) for (name, number), fit in refits.items()
)
effects["coefficient"] = effects["parameter"].where(effects["term"] == "Intercept", effects["term"])
intervals = effects.set_index(["coefficient", "model", "experiment"]).sort_index()
titles = {
    "drift_scale": "Values on drift (log)",
    "threshold_conflict": "Conflict on threshold (probit)",
    "ndt_context": "Context on log ndt",
    "context_value": "Context on log threshold",
}
intervals.loc[list(titles), ["mean", "lower", "upper"]].round(2)

# %% tags=["thumbnail"]
colours = dict(zip(["plain", *models], ["grey", "#0072B2", "#D55E00"], strict=True))
figure, axes = plt.subplots(1, 4, figsize=(11, 3.4), sharey=True, layout="constrained")
for panel, (coefficient, title) in zip(axes, titles.items(), strict=True):
    for shift, (model, colour) in zip([-0.2, 0, 0.2], colours.items(), strict=True):
        rows = effects[(effects["coefficient"] == coefficient) & (effects["model"] == model)]
        panel.hlines(rows.experiment + shift, rows.lower, rows.upper, colour, lw=4)
    if "context" in coefficient:
        panel.axvline(0, color="black", linestyle=":", lw=1)
    panel.set(title=title, xlabel="95% interval", yticks=list(experiments), ylim=(4.5, 0.5))
axes[0].set_ylabel("experiment")
figure.legend(list(colours), loc="outside upper center", ncols=3, frameon=False)
plt.show()

# %% [markdown]
# - **Values set the drift.** This survives: the coefficient hardly moves in any experiment.
# - **Conflict raises the threshold.** The coefficient grows a little with collapsing boundaries,
#   but stays small: from 0.01 to 0.16, on a scale of 0 to 1. It cannot be negative, so its interval
#   is no evidence of an effect;
#   [a comparison](../docs/evidence.md#a-ranking-of-diffusion-models) of plain models finds no
#   clear gain from it.
# - **A bad context lengthens the non-decision time.** This survives collapsing boundaries in all
#   four experiments, but only partly survives a threshold that reads the context. It then holds in
#   experiments 3 and 4. In experiment 2, the largest, the effect moves to the threshold, and
#   experiment 1 cannot tell the two apart.
#
# So these data do not show that the slowing in a bad context always lies outside the decision.
