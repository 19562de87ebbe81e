"""A model's likelihood on some trials, as plain functions of the participants' coefficients."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from zoo.engine import kernels
from zoo.engine.layout import best_lanes, lay_out
from zoo.engine.recurrence import Recurrence
from zoo.spec import inputs
from zoo.spec.trace import Traced, with_constants
from zoo.table.streams import group_numbers, positions

_LONGEST_SHORT_STREAM, _SHORTEST = 64, 8
_MOST_CONDITIONS = 4  # values of one covariate


class Streams(NamedTuple):
    """How the engine runs the decisions."""

    stream: np.ndarray
    position: np.ndarray


class Likelihood:
    """Coefficients are shaped (participants, coefficients), on the link scale.

    Attributes:
        decisions: The positions of the decisions that it covers: those with an `owner`.
        scored: The positions in the table of the rows that count towards the likelihood.
    """

    def __init__(
        self,
        recurrence: Recurrence,
        columns: Mapping[str, np.ndarray],
        streams: Streams,
        owner: np.ndarray,
        row: np.ndarray,
    ) -> None:
        self.recurrence, self.decisions = recurrence, np.flatnonzero(owner >= 0)
        mine = self.decisions
        self.layout = lay_out(
            streams.stream[mine],
            streams.position[mine],
            owner[mine],
            [columns[name][mine] for name in recurrence.constants],
            [columns[name][mine] for name in recurrence.row],
            recurrence.lanes,
        )
        counts = columns["weight"][mine]
        self.scored_entries = self.layout.entries[counts]
        self.scored, self._row_starts = np.unique(row[mine][counts], return_index=True)

    def totals_and_gradient(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each participant's log-likelihood, and its gradient."""
        return kernels.totals_and_gradient(self.recurrence, coefficients, self.layout.blocks)

    def pointwise(self, coefficients: np.ndarray) -> np.ndarray:
        """The log-likelihood of each row in `scored`, given the rows before it."""
        logp = kernels.trial_outputs(self.recurrence, ("logp",), coefficients, self.layout.blocks)
        each = logp.ravel()[self.scored_entries]
        return each if len(each) == len(self.scored) else np.add.reduceat(each, self._row_starts)

    def outputs(self, names: Sequence[str], coefficients: np.ndarray) -> np.ndarray:
        """Any of `recurrence.outputs`, on the observed history, shaped (decisions, names)."""
        every = kernels.trial_outputs(
            self.recurrence, tuple(names), coefficients, self.layout.blocks
        )
        step, lane = np.divmod(self.layout.entries, self.recurrence.lanes)
        return every[step, :, lane]


def recurrence_for(
    traced: Traced, columns: Mapping[str, np.ndarray], stream: np.ndarray
) -> Recurrence:
    """Columns that never change within a stream are stored, and worked on, once for each."""
    one_of = np.zeros(stream.max() + 1, int)
    one_of[stream] = np.arange(len(stream))
    constant = {x for x in traced.columns if (columns[x] == columns[x][one_of[stream]]).all()}
    # These can be replaced inside a graph, so they stay per trial even where they never change.
    observed = [inputs.RESPONSE + name for name in traced.form.card.response.observed]
    names = frozenset(constant - {"weight", *observed})
    ones = frozenset(x for x in names & {"learns", "answered"} if columns[x].all())
    return with_constants(traced, names, best_lanes(stream), ones)


def short_streams(owner: np.ndarray, covariates: Sequence[np.ndarray]) -> Streams:
    """For independent trials. Short streams fill the lanes evenly.

    Where it can, a stream holds one condition, so that its links are computed once.
    """
    conditions = [each for each in covariates if len(np.unique(each)) <= _MOST_CONDITIONS]
    for keys in ([owner, *conditions], [owner]):
        group = group_numbers(keys)
        pieces = -(-np.bincount(group) // _LONGEST_SHORT_STREAM)
        position, piece = np.divmod(positions(group, np.arange(len(group))), pieces[group])
        stream = group_numbers([group, piece])
        if len(stream) >= _SHORTEST * (stream.max() + 1):
            break
    return Streams(stream, position)
