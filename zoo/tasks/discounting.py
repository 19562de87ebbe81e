"""Delay discounting: a smaller amount sooner, or a larger one later."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_codes
from zoo.tasks.designs import shuffled
from zoo.tasks.summaries import Pattern, banded, indifference, mean_of_people

_DELAYS = (2, 7, 14, 30, 90, 180, 365)  # days
_SOONER = (1, 2, 4, 6, 8, 10, 12, 14, 16, 18, 19, 19.5)  # against 20 later


def _waits(table: pd.DataFrame) -> np.ndarray:
    return banded(checks.numbers(table, "delay_later") - checks.numbers(table, "delay_sooner"))


def _later_choices(table: pd.DataFrame) -> pd.Series:
    return mean_of_people(table, checks.numbers(table, "choice"), [_waits(table)])


def _indifference_points(table: pd.DataFrame) -> pd.Series:
    """The share of the later amount that is worth as much sooner."""
    later, choice = checks.numbers(table, "amount_later"), checks.numbers(table, "choice")
    share = checks.numbers(table, "amount_sooner") / np.where(later == 0, np.nan, later)
    # With losses, it is the sooner one that is taken while it is small.
    return indifference(table, share, np.where(later < 0, 1 - choice, choice), _waits(table))


class Discounting(Task):
    """`choice` is 1 for the later amount. Amounts and delays may be in any units."""

    name = "Delay discounting"
    columns = ("amount_sooner", "delay_sooner", "amount_later", "delay_later")
    options = (0, 1)
    signature = MappingProxyType(
        {
            "indifference point by delay": Pattern(
                _indifference_points, "Share of the later amount", "Delay"
            ),
            "later choices by delay": Pattern(_later_choices, "Proportion choosing later", "Delay"),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """Twelve amounts now against 20 after each of seven delays in days, shuffled."""
        offers = [(sooner, 0, 20, delay) for delay in _DELAYS for sooner in _SOONER]
        return shuffled(offers, self.columns, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        checks.require_columns(table, self.columns, "delay discounting")
        require_codes(table, "choice", (0, 1), "1 for the later amount and 0 for the sooner")
        offer = {name: checks.numbers(table, name) for name in self.columns}
        for name in ("delay_sooner", "delay_later"):
            remedy = "Give the time until the payment, with 0 for now."
            refuse_rows(table, offer[name] < 0, name, "is negative", remedy)
        refuse_rows(
            table,
            offer["delay_later"] < offer["delay_sooner"],
            "delay_later",
            "is shorter than `delay_sooner`",
            "Give both delays from now and in one unit. If the options are the wrong way round, "
            "swap their amounts and `choice` too.",
        )
        refuse_rows(
            table,
            offer["amount_sooner"] * offer["amount_later"] < 0,
            "amount_later",
            "differs in sign from `amount_sooner`",
            "Make both positive for gains, or both negative for losses.",
        )
        return table, []
