"""Numbers as a sentence gives them."""

import numpy as np

_UNITS = {"1/s": "per s", "scaled outcome": "scaled outcome units", "its own units": ""}


def number(value: float) -> str:
    """Three digits, with no exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def amount(value: float, unit: str) -> str:
    return f"{number(value)}\N{NO-BREAK SPACE}{_UNITS.get(unit, unit)}".strip()


def interval(lower: float, upper: float) -> str:
    if np.isnan([lower, upper]).any():
        return "too few participants for an interval"
    return f"95% interval {number(lower)} to {number(upper)}"
