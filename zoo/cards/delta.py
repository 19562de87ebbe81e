"""The delta rule, and its usual variants. They learn from the chosen option's outcome alone."""

from typing import Any

from pytensor.tensor import TensorVariable as Tensor

from zoo.cards import additions
from zoo.learning.rule import Rule, Trial
from zoo.parameters.parameter import Parameter
from zoo.parameters.prior import Prior
from zoo.responses.softmax import LAPSING_SOFTMAX, SOFTMAX
from zoo.spec.card import Card
from zoo.spec.named import Parameters, State

RESCORLA = (
    "Rescorla & Wagner (1972). A theory of Pavlovian conditioning: variations in the effectiveness "
    "of reinforcement and nonreinforcement. In Classical Conditioning II."
)
DELTA = r"V_c \leftarrow V_c + \alpha\,(r - V_c)"


def rate(name: str, subject: str, needs: str | None = None) -> Parameter:
    return Parameter(name, "probit", Prior(-0.8, 0.8), f"Learning rate for {subject}", needs=needs)


def towards(target: Any, state: State, trial: Trial, alpha: Any) -> dict[str, Tensor]:
    error = target - trial.of_chosen(state.value)
    return {"value": state.value + trial.chosen * (alpha * error), "prediction_error": error}


def td(state: State, trial: Trial, p: Parameters) -> dict[str, Tensor]:
    return towards(trial.outcome, state, trial, p.alpha)


def stickiness(name: str) -> Parameter:
    return Parameter(
        name, "identity", BONUS, "Bonus for repeating the last choice", "scaled outcome"
    )


ALPHA = rate("alpha", "the option taken")
ALPHA_GOOD = rate("alpha_good", "positive prediction errors")
ALPHA_BAD = rate("alpha_bad", "negative ones")
BONUS = Prior(0, 0.3, spread=0.2, effect_sd=0.2, effect_spread=0.1)
DECAY = Parameter("forgetting", "probit", Prior(-1.3, 0.8), "Decay of unchosen values")

TD = Rule((ALPHA,), td, equations=(DELTA,))
DUAL_RATE = additions.with_two_rates(TD, ALPHA_GOOD, ALPHA_BAD)
PERSEVERATION = additions.with_stickiness(TD, stickiness("perseveration"))
FORGETTING = additions.with_forgetting(TD, DECAY)

_FRANK = (
    "Frank, Moustafa, Haughey, Curran & Hutchison (2007). Genetic triple dissociation reveals "
    "multiple roles for dopamine in reinforcement learning. PNAS."
)
_DAW = (
    "Daw (2011). Trial-by-trial data analysis using computational models. In Decision Making, "
    "Affect, and Learning: Attention and Performance XXIII."
)
_ITO = (
    "Ito & Doya (2009). Validation of decision-making models and analysis of decision variables in "
    "the rat basal ganglia. Journal of Neuroscience."
)
_GUITART_MASIP = (
    "Guitart-Masip, Huys, Fuentemilla, Dayan, Duzel & Dolan (2012). Go and no-go learning in "
    "reward and punishment: interactions between affect and effect. NeuroImage."
)

CARDS = (
    Card("td", TD, SOFTMAX, "The delta rule with one learning rate", RESCORLA),
    Card(
        "dual_rate", DUAL_RATE, SOFTMAX, "Separate rates for good and bad prediction errors", _FRANK
    ),
    Card(
        "perseveration", PERSEVERATION, SOFTMAX, "The delta rule, with a bonus for repeating", _DAW
    ),
    Card(
        "forgetting",
        FORGETTING,
        SOFTMAX,
        "The delta rule, with decay of unchosen values",
        _ITO,
        caveat="Values decay to where they started, which need not be 0.",
    ),
    Card(
        "lapse",
        TD,
        LAPSING_SOFTMAX,
        "The delta rule, with a share of random choices",
        _GUITART_MASIP,
        caveat="Only the lapse comes from this source, which calls it irreducible noise.",
    ),
)
