"""From the text of an option to its value."""

import argparse
import json
from typing import Any


class Pairs(argparse.Action):
    """Gathers repeated NAME=VALUE options in a dict. `const` converts a value."""

    def __call__(self, _: Any, namespace: Any, text: Any, option: str | None = None) -> None:
        name, equals, value = text.partition("=")
        given = dict(getattr(namespace, self.dest) or {})
        if name in given:
            raise argparse.ArgumentError(self, f"{name!r} is given twice")
        try:
            if not (name and equals):
                raise ValueError
            given[name] = self.const(value)
        except ValueError:
            raise argparse.ArgumentError(self, f"expected {self.metavar}, not {text!r}") from None
        setattr(namespace, self.dest, given)


class NamesOrAll(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        every = earlier is True or not values
        setattr(namespace, self.dest, every or [*(earlier or []), *values])


def number_or_text(text: str) -> float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def label(text: str) -> float | str:
    """A cell's value. Only a plainly written number is one: 007 is text."""
    value = {"true": True, "false": False}.get(text.lower(), number_or_text(text))
    return value if str(value).lower() == text.lower() else text


def prior(text: str) -> Any:
    """MEAN,SD; or FIELD:VALUE,...; or JSON, of which an ANOVA's one scale is a case."""
    if text.startswith("{"):
        return json.loads(text)
    if "%" in text:  # an interval in natural units
        return text
    parts = text.split(",")
    if ":" in text:
        return {name: float(value) for name, value in (part.split(":") for part in parts)}
    return float(text) if len(parts) == 1 else [float(part) for part in parts]


def encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"there is no encoding {name!r}") from None
    return name
