"""A table's decisions: who made each, in what order, and among which options."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from zoo.table.streams import Menu, People, positions


@dataclass(frozen=True)
class Decisions:
    """Usually one for each row of the user's table. They follow its order."""

    table: pd.DataFrame
    row: np.ndarray  # the position in the user's table
    people: People
    menu: Menu
    stream: np.ndarray
    position: np.ndarray  # within the stream
    is_design: bool  # whether nobody has responded yet

    @cached_property
    def first(self) -> np.ndarray:
        """Each row's first decision."""
        return np.flatnonzero(np.diff(self.row, prepend=-1))

    @cached_property
    def firsts(self) -> Decisions:
        """Those decisions alone, so one for each row."""
        if self.one_a_row:
            return self
        first, menu = self.first, self.menu
        if menu.correct is not None:
            menu = replace(menu, correct=menu.correct[first])
        return replace(
            self,
            table=self.table.iloc[first],
            row=self.row[first],
            people=replace(self.people, owner=self.people.owner[first]),
            menu=replace(menu, offered=menu.offered[first], response=menu.response[first]),
            stream=self.stream[first],
            position=positions(self.stream[first], self.position[first]),
        )

    @property
    def one_a_row(self) -> bool:
        return len(self.first) == len(self.row)

    @cached_property
    def opening(self) -> np.ndarray:
        """For each decision, the first of its stream."""
        starts = np.flatnonzero(self.position == 0)
        return starts[np.argsort(self.stream[starts])][self.stream]
