"""Signal detection: saying whether a signal was there."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_codes, with_our_names
from zoo.tasks.designs import shuffled
from zoo.tasks.summaries import Pattern, mean_of_people

_EACH = 100  # trials of signal, and of noise


def _saying_yes(table: pd.DataFrame) -> pd.Series:
    choice, stimulus = (checks.numbers(table, name) for name in ("choice", "stimulus"))
    return mean_of_people(table, choice, [stimulus]).rename({0: "false alarms", 1: "hits"})


class Detection(Task):
    """`stimulus` is 1 for a signal, and `choice` is 1 for reporting one."""

    name = "Signal detection"
    columns = ("stimulus",)
    options = (0, 1)
    signature = MappingProxyType(
        {"reports of a signal": Pattern(_saying_yes, "Proportion of reports")}
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        return shuffled(_EACH * [(0,), (1,)], self.columns, participants, rng)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = with_our_names(table, {"choice": "response"})
        require_codes(table, "stimulus", (0, 1), "1 for a signal and 0 for noise")
        require_codes(table, "choice", (0, 1), "1 for reporting a signal and 0 for noise")
        return table, notes
