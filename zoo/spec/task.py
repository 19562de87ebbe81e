"""What a task is: how a table's rows become decisions, and how it answers a simulated agent."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.spec.named import Responded, Row, State


class Task:
    """The experiment. As it stands it is a bandit: one decision a row, paid by a schedule.

    >>> zoo.Card("three_arms", rule, zoo.SOFTMAX, task=zoo.Task(options=["a", "b", "c"]))

    Subclass it to give a row several decisions (`prepare`), or to answer the agent (`start` and
    `play`). Those two handle many agents at once: every value is an array with an entry for each.

    Attributes:
        name: What to call it, in `zoo.models()`.
        columns: Further columns that a table or a design must have.
        observed: The table's columns of behaviour, where they are not the response's and
            `outcome`. They are what a simulation fills in.
        follows: Further columns that follow from behaviour, which a simulation does not keep.
        options: Every option's label, in the order of the rule's vectors. By default those that
            the table holds.
        outcomes: The least and the most that it pays, which set the outcomes' divisor and the
            starting value. By default the table's outcomes or payoffs do.
        streams: The columns, besides `participant`, within which an agent learns.
        episodes: Fewer columns than `streams`, where the task's own state spans several streams,
            as when the stimuli of a block take turns. Simulation then keeps their order.
        rows_stand_alone: Whether the task's own state starts afresh on every row. One step
            ahead, a row is then played whole, after the observed rows before it.
        signature: The patterns by which the field judges a model of it, as `statistics` for
            `zoo.check`, which always includes them.
    """

    name: str = "Bandit"
    columns: Sequence[str] = ()
    observed: Sequence[str] = ()
    follows: Sequence[str] = ()
    options: Sequence[Any] | None = None
    outcomes: tuple[float, float] | None = None
    streams: Sequence[str] = ("session", "context")
    episodes: Sequence[str] | None = None
    rows_stand_alone: bool = False
    signature: Mapping[str, Callable[[pd.DataFrame], Any]] = MappingProxyType({})

    def __init__(self, *, options: Sequence[Any] | None = None) -> None:
        if options is not None:
            self.options = tuple(options)

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame | None:
        """The task's usual trials, without behaviour, if it has any."""
        return None

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """A user's table in this task's own columns, and notes on what that changed.

        This is the place to refuse values that the task cannot have produced.
        """
        return table, []

    def usual_outcomes(self, table: pd.DataFrame) -> tuple[float, float] | None:
        """`outcomes`, for a task that comes in any units."""
        return self.outcomes

    def payoffs(self, table: pd.DataFrame) -> tuple[pd.DataFrame, str] | None:
        """For a bandit's table without `payoff_k` columns: those columns, and their source."""
        return None

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        """The task that plays as in this table, and notes on what that assumes."""
        return self, []

    def stakes(self, table: pd.DataFrame) -> float:
        """The size of its offers: the default `trial.outcome_scale` where no outcome teaches."""
        return 1.0

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        """One row for each decision, with the columns that the rule and the response read.

        Keep every column of `table`: one of them says which row a decision came from. A row's
        decisions are taken in the order given, and each row needs at least one, also where its
        behaviour is empty.
        """
        return table

    def start(self, row: Row, rng: np.random.Generator) -> Mapping[str, Any]:
        """The task's state at the first trial of a stream, or of an episode.

        An entry that is named as a column, such as `option_1` or `amount`, is what is on offer:
        the agent sees it in place of the design's.
        """
        return {}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        """Answer one decision. `response.choice` is the place taken, from 0, or -1 for none.

        Returns:
            The entries of the state that change; `again`, which is true where the same row has
            another decision; and what happened, such as `outcome` or `accuracy`, which the agent
            learns from and the table records. NaN means that nothing was shown.
        """
        return {}

    @property
    def prepares(self) -> bool:
        """Whether it changes the table before a model sees it."""
        return type(self).prepare is not Task.prepare

    @property
    def plays(self) -> bool:
        """Whether it answers the agent itself, and so needs no schedule."""
        return type(self).play is not Task.play
