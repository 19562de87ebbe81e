"""A page for each executed notebook, and the gallery of them."""

import logging
import re
from base64 import b64decode
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from execution import environment_key, executed
from nbformat import NotebookNode
from PIL import Image

_log = logging.getLogger("mkdocs.hooks")
_PROGRESS = re.compile(r"^(Sampling|NUTS\[nutpie]):.*\n?", re.MULTILINE)
_INTRODUCTION = """# Gallery

Each notebook was run to build this site. They are plain Python files in `notebooks/`, which Jupyter
opens as notebooks once jupytext is installed.
"""


def pages(notebooks: list[Path]) -> Iterator[tuple[str, str | bytes]]:
    """Each file's place on the site, and its content."""
    environment, cards = environment_key(), []
    for path in notebooks:
        notebook, name = executed(path, environment), path.stem
        images: dict[str, bytes] = {}
        parts = [part for cell in notebook.cells for part in _parts(cell, name, images)]
        yield f"notebooks/{name}.md", "\n\n".join([*parts, _download(name)])
        yield f"notebooks/{name}_source.txt", path.read_bytes()
        images[f"{name}_thumbnail.png"] = _thumbnail(notebook)
        yield from ((f"notebooks/{file}", image) for file, image in images.items())

        heading, summary, *_ = notebook.cells[0].source.split("\n\n")
        title, summary = heading.removeprefix("# "), " ".join(summary.split())
        cards.append(
            f"-   [![{title}]({name}_thumbnail.png)]({name}.md)\n\n"
            f"    **[{title}]({name}.md)**\n\n    {summary}"
        )
    grid = ['<div class="grid cards" markdown>', *cards, "</div>"]
    yield "notebooks/index.md", "\n\n".join([_INTRODUCTION, *grid])


def _download(name: str) -> str:
    return f'[Download this notebook]({name}_source.txt){{ .md-button download="{name}.py" }}'


def _parts(cell: NotebookNode, name: str, images: dict[str, bytes]) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield cell.source
        return
    yield f"```python\n{cell.source}\n```"
    for output in cell.outputs:
        data = output.get("data", {})
        if "image/png" in data:
            file = f"{name}_{len(images) + 1}.png"
            images[file] = b64decode(data["image/png"])
            yield f"![Figure {len(images)}]({file}){{ .figure }}"
        elif table := re.search("<table.*</table>", data.get("text/html", ""), re.DOTALL):
            # The theme styles only tables that have no class.
            yield re.sub("^<table[^>]*>", "<table>", table[0])
        elif text := _PROGRESS.sub("", output.get("text") or data.get("text/plain", "")).rstrip():
            if "Warning" in text:  # such as a failed verdict, which must stop a strict build
                _log.warning(f"The notebook {name} warned: {text}")
            yield f"```{{ .text .output }}\n{text}\n```"


def _thumbnail(notebook: NotebookNode) -> bytes:
    (cell,) = [cell for cell in notebook.cells if "thumbnail" in cell.metadata.get("tags", [])]
    figure = next(each.data for each in cell.outputs if "image/png" in each.get("data", {}))
    image, file = Image.open(BytesIO(b64decode(figure["image/png"]))), BytesIO()
    image.thumbnail((720, 480))
    image.save(file, "png")
    return file.getvalue()
