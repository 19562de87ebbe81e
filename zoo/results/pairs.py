"""Differences between the levels of a factor, for any model that has a value in each cell."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd


def factors_to_compare(names: Sequence[str], factor: str | None, by: Sequence[str]) -> list[str]:
    compared = [name for name in names if name not in by] if factor is None else [factor]
    asked = [*compared, *by]
    if not compared or not set(asked) <= set(names) or len(set(asked)) < len(asked):
        raise ValueError(
            f"`factor` and `by` must be different factors from {list(names)}, with one left to "
            f"compare; got factor={factor!r}, by={list(by)}."
        )
    return compared


def differences(
    cells: pd.DataFrame, values: np.ndarray, compared: Sequence[str], by: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    """Each pair of levels, averaged over the other factors' cells in which both levels occur.

    `cells` has a categorical column for each factor, and `values` is shaped (draws, cells). A
    pair that shares no such cell has NaN.
    """
    rows, draws = [], []
    strata = list(cells.groupby(list(by), observed=True)) if by else [((), cells)]
    for name in compared:
        for levels, stratum in strata:
            given = ", ".join(map(level_label, by, levels, strict=True))
            others = map(tuple, stratum.drop(columns=name).to_numpy())
            place = dict(zip(zip(stratum[name], others, strict=True), stratum.index, strict=True))
            for first, second in combinations(cells[name].cat.categories, 2):
                shared = [
                    rest for level, rest in place if level == first and (second, rest) in place
                ]
                later, earlier = ([place[x, rest] for rest in shared] for x in (second, first))
                rows.append((name, f"{second} - {first}", given))
                draws.append(pd.DataFrame(values[:, later] - values[:, earlier]).mean(axis=1))
    labels = pd.DataFrame(rows, columns=["factor", "contrast", "given"])
    return labels, np.column_stack(draws).astype(float)


def level_label(name: str, level: object) -> str:
    """The side of a signed code, such as `s<0`, already holds its name."""
    return str(level) if level in (f"{name}<0", f"{name}=0", f"{name}>0") else f"{name}={level}"
