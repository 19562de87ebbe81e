"""A task's signature for each group of participants."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from zoo.table.factors import as_text
from zoo.tasks.summaries import Pattern

type Statistics = Mapping[str, Callable[[pd.DataFrame], Any]]


def between_participants(table: pd.DataFrame, names: list[str]) -> list[str]:
    """Only these can split a signature, which may need a person's trials in order."""
    people = table["participant"].to_numpy()
    return [name for name in names if (table[name].groupby(people).nunique() == 1).all()]


def for_each_group(signature: Statistics, columns: list[str]) -> Statistics:
    """Each label then begins with its group, as in "patient, common win"."""
    if not columns:
        return signature
    return {
        name: replace(each, function=partial(_of_groups, each.function, columns))
        if isinstance(each, Pattern)
        else partial(_of_groups, each, columns)
        for name, each in signature.items()
    }


def labelled(value: Any) -> pd.Series:
    """A statistic's number or numbers, with text for their labels."""
    series = pd.Series(value if isinstance(value, pd.Series | Mapping) else {"": value})
    return series.astype(float).set_axis(list(map(as_text, series.index)))


def _of_groups(
    function: Callable[[pd.DataFrame], Any], columns: list[str], table: pd.DataFrame
) -> pd.Series:
    found = {
        ", ".join(filter(None, [*map(as_text, levels), label])): value
        for levels, own in table.groupby(columns, observed=True)
        for label, value in labelled(function(own.reset_index(drop=True))).items()
    }
    return pd.Series(found, dtype=float)
