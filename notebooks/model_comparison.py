# %% [markdown]
# # Model comparison
#
# Rank three models by how well they predict, then find the behaviour that the losers miss. The
# data are simulated from `rlddm`, so we know which should win.
#
# The rivals each lack something. One is `rlddm` without the effect of context value on
# non-decision time. The other, `q_ddm`, learns no context value at all.

# %%
import zoo

data = zoo.datasets.load("valence_feedback")
fits = {
    "rlddm": zoo.fit("rlddm", data, seed=1),
    "steady ndt": zoo.fit("rlddm", data, fixed={"ndt_context": 0}, seed=1),
    "q_ddm": zoo.fit("q_ddm", data, seed=1),
}

# %% [markdown]
# ## Which predicts these people's trials?
#
# The default is leave-one-out cross-validation by trial. A person's trials are not independent
# evidence, so the standard errors are clustered by participant.

# %%
by_trial = zoo.compare(fits)
print(by_trial)

# %% tags=["thumbnail"]
zoo.plots.comparison(by_trial)

# %% [markdown]
# The true model wins clearly, and for nearly every participant. The few trials with a high Pareto k
# do not change that.
#
# ## Which predicts a new person?
#
# That is another question: the person's own parameters are unknown, and are integrated out.

# %%
print(zoo.compare(fits, unit="participant"))

# %% [markdown]
# The order is the same. The scores are lower, because a stranger is harder to predict.
#
# ## What do the losers get wrong?
#
# A ranking does not say that any model is good. Simulate from each, and compare the effects of the
# design with the observed ones.

# %%
check = zoo.check(fits, by=["valence", "feedback"], seed=1)
zoo.plots.predictive(check, "contrasts")

# %%
slowing = check.contrasts.query("statistic == 'rt' and factor == 'valence'")
slowing[["model", "contrast", "observed", "predicted", "lower", "upper"]].round(3)

# %% [markdown]
# Only `rlddm` slows down under punishment as much as the data do. Its interval narrowly misses the
# effect of feedback on RT: one data set in twenty falls outside a 95% interval, even under the true
# model.
#
# [Comparing models](../docs/comparison.md) covers K-fold refits, BIC, and softmax against
# diffusion.
