"""The code in the README and the docs, and the site that is built from them."""

import re
from base64 import b64encode
from importlib import import_module

import jupytext
import pytest
from examples import ROOT, reader  # noqa: F401
from mkdocs.commands.build import build
from mkdocs.config import load_config
from nbformat.v4 import new_output

import likelihoods
import zoo

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {path.name: BLOCK.findall(path.read_text(encoding="utf-8")) for path in PAGES}


@pytest.mark.parametrize("page", [page for page, blocks in BLOCKS.items() if blocks])
def test_a_page_runs_as_written_without_a_warning(page, reader):  # noqa: F811
    for number, code in enumerate(BLOCKS[page], start=1):
        reader.run(code, f"{page}, block {number}")


def test_the_api_reference_has_every_public_name():
    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE))
    modules = [zoo, zoo.datasets, zoo.plots, likelihoods]
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    assert public - listed == {"zoo.datasets", "zoo.plots"}


def test_the_site_builds_strictly_and_needs_no_network(monkeypatch, tmp_path):
    picture = {"image/png": b64encode((ROOT / "docs/images/overview.png").read_bytes()).decode()}

    def unexecuted(path, _):
        notebook = jupytext.read(path)
        for cell in notebook.cells:
            if cell.metadata.get("tags"):
                cell.outputs = [new_output("display_data", picture)]
        return notebook

    monkeypatch.syspath_prepend(ROOT / "docs" / "hooks")
    monkeypatch.setattr(import_module("gallery"), "executed", unexecuted)
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path)))

    gallery = (tmp_path / "notebooks" / "index.html").read_text(encoding="utf-8")
    for notebook in ROOT.glob("notebooks/*.py"):
        assert f"{notebook.stem}_thumbnail.png" in gallery
    for name in zoo.models().index:
        page = (tmp_path / "models" / f"{name}.html").read_text(encoding="utf-8")
        equations = re.findall('<math[^>]*"block".*?</math>', page, re.DOTALL)
        assert len(equations) == len(zoo.card(name).equations)
        assert "\\" not in "".join(equations), "a LaTeX command was not understood"
    assert "<blockquote>" not in (tmp_path / "api.html").read_text(encoding="utf-8")
    for page in tmp_path.rglob("*.html"):
        loads = r'<(?:script|img|link)[^>]*(?:src|href)="(?:https?:)?//'
        assert not re.search(loads, page.read_text(encoding="utf-8")), page
