"""LaTeX as MathML, which browsers draw with no script and no network."""

import html
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element

from zoo.reporting.blocks import Block, Code, Equation, Text


def equations(lines: Sequence[str], notation: str = "") -> Iterator[Block]:
    yield from map(_drawn, lines)
    if notation:
        yield Text(notation)
    if lines:
        body = " \\\\\n".join(lines)
        yield Code("The equations as LaTeX", f"\\begin{{gather}}\n{body}\n\\end{{gather}}")


def _drawn(latex: str) -> Block:
    try:
        math = convert_to_element(latex, display="block")
    except Exception:  # A user's card may hold anything, and these errors share no base.
        return Code("An equation that could not be drawn", latex)
    # The library's own text leaves `<` unescaped, and so could carry tags into the page.
    for element in math.iter():
        element.text = element.text and html.unescape(element.text)
    return Equation(ElementTree.tostring(math, "unicode", short_empty_elements=False))
