"""A page for each executed notebook, and the gallery of them."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from outputs import ExecutedPage, picture
from PIL import Image

_INTRODUCTION = """# Gallery

Each notebook was run to build this site. They are plain Python files in `notebooks/`, which Jupyter
opens as notebooks once jupytext is installed.
"""


def pages(notebooks: list[Path], environment: str) -> Iterator[tuple[str, str | bytes]]:
    """Each file's place on the site, and its content."""
    cards = []
    for path in notebooks:
        cells, name = jupytext.read(path).cells, path.stem
        markdown = "\n\n".join([*map(_markdown, cells), _download(name)])
        page = ExecutedPage(f"notebooks/{name}.md", markdown, environment)
        yield str(page.place), page.text
        yield from page.images.items()
        yield f"notebooks/{name}_source.txt", path.read_bytes()
        (shown,) = [cell for cell in cells if "thumbnail" in cell.metadata.get("tags", [])]
        yield f"notebooks/{name}_thumbnail.png", _thumbnail(page.outputs[shown.source])

        heading, summary, *_ = cells[0].source.split("\n\n")
        title, summary = heading.removeprefix("# "), " ".join(summary.split())
        cards.append(
            f"-   [![{title}]({name}_thumbnail.png)]({name}.md)\n\n"
            f"    **[{title}]({name}.md)**\n\n    {summary}"
        )
    grid = ['<div class="grid cards" markdown>', *cards, "</div>"]
    yield "notebooks/index.md", "\n\n".join([_INTRODUCTION, *grid])


def _markdown(cell: NotebookNode) -> str:
    return cell.source if cell.cell_type == "markdown" else f"```python\n{cell.source}\n```"


def _download(name: str) -> str:
    return f'[Download this notebook]({name}_source.txt){{ .md-button download="{name}.py" }}'


def _thumbnail(outputs: list[NotebookNode]) -> bytes:
    image, file = Image.open(BytesIO(next(filter(None, map(picture, outputs))))), BytesIO()
    image.thumbnail((720, 480))
    image.save(file, "png")
    return file.getvalue()
