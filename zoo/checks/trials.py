"""The predictive check of one model of trials."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import xarray as xr

from zoo.checks import reduction
from zoo.checks.answers import answers_of
from zoo.checks.course import left_out
from zoo.checks.groups import for_each_group
from zoo.checks.reduction import OwnStatistics, Tables, Wanted
from zoo.checks.scoring import Scoring
from zoo.problem.setup import behaviour_columns
from zoo.simulation.behaviour import Behaviour, as_table, observed_behaviour
from zoo.simulation.prediction import Request, replicator_of

_ONE_STEP_AHEAD = (
    "One step ahead, a predicted choice has no outcome, and follows the observed trials, not the "
    "predicted ones. Read those as `observed_choice` and `observed_outcome`."
)


def check_trials(
    fit: xr.DataTree, request: Request, wanted: Wanted, own: OwnStatistics, rng: np.random.Generator
) -> tuple[Tables, tuple[str, ...]]:
    """The compared statistics, and notes on where the simulations came from."""
    replicator = replicator_of(fit, request)
    batches = replicator.batches(request.draws, rng)
    problem, setup = replicator.problem, replicator.problem.setup
    first = next(batches)
    observed = observed_behaviour(problem, first)
    if simulated := set(wanted.columns) & set(first):
        raise ValueError(
            f"{simulated.pop()!r} differs between replications; use it in `statistics`."
        )
    played = setup.card.task.plays and not replicator.one_step_ahead
    correct = wanted.correct or problem.options.get("correct")
    # What the fit was told is correct holds for every agent, whoever answers them.
    played &= correct is None or correct != problem.options.get("correct")
    answers = answers_of(setup, replicator.study.bandit, correct, played=played)
    followed = observed if replicator.one_step_ahead else None
    scoring = Scoring(problem, answers, correct, frozenset(observed), played, followed)
    # One step ahead, the outcomes are those of the observed choices, and are named so.
    history = {}
    if replicator.one_step_ahead:
        history = {
            f"observed_{x}": setup.table[x]
            for x in behaviour_columns(setup.card)
            if x in setup.table
        }
        own.advice = _ONE_STEP_AHEAD
    else:
        own.include(for_each_group(setup.card.task.signature, wanted.groups))

    def shown_to_the_users_statistics() -> Iterator[Behaviour]:
        own.add(setup.table.assign(**history))
        yield observed
        for behaviour in chain([first], batches):
            for index in range(len(next(iter(behaviour.values()))) if own.functions else 0):
                own.add(as_table(setup, behaviour, index).assign(**history))
            yield behaviour

    tables = reduction.of_trials(scoring, wanted, shown_to_the_users_statistics())
    return tables, (*replicator.notes, *answers.notes, *left_out(wanted.along))
