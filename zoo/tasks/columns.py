"""Renaming, recoding and checking the columns that several tasks share."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.reading import names
from zoo.table import checks


def with_our_names(
    table: pd.DataFrame, theirs: Mapping[str, str]
) -> tuple[pd.DataFrame, list[str]]:
    """`theirs` gives another name for each of our columns, which counts where ours is absent."""
    found = {ours: names.find(other, table) for ours, other in theirs.items() if ours not in table}
    mapping = {ours: other for ours, other in found.items() if other}
    if not mapping:
        return table, []
    renamed = table.rename(columns={other: ours for ours, other in mapping.items()})
    return renamed, [f"Column names: {names.describe(mapping)}."]


def require_codes(table: pd.DataFrame, name: str, codes: Sequence[int], meaning: str) -> np.ndarray:
    """The column as numbers, with NaN where it is empty or absent."""
    if name in table:
        column = table[name].astype(object)
        wrong = (column.notna() & ~column.isin(list(codes))).to_numpy()
        remedy = f"Use {meaning}, and leave it empty where there was none."
        if name == "choice" and list(codes) == [0, 1]:
            remedy += " For two other labels, give `upper=` the one that stands for 1."
        refuse_rows(table, wrong, name, "has a value that this task cannot have", remedy)
    return checks.numbers(table, name)


def require_chances(table: pd.DataFrame, name: str, *, filled: bool = True) -> np.ndarray:
    chances = checks.numbers(table, name, filled=filled)
    remedy = "Give it as a share, such as 0.7."
    refuse_rows(table, (chances < 0) | (chances > 1), name, "is outside 0 to 1", remedy)
    return chances


def require_amounts(table: pd.DataFrame, name: str) -> np.ndarray:
    amounts = checks.numbers(table, name)
    refuse_rows(table, amounts < 0, name, "is negative", "Give it as a positive amount.")
    return amounts


def with_wins_as_one(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Outcomes from 0 to 1. Any two codes for a loss and a win become those."""
    outcome = checks.numbers(table, "outcome")
    counts = pd.Series(outcome).value_counts()
    if len(counts) == 2 and set(counts.index) != {0, 1}:
        loss, win = sorted(counts.index)
        note = f"The outcome {win:g} is a win, and became 1; {loss:g} became 0."
        return table.assign(outcome=(outcome - loss) / (win - loss)), [note]
    wrong = (outcome < 0) | (outcome > 1)
    if wrong.any() and counts.iloc[2:].sum() < 0.1 * counts.sum():
        wrong = np.isin(outcome, counts.index[2:]) if len(counts) > 2 else wrong
    remedy = "Use 1 for a win and 0 for none, or rescale graded outcomes to lie between them."
    refuse_rows(table, wrong, "outcome", "is neither a win nor a loss", remedy)
    return table, []


def with_net_outcome(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Where there are `gain` and `loss`: with `loss` positive, and `outcome` their difference."""
    if "gain" not in table or "loss" not in table:
        return table, []
    gain, loss, notes = checks.numbers(table, "gain"), checks.numbers(table, "loss"), []
    refuse_rows(table, gain < 0, "gain", "is negative", "Put what was lost in `loss`.")
    if (loss < 0).any():
        loss = np.abs(loss)
        table = table.assign(loss=loss)
        notes.append("Negative values of `loss` were read as amounts lost.")
    if "outcome" in table:
        outcome = checks.numbers(table, "outcome")
        differs = ~np.isclose(outcome, gain - loss) & ~np.isnan(outcome - gain - loss)
        remedy = "Correct it, or remove the column."
        refuse_rows(table, differs, "outcome", "is not `gain` less `loss`", remedy)
        return table, notes
    remedy = "Give both `gain` and `loss`, with 0 for nothing."
    refuse_rows(table, np.isnan(loss) & (gain > 0), "loss", "is empty", remedy)
    refuse_rows(table, np.isnan(gain) & (loss > 0), "gain", "is empty", remedy)
    return table.assign(outcome=gain - loss), [*notes, "Each outcome is `gain` less `loss`."]
