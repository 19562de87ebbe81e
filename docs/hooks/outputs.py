"""Puts what a page's code gave below that code. A block marked `py`, not `python`, is not run."""

import logging
import re
from base64 import b64decode
from collections.abc import Iterator
from pathlib import PurePosixPath

import execution
from nbformat import NotebookNode

_BLOCK = re.compile(r"^```python\n(.*?)\n```$", re.DOTALL | re.MULTILINE)
# Progress, and the address of an object such as ArviZ's plots return.
_NOISE = re.compile(
    r"^(Sampling:|NUTS\[nutpie]:|Downloading \d| *\d+%\||<.* at 0x\w+>$).*\n?", re.MULTILINE
)
_log = logging.getLogger("mkdocs.hooks")


class ExecutedPage:
    """`text` is the Markdown with its outputs, and `images` its figures by their place."""

    def __init__(self, place: str, markdown: str, environment: str) -> None:
        self.place = PurePosixPath(place)
        self.images: dict[str, bytes] = {}
        sources = _BLOCK.findall(markdown)
        outputs = execution.executed(place, sources, environment) if sources else []
        self.outputs = dict(zip(sources, outputs, strict=True))
        shown = ("".join(f"\n\n{part}" for part in self._parts(each)) for each in outputs)
        self.text = _BLOCK.sub(lambda block: block[0] + next(shown), markdown)

    def _parts(self, outputs: list[NotebookNode]) -> Iterator[str]:
        for output in outputs:
            data = output.get("data", {})
            if image := picture(output):
                file = f"{self.place.stem}_{len(self.images) + 1}.png"
                self.images[str(self.place.with_name(file))] = image
                yield f"![Figure {len(self.images)}]({file}){{ .figure }}"
            elif table := re.search("<table.*</table>", data.get("text/html", ""), re.DOTALL):
                # The theme styles only tables that have no class.
                plain = re.sub("^<table[^>]*>", "<table>", table[0])
                yield f'<div class="output">{plain}</div>'
            elif text := _text(output):
                if "Warning" in text:  # such as a failed verdict, which must stop a strict build
                    _log.warning(f"The code of {self.place} warned: {text}")
                yield f"```{{ .text .output }}\n{text}\n```"


def picture(output: NotebookNode) -> bytes:
    """Its PNG, which is empty unless the output is a figure."""
    return b64decode(output.get("data", {}).get("image/png", ""))


def _text(output: NotebookNode) -> str:
    text = output.get("text") or output.get("data", {}).get("text/plain", "")
    return _NOISE.sub("", text).rstrip()
