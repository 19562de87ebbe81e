"""What a report is made of. Blocks hold plain text, which only the template turns into HTML."""

import base64
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_DOTS_PER_INCH = 160
_PIXELS_PER_INCH = 110


@dataclass(frozen=True)
class Text:
    """`tone` is "plain", or "good", "bad", "gap" or "note" for a coloured box."""

    text: str
    tone: str = "plain"


@dataclass(frozen=True)
class Finding:
    """A box at the top of the page. `tone` is as for `Text`."""

    question: str
    answer: str
    tone: str
    details: Sequence[str] = ()
    footnote: str = ""


@dataclass(frozen=True)
class Equation:
    mathml: str  # with its text escaped already


@dataclass(frozen=True)
class Code:
    caption: str
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    entries: Sequence[str]


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    folded: bool


@dataclass(frozen=True)
class Image:
    description: str
    png: str  # in base 64
    width: int


type Block = Text | Finding | Equation | Code | Heading | Items | Table | Image


def attempt(what: str, make: Callable[..., Iterable[Block]], *arguments: Any) -> Iterator[Block]:
    """The blocks that can be made, and then the reason for any that cannot."""
    try:
        yield from make(*arguments)
    except (ValueError, MemoryError) as error:
        yield gap(what, error)


def gap(what: str, error: Exception) -> Text:
    reason = f"{what} could not be made. {error}"
    logging.getLogger("zoo").warning(reason)
    return Text(reason, "gap")


def table(caption: str, frame: pd.DataFrame, *, folded: bool = False) -> Table:
    """A frame's columns. Its index is left out."""
    return Table(
        caption,
        [str(name) for name in frame.columns],
        [each.dtype.kind in "iuf" for _, each in frame.items()],
        [[cell(value) for value in row] for row in frame.itertuples(index=False)],
        folded,
    )


def tables(make: Callable[[], Iterable[tuple[str, pd.DataFrame]]]) -> Iterator[Block]:
    """`make` gives captions and their frames."""
    for caption, frame in make():
        yield table(caption, frame)


def by_participant(caption: str, frame: pd.DataFrame) -> Table:
    """A folded table of a frame that is indexed by id. An id is a label, even if a number."""
    labelled = frame.set_axis(frame.index.astype(str)).reset_index(names="participant")
    return table(caption, labelled, folded=True)


def cell(value: Any) -> str:
    """Three decimals, or three digits of a small number, which must not pass for zero."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return str(value)
    return f"{value:#.3g}" if 0 < abs(float(value)) < 0.01 else f"{value:,.3f}"


def image(description: str, figure: Figure) -> Image:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=_DOTS_PER_INCH)
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return Image(description, base64.b64encode(png.getvalue()).decode(), width)
