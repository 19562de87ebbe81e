"""Rules that also learn from the unchosen outcome, where it is shown."""

from typing import Any

import pytensor.tensor as pt

from zoo.learning.rule import Rule, Trial, rate

_RATES = (
    rate("alpha_chosen", "the chosen option"),
    rate("alpha_unchosen", "the unchosen option", needs="outcome_unchosen"),
)


def _errors(state: Any, trial: Trial, reference: Any = 0.0) -> dict[str, Any]:
    other = trial.outcome_unchosen - reference - trial.of_unchosen(state.value)
    return {
        "prediction_error": trial.outcome - reference - trial.of_chosen(state.value),
        "prediction_error_unchosen": trial.shown * other,
    }


def _update(state: Any, trial: Trial, errors: dict[str, Any], chosen: Any, unchosen: Any) -> Any:
    own, other = errors.values()
    return {
        "value": state.value + trial.chosen * (chosen * own) + trial.unchosen * (unchosen * other),
        **errors,
    }


def q_learning(state: Any, trial: Trial, p: Any) -> dict[str, Any]:
    return _update(state, trial, _errors(state, trial), p.alpha_chosen, p.alpha_unchosen)


def relative(state: Any, trial: Trial, p: Any) -> dict[str, Any]:
    errors = _errors(state, trial, state.context_value)
    other = pt.switch(trial.shown, trial.outcome_unchosen, trial.of_unchosen(state.value))
    # The mean over the options on offer: two in the paper, but a forced trial has one.
    error = (trial.outcome + other) / trial.offered.sum() - state.context_value
    return _update(state, trial, errors, p.alpha_chosen, p.alpha_unchosen) | {
        "context_value": state.context_value + p.alpha_context * error,
        "context_error": error,
    }


def confirmation(state: Any, trial: Trial, p: Any) -> dict[str, Any]:
    errors = _errors(state, trial)
    own, other = errors.values()
    chosen = pt.switch(own > 0, p.alpha_confirming, p.alpha_disconfirming)
    unchosen = pt.switch(other < 0, p.alpha_confirming, p.alpha_disconfirming)
    return _update(state, trial, errors, chosen, unchosen)


Q_LEARNING = Rule(
    _RATES,
    q_learning,
    equations=(
        r"Q_c \leftarrow Q_c + \alpha_\text{chosen}\,(R_c - Q_c)",
        r"Q_u \leftarrow Q_u + \alpha_\text{unchosen}\,(R_u - Q_u)"
        r" \quad\text{if } R_u \text{ is shown}",
    ),
)
RELATIVE = Rule(
    (*_RATES, rate("alpha_context", "the context value")),
    relative,
    shared={"context_value": 0.0},
    starts_at_zero=True,
    equations=(
        r"Q_c \leftarrow Q_c + \alpha_\text{chosen}\,(R_c - V - Q_c)",
        r"Q_u \leftarrow Q_u + \alpha_\text{unchosen}\,(R_u - V - Q_u)"
        r" \quad\text{if } R_u \text{ is shown}",
        r"V \leftarrow V + \alpha_\text{context}\left(\tfrac12 (R_c + X) - V\right),"
        r" \quad X = R_u \text{ if shown, else } Q_u",
    ),
)
CONFIRMATION = Rule(
    (
        rate("alpha_confirming", "news that favours the choice made"),
        rate("alpha_disconfirming", "news against the choice made"),
    ),
    confirmation,
    equations=(
        r"Q_i \leftarrow Q_i + \alpha\,(R_i - Q_i) \quad\text{for each outcome shown}",
        r"\alpha = \alpha_\text{confirming} \text{ if } R_c > Q_c \text{ (or } R_u < Q_u"
        r"\text{), else } \alpha_\text{disconfirming}",
    ),
)
