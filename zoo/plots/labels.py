"""What a caption must say about a fit, and which of its quantities a figure shows."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from zoo.inference.verdict import Verdict
from zoo.reading.notes import in_words

POSTERIOR = "Posterior means and central 95% intervals."


def caution(verdict: Verdict) -> str:
    """A figure travels without its fit, so it must carry a failed verdict with it."""
    return "" if verdict.ok else " THIS FIT FAILED ITS VERDICT."


def median_note(estimates: pd.DataFrame, shown: Iterable[str]) -> str:
    """For those of `zoo.estimates` that are not means."""
    names = [name for name in shown if name in estimates.attrs["medians"]]
    return f" Medians for {in_words(names)}, whose means a few draws would set." if names else ""


def reference_note(effects: pd.DataFrame) -> str:
    """Under treatment coding, what looks like a main effect is the effect in one cell."""
    coded = "contrast" in effects and effects["contrast"].str.startswith("at ").any()
    if coded and effects["term"].str.contains(":").any():
        return " Under an interaction, a term applies at the other factors' reference levels."
    return ""


def of_everyone(estimates: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Without the cells that only one group has, which repeat their parameter."""
    return [name for name in names if estimates[name].notna().all()]


def chosen(asked: Any, available: Iterable[Any], option: str) -> list[Any]:
    """One name or several, each of which must be available. None means all."""
    known = list(available)
    if asked is None:
        return known
    names = [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else list(asked)
    if not names or any(name not in known for name in names):
        raise ValueError(f"`{option}` takes one or more of {known}, not {asked!r}.")
    return names
