# %% [markdown]
# # Writing your own model
#
# Write a learning rule as one function, then simulate, fit and compare it like any other. The data
# are simulated.
#
# In our rule, surprise speeds learning. Each option has an associability $A$, which follows the
# size of its recent prediction errors and scales its learning rate:
#
# $$\delta = r - V_c, \qquad V_c \leftarrow V_c + \alpha A_c \delta, \qquad
# A_c \leftarrow A_c + \eta\,(|\delta| - A_c)$$
#
# ## The rule
#
# The step takes the state, one trial and the parameters, and returns the new state. `trial.chosen`
# is 1 for the option taken and 0 for the others. An extra entry, here `prediction_error`, becomes a
# latent variable.

# %%
import numpy as np

import zoo


def step(state, trial, p):
    error = trial.outcome - trial.of_chosen(state.value)
    surprise = abs(error) - state.associability
    return {
        "value": state.value + trial.chosen * p.alpha * state.associability * error,
        "associability": state.associability + trial.chosen * p.eta * surprise,
        "prediction_error": error,
    }


rule = zoo.Rule(
    [
        zoo.Parameter("alpha", "probit", zoo.Prior(0, 0.8), "Learning rate at full associability"),
        zoo.Parameter("eta", "probit", zoo.Prior(-0.5, 0.8), "How fast associability changes"),
    ],
    step,
    per_option={"value": None, "associability": 1.0},  # None is the usual initial value
)
card = zoo.register(zoo.Card("surprise", rule, zoo.SOFTMAX))

# %% [markdown]
# ## A task that can show it
#
# The better option pays nine times in ten, and the options swap every 40 trials.

# %%
design = zoo.datasets.reaching_task(6, trials=320).drop(columns="condition")
chance = np.where((design["trial"] - 1) // 40 % 2, 0.9, 0.1)
design = design.assign(probability_1=chance, probability_2=1 - chance, payoff_1=1, payoff_2=1)

truth = {"alpha": 0.7, "eta": 0.4, "inverse_temperature": 6}
data = zoo.simulate("surprise", design, truth, seed=1)
fit = zoo.fit("surprise", data, seed=1)
zoo.diagnose(fit)

# %%
zoo.summary(fit).drop(columns="fixed").assign(true=truth).round(2)

# %% [markdown]
# The fit recovers all three values. The rule's state is available on every trial: associability
# jumps after a surprise, and decays while outcomes are as expected.

# %% tags=["thumbnail"]
figure = zoo.plots.latents(fit, ["value", "associability"], participant=1)
figure.set_size_inches(8, 4)
figure

# %% [markdown]
# ## Is it better than a constant rate?

# %%
print(zoo.compare({"surprise": fit, "td": zoo.fit("td", data, seed=1)}))

# %% [markdown]
# ## With response times
#
# Any rule pairs with any response rule.

# %%
zoo.register(zoo.Card("surprise_ddm", rule, zoo.DIFFUSION))
truth = {"alpha": 0.7, "eta": 0.4, "drift_scale": 3, "threshold": 1.6, "ndt": 0.3}
timed = zoo.simulate("surprise_ddm", design, truth, seed=1)
zoo.plots.learning_curves(timed, bins=64)

# %% [markdown]
# Responses slow after each swap, while the two values are close.
# [Your own model](../docs/own-models.md) has the rules that a step must follow.
