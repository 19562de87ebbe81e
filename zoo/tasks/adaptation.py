"""Reach adaptation: the cursor is rotated away from the hand, which learns to cancel that."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

# Baseline, learning, a brief reversal and an error clamp.
_PHASES = ((0.0, 32), (-30.0, 100), (30.0, 12), (np.nan, 20))
_LAST_TRIALS, _MOST_PHASES = 4, 8
_FIRST_TRIALS, _FAR_OFF = 5, 45  # degrees


def _clamped(table: pd.DataFrame) -> np.ndarray:
    return np.isnan(checks.numbers(table, "rotation")) | (checks.flags(table, "clamp") == 1)


def _way(table: pd.DataFrame) -> np.ndarray:
    """The sign of the rotation; NaN where there is none."""
    sign = np.sign(checks.numbers(table, "rotation"))
    return np.where(sign == 0, np.nan, sign)


def phase_ends(table: pd.DataFrame) -> pd.Series:
    """The hand's angle as each phase ends, signed so that the first rotation calls for a plus.

    A phase is a run of trials that are rotated the same way, not at all, or clamped.
    """
    history = History(table, Adaptation.streams)
    way = _way(table)
    kind = np.nan_to_num(way) + 3 * _clamped(table)
    phase = history.so_far(kind != history.before(kind))
    last = pd.Series(history.position).groupby([history.run, phase]).transform("max").to_numpy()
    counts = (last - history.position < _LAST_TRIALS) & (phase <= _MOST_PHASES)
    angle = np.nan_to_num(-history.first(way), nan=1) * checks.numbers(table, "hand_angle")
    means = mean_of_people(table, angle, [np.where(counts, phase, np.nan)])
    return means.rename(lambda number: f"phase {number:g}")


class Adaptation(Task):
    """The cursor is seen at `offset`, plus the hand's angle wherever `follows_hand` is 1."""

    name = "Reach adaptation"
    columns = ("rotation",)
    streams = ("session",)
    signature = MappingProxyType(
        {"last hand angles by phase": Pattern(phase_ends, "Hand angle (degrees)")}
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        rotation = np.concatenate([np.full(trials, angle) for angle, trials in _PHASES])
        return plain_trials(participants, len(rotation)).assign(
            rotation=np.tile(rotation, participants)
        )

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        checks.require_columns(table, ["rotation"], "a model of adaptation")
        hand, rotation = (checks.numbers(table, name) for name in ("hand_angle", "rotation"))
        remedy = "Give it in degrees from the target, between -180 and 180."
        refuse_rows(table, np.abs(hand) > 180, "hand_angle", "is over half a turn", remedy)
        refuse_rows(table, np.abs(rotation) > 180, "rotation", "is over half a turn", remedy)
        history = History(table, self.streams)
        baseline = np.where((history.position < _FIRST_TRIALS) & (rotation == 0), hand, np.nan)
        start = pd.Series(baseline).groupby(history.run).transform("median").to_numpy()
        far = (np.abs(start) > _FAR_OFF) & ~np.isnan(baseline)
        refuse_rows(table, far, "hand_angle", "starts far from the target", remedy)
        if "clamp" in table:
            lost = np.isnan(rotation) & (checks.flags(table, "clamp") == 0)
            remedy = "Fill it in. An empty rotation means an error clamp."
            refuse_rows(table, lost, "rotation", "is empty where `clamp` is 0", remedy)
        _require_opposite_signs(table, history, hand, rotation)
        return table, []

    def prepare(self, table: pd.DataFrame) -> pd.DataFrame:
        shown = checks.flags(table, "outcome_shown") != 0
        offset = np.nan_to_num(checks.numbers(table, "rotation"))
        return table.assign(offset=offset * shown, follows_hand=1.0 * (shown & ~_clamped(table)))


def _require_opposite_signs(
    table: pd.DataFrame, history: History, hand: np.ndarray, rotation: np.ndarray
) -> None:
    """A hand that seems to add to the rotation would pass for one that learns nothing."""
    # Just after a reversal the hand does add to it, so only the first direction counts.
    way = _way(table)
    counts = (history.so_far(way == -history.first(way)) == 0) & ~np.isnan(hand)
    along = history.total(np.where(counts, hand * rotation, 0))
    size = history.total(np.where(counts, rotation**2, 0))
    scatter = np.sqrt(history.total(np.where(counts, (hand * rotation) ** 2, 0)))
    remedy = (
        "A rotation of -30 is cancelled by a hand angle of 30. Change the sign of one of the two "
        "columns for whoever has them the other way."
    )
    adds = counts & (along > 0.3 * size) & (along > 3 * scatter)
    refuse_rows(table, adds, "hand_angle", "has the sign of the rotation", remedy)
