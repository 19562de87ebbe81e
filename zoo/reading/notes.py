"""The record of what reading did to a table."""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np

from zoo.errors import warn

_log = logging.getLogger("zoo")


class Notes:
    """Sentences that travel with the table. A second reading repeats none of them."""

    def __init__(self, earlier: Iterable[str] = ()) -> None:
        self.sentences = list(earlier)

    @property
    def has_counts(self) -> bool:
        return any(re.search(r"\b\d+ [A-Za-z]", each) for each in self.sentences)

    def add(self, sentence: str) -> bool:
        """Record something that the user asked for, or that cannot matter. Says if it is new."""
        new = sentence not in self.sentences
        if new:
            self.sentences.append(sentence)
        return new

    def show(self, sentence: str) -> None:
        """Record a decision of ours, and show it."""
        if self.add(sentence):
            # The lowest level that Python shows without any logging set up.
            _log.warning(sentence)

    def changed(self, sentence: str) -> None:
        """Record that we changed values unasked, and warn every time that happens."""
        self.add(sentence)
        warn(sentence)


def count(number: int | np.integer, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def in_words(names: Sequence[str], last: str = "and", separator: str = ", ") -> str:
    """Such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{separator.join(names[:-1])}{separator.strip(', ')} {last} {names[-1]}"
