"""Mixed gambles: an even chance of a gain or a loss, against a certain amount."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_codes, with_our_names
from zoo.tasks.designs import shuffled
from zoo.tasks.summaries import Pattern, banded, indifference, mean_of_people, typical

_COLUMNS = ("gain", "loss", "certain")
_GAINS = (4, 6, 8, 10, 12, 16, 20, 24)
_LOSSES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.25, 1.5)  # as shares of the gain
_CERTAIN = (0.2, 0.3, 0.4, 0.5, 0.6)  # likewise


def _amounts(table: pd.DataFrame) -> list[np.ndarray]:
    return [checks.numbers(table, name) for name in _COLUMNS]


def _gambles_taken(table: pd.DataFrame) -> pd.Series:
    gain, loss, certain = _amounts(table)
    kind = np.select([loss == 0, gain == 0], ["gain only", "loss only"], "mixed")
    advantage = pd.Series((gain - loss) / 2 - certain).round(9)
    bands = advantage.groupby(kind).transform(lambda own: banded(own.to_numpy()))
    return mean_of_people(table, checks.numbers(table, "choice"), [kind, bands.to_numpy()])


def _indifference_points(table: pd.DataFrame) -> pd.Series:
    """The loss that is just worth risking, as a share of the gain."""
    gain, loss, certain = _amounts(table)
    gain[(gain == 0) | (loss == 0) | (certain != 0)] = np.nan
    return indifference(table, loss / gain, checks.numbers(table, "choice"), banded(gain))


class Gambles(Task):
    """`choice` is 1 for the gamble, and `loss` is a positive amount."""

    name = "Mixed gambles"
    columns = _COLUMNS
    options = (0, 1)
    signature = MappingProxyType(
        {
            "gambles taken by expected advantage": Pattern(
                _gambles_taken,
                "Proportion of gambles taken",
                "Expected value less the certain amount",
            ),
            "loss per gain at indifference by gain": Pattern(
                _indifference_points, "Loss over gain", "Gain"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """80 mixed gambles against nothing, and 40 without a loss, which measure curvature."""
        mixed = [(gain, gain * share, 0) for gain in _GAINS for share in _LOSSES]
        gain_only = [(gain, 0, gain * share) for gain in _GAINS for share in _CERTAIN]
        return shuffled(np.round([*mixed, *gain_only], 2).tolist(), _COLUMNS, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, {"certain": "cert", "choice": "gamble"})
        checks.require_columns(table, self.columns, "a task of gambles")
        require_codes(table, "choice", (0, 1), "1 for the gamble and 0 for the certain amount")
        gain, loss, _ = _amounts(table)
        remedy = "Put the amount that can be won here, and the one that can be lost in `loss`."
        refuse_rows(table, gain < 0, "gain", "is negative", remedy)
        if (loss > 0).any():
            remedy = "Give every loss as a positive amount."
            refuse_rows(table, loss < 0, "loss", "is negative on some trials only", remedy)
        elif (loss < 0).any():
            table = table.assign(loss=np.abs(loss))
            notes.append("The negative values of `loss` were read as amounts to be lost.")
        return table, notes

    def stakes(self, table: pd.DataFrame) -> float:
        return typical(table, np.abs(_amounts(table)).max(0))
