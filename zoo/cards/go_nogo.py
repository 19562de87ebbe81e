"""Instrumental learning, with a Pavlovian urge to act for rewards and to freeze under threat."""

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from zoo.learning.rule import Rule, Trial
from zoo.parameters.parameter import Parameter
from zoo.parameters.prior import Prior
from zoo.responses.diffusion import Diffusion
from zoo.responses.entries import rarely
from zoo.responses.softmax import Softmax
from zoo.responses.timed import Timed
from zoo.responses.timing import NO_LIMIT
from zoo.spec.card import Card
from zoo.spec.named import Parameters, Quantities, State
from zoo.spec.response import Offer
from zoo.tasks.go_nogo import GoNoGo

_GO = np.array([0.0, 1.0])


def step(state: State, trial: Trial, p: Parameters) -> dict[str, Tensor]:
    felt = trial.outcome * pt.switch(trial.outcome < 0, p.punishment_ratio, 1)
    error = felt - trial.of_chosen(state.action_value)
    return {
        "action_value": state.action_value + trial.chosen * (p.alpha * error),
        "cue_value": state.cue_value + p.alpha * (felt - state.cue_value),
        "prediction_error": error,
    }


PAVLOVIAN = Rule(
    (
        Parameter("alpha", "probit", Prior(-0.8, 0.8), "Learning rate"),
        Parameter(
            "pavlovian",
            "identity",
            Prior(0, 0.5, spread=0.4, effect_sd=0.3, effect_spread=0.2),
            "How far the cue's value adds to the go",
        ),
        Parameter(
            "punishment_ratio",
            "log",
            Prior(0, 0.5),
            "Sensitivity to punishment over that to reward",
            default=1.0,
        ),
    ),
    step,
    per_option={"action_value": None},
    shared={"cue_value": None},
    values=lambda state, p: state.action_value + _GO * (p.pavlovian * state.cue_value),
    starts_at_zero=True,
    equations=(
        r"Q_c \leftarrow Q_c + \alpha\,(u - Q_c), \quad V \leftarrow V + \alpha\,(u - V)",
        r"u = r \text{ if } r \ge 0, \text{ else punishment ratio} \cdot r",
        r"\text{value}_\text{go} = Q_\text{go} + \text{pavlovian} \cdot V,"
        r" \quad \text{value}_\text{no-go} = Q_\text{no-go}",
    ),
)


def _go_bias(unit: str) -> Parameter:
    return Parameter("go_bias", "identity", Prior(0, 1, spread=1), "Urge to go", unit)


def _log_chance(odds: Tensor, lapse: Tensor) -> Tensor:
    return pt.log((1 - lapse) * pt.sigmoid(odds) + lapse / 2)


class GoChoice(Softmax):
    parameters = (
        Parameter("sensitivity", "log", Prior(1.8, 0.8), "How strongly values decide"),
        _go_bias("log odds"),
        Parameter("lapse", "probit", Prior(-1.7, 0.5), "Share of guesses"),
    )
    equations = (
        r"P(\text{go}) = \frac{\text{lapse}}{2} + (1 - \text{lapse}) \operatorname{logistic}("
        r"\text{sensitivity} \cdot (\text{value}_\text{go} - \text{value}_\text{no-go})"
        r" + \text{go bias})",
    )
    place_names = ("no-go", "go")

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Tensor]:
        odds = p.sensitivity * (offer.values[1] - offer.values[0]) + p.go_bias
        logs = pt.stack([_log_chance(each, p.lapse) for each in (-odds, odds)])
        return {"log_probability": logs, "odds": odds, "lapse": p.lapse}

    def logp(self, quantities: Quantities, trial: Trial) -> Tensor:
        return _log_chance((2 * trial.choice - 1) * quantities.odds, quantities.lapse)


class GoDiffusion(Diffusion):
    parameters = (_go_bias("1/s"), *Diffusion.parameters)
    equations = (
        r"\text{drift}_t = \text{drift scale} \cdot (\text{value}_\text{go}"
        r" - \text{value}_\text{no-go}) + \text{go bias}",
        *Diffusion.equations[1:],
        r"P(\text{no-go}) = 1 - P(\text{upper boundary before the deadline})",
    )
    place_names = ("no-go", "go")

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Tensor]:
        quantities = super().quantities(offer, p)
        return quantities | {"drift": quantities["drift"] + p.go_bias}

    # No-goes are common, and without a deadline their chance needs no series.
    def log_survival(self, quantities: Quantities, time: Tensor) -> Tensor:
        limited = time < NO_LIMIT / 2
        return pt.switch(limited, rarely(limited, super().log_survival, quantities, time), -np.inf)

    def log_ended(self, quantities: Quantities, time: Tensor, choice: Tensor) -> Tensor:
        if any(each.name in quantities for each in self.parameters if each.optional):
            return super().log_ended(quantities, time, choice)
        limited = time < NO_LIMIT / 2
        ever = -pt.softplus((1 - 2 * choice) * quantities.drift * quantities.threshold)
        return pt.switch(
            limited, rarely(limited, super().log_ended, quantities, time, choice), ever
        )


_GUITART_MASIP = (
    "Guitart-Masip, Huys, Fuentemilla, Dayan, Duzel & Dolan (2012). Go and no-go learning in "
    "reward and punishment: interactions between affect and effect. NeuroImage, 62(1), 154-166."
)
CARDS = (
    Card(
        "go_nogo",
        PAVLOVIAN,
        GoChoice(),
        "Learning to go or not, with a go bias and a Pavlovian bias",
        _GUITART_MASIP,
        caveat=(
            "We could not see the paper, and checked against the likelihoods of Gershman, "
            "Guitart-Masip and Cavanagh. Here the Pavlovian weight may be negative."
        ),
        task=GoNoGo(),
    ),
    Card(
        "go_nogo_ddm",
        PAVLOVIAN,
        Timed(GoDiffusion(), withheld=0),
        "Go/no-go learning, driving a diffusion in which only a go has an RT",
        _GUITART_MASIP,
        caveat="The paper models choices alone. Letting its values set a drift is our addition.",
        task=GoNoGo(),
    ),
)
