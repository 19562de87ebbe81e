# %% [markdown]
# # The Wiener distribution in PyMC
#
# Use the diffusion likelihood in a plain PyMC model, without the zoo. The data are simulated.
#
# One observer judges the direction of moving dots. The drift rises with their coherence $c$, along
# a power law that no linear formula can express:
#
# $$\text{drift} = \text{gain} \cdot c^{\text{exponent}}$$

# %%
import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm

from likelihoods import Wiener, wiener_sample

levels = [0.03, 0.12, 0.5]
coherence = np.repeat(levels, 300)
truth = {"gain": 4.0, "exponent": 0.7, "threshold": 1.6, "ndt": 0.3}
drift = truth["gain"] * coherence ** truth["exponent"]
rt, choice = wiener_sample(drift, truth["threshold"], 0.5, truth["ndt"], seed=1)

# %% [markdown]
# ## The model
#
# An observation is a pair, (rt, choice), where choice 1 is the upper boundary. No response can come
# before the non-decision time, so its prior ends at the fastest one. Real data have fast guesses,
# and need [the mixture with stray responses](../docs/likelihoods.md) instead.

# %%
with pm.Model():
    gain = pm.LogNormal("gain", 1, 0.7)
    exponent = pm.LogNormal("exponent", 0, 0.5)
    threshold = pm.LogNormal("threshold", 0.5, 0.5)
    ndt = pm.Uniform("ndt", 0, rt.min())
    Wiener("response", gain * coherence**exponent, threshold, ndt=ndt, observed=np.c_[rt, choice])

    fit = pm.sample(chains=4, random_seed=1, quiet=True)
    predicted = pm.sample_posterior_predictive(
        fit.sel(draw=slice(None, None, 20)), random_seed=1, progressbar=False
    )

az.summary(fit, ci_prob=0.95, round_to=2).assign(true=truth)

# %% [markdown]
# The intervals cover the true values.
#
# ## Predictions
#
# Errors are drawn as negative response times.

# %% tags=["thumbnail"]
draws = predicted.posterior_predictive["response"].to_numpy()
signed = draws[..., 0] * (2 * draws[..., 1] - 1)
bins = np.linspace(-3, 3, 41)
figure, axes = plt.subplots(1, 3, figsize=(9, 3), sharey=True, layout="constrained")
for panel, level in zip(axes, levels, strict=True):
    shown = coherence == level
    panel.hist(
        (rt * (2 * choice - 1))[shown],
        bins,
        density=True,
        color="lightgrey",
        label="simulated data",
    )
    panel.hist(signed[..., shown].ravel(), bins, density=True, histtype="step", label="predicted")
    panel.set(title=f"coherence {level}", xlabel="signed RT (s)")
axes[0].set_ylabel("density")
axes[0].legend(frameon=False)
plt.show()
