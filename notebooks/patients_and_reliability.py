# %% [markdown]
# # Patients, symptoms and reliability
#
# Do patients learn differently, does that follow their symptoms, and is it stable enough to be a
# marker? One fit answers all three. The data are simulated.
#
# Thirty patients and 30 controls do a reversal task on two visits. We make patients learn more
# slowly, and more so the higher their apathy score. Beyond that, each person has a rate of their
# own, which correlates at 0.8 between visits. The groups choose equally consistently.

# %%
import numpy as np
import pandas as pd
from scipy.special import ndtr

import zoo

rng = np.random.default_rng(1)
people = pd.DataFrame({"group": ["control", "patient"] * 30}, index=range(1, 61))
patient = people["group"] == "patient"
people["apathy"] = rng.normal(12 + 4 * patient, 5).round().clip(0)

task = zoo.datasets.design("td@reversal", 60).query("trial <= 120").join(people, on="participant")
design = pd.concat(
    [task.assign(visit=x, session=x) for x in ("first", "second")], ignore_index=True
)
who, second = design["participant"] - 1, design["visit"] == "second"

usual = (-0.4 * patient - 0.05 * (people["apathy"] - 12)).to_numpy()
own = rng.multivariate_normal([0, 0], 0.35**2 * np.array([[1, 0.8], [0.8, 1]]), 60)
truth = {
    "alpha": ndtr(usual[who] + own[who, second.astype(int)]),
    "inverse_temperature": rng.lognormal(1, 0.25, 60)[who],
}
data = zoo.simulate("td@reversal", design, truth, seed=1)

# %% [markdown]
# ## One fit
#
# The group, the score and the visit all go in the formula. We let the groups differ in consistency
# too, or noisy choices could pass for slow learning.

# %%
formulas = {"alpha": "0 + visit + group + apathy", "inverse_temperature": "group"}
fit = zoo.fit("td@reversal", data, formulas=formulas, seed=1)
zoo.diagnose(fit)

# %% [markdown]
# ## Do patients differ?
#
# Effects are on the link scale. The true ones on `alpha` are -0.4 for patients and -0.05 for each
# point of apathy, and that on `inverse_temperature` is 0.

# %%
effects = zoo.effects(fit).query("term in ['group', 'apathy']")
effects[["parameter", "term", "mean", "lower", "upper", "log_bf"]]

# %% [markdown]
# In natural units, this is the difference between a patient and a control with the same apathy:

# %%
zoo.contrasts(fit, "group")[["parameter", "contrast", "mean", "lower", "upper"]]

# %% [markdown]
# ## Does it follow the symptom?
#
# The correlation is that of people's true values, within a group. So it is neither weakened by the
# noise in their estimates, nor inflated by patients' having both more apathy and lower rates.

# %%
zoo.correlations(fit)

# %% tags=["thumbnail"]
zoo.plots.score(fit, "apathy", ["alpha"], by="group")

# %% [markdown]
# These points are drawn towards the fitted effects, so do not test them again: report the fit's
# own correlation.
#
# ## Is it stable?

# %%
reliability = zoo.reliability(fit, "visit")
reliability

# %%
zoo.plots.retest(fit, "visit", ["alpha"], by="group")

# %% [markdown]
# The usual way is to fit each person's visits alone, and to correlate the estimates. To ask the
# same question, we first take out what group and apathy explain.

# %%
alone = pd.DataFrame(
    {
        visit: zoo.estimates(zoo.fit("td", trials, method="map", seed=1))["alpha"]
        for visit, trials in data.groupby("visit")
    }
)
predictors = np.column_stack([np.ones(60), patient, people["apathy"]])
residuals = alone - predictors @ np.linalg.lstsq(predictors, alone)[0]
two_stage = residuals["first"].corr(residuals["second"])
print(f"Correlation of separate estimates: {two_stage:.2f}")

# %% [markdown]
# That is well below the true 0.8, because each estimate is noisy. The two numbers answer different
# questions. The fit's reliability says whether the trait is stable, which matters for a study of
# groups or symptoms. The lower one says how well one visit's estimate foretells the next, which
# matters for a test of one patient. More trials raise only the second.
#
# [Individual differences and tests](../docs/differences.md) covers the priors, and the power of
# such a study.
