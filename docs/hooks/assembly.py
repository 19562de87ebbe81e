"""The hooks of mkdocs.yml: run the code, add generated pages, adapt links and render equations."""

import html
import logging
import os
import posixpath
import re
import sys
from pathlib import Path, PurePosixPath
from tempfile import gettempdir
from typing import Any

import execution
import gallery
import model_pages
from execution import ROOT
from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from outputs import ExecutedPage

# Place in the repository -> place on the site.
_OUTSIDE_DOCS = {
    "README.md": "index.md",
    "ARCHITECTURE.md": "architecture.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
    "CITATION.cff": "CITATION.cff",
    "LICENSE": "LICENSE.txt",
}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=[)#])")
_MATH = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_log = logging.getLogger("mkdocs.hooks")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    sections = {name: pages for entry in config.nav or [] for name, pages in entry.items()}
    notebooks = [(ROOT / page).with_suffix(".py") for page in sections["Gallery"][1:]]
    sections["Models"][:] = model_pages.navigation()
    environment = execution.environment_key()
    for source, place in _OUTSIDE_DOCS.items():
        files.append(File.generated(config, place, abs_src_path=str(ROOT / source)))
    generated = dict([*model_pages.pages(), *gallery.pages(notebooks, environment)])
    for file in files.documentation_pages():
        page = ExecutedPage(file.src_uri, file.content_string, environment)
        file.content_string = page.text
        generated |= page.images
    for place, content in generated.items():
        files.append(File.generated(config, place, content=content))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    """Links are written to work in the repository, whose layout is not the site's."""
    folder = posixpath.dirname(page.file.src_uri)
    if page.file.src_uri in _OUTSIDE_DOCS.values():
        origin = ""
    else:
        origin = folder if folder == "notebooks" else posixpath.join("docs", folder)

    def adapted(link: re.Match[str]) -> str:
        return posixpath.relpath(
            _on_site(posixpath.normpath(f"./{origin}/{link[0]}")), folder or "."
        )

    # Every second part is code, where brackets are no link.
    parts = re.split(r"(^```.*?^```)", markdown, flags=re.DOTALL | re.MULTILINE)
    parts[::2] = [_LINK.sub(adapted, part) for part in parts[::2]]
    return "".join(parts)


def _on_site(source: str) -> str:
    path = PurePosixPath(source)
    if path.match("notebooks/*.py"):
        return str(path.with_suffix(".md"))
    moved = _OUTSIDE_DOCS | {"notebooks": "notebooks/index.md"}
    return moved.get(source, source.removeprefix("docs/"))


def on_page_content(content: str, **_: Any) -> str:
    """Browsers draw MathML themselves, so equations need no script and no network."""

    def rendered(math: re.Match[str]) -> str:
        return convert(html.unescape(math[2]), display="block" if math[1] == "div" else "inline")

    return _MATH.sub(rendered, content)


def on_post_page(output: str, page: Page, **_: Any) -> None:
    """A path of the machine that built the site is no use to a reader, and stops a strict build."""
    ours = [os.environ.get(name, "") for name in ("ZOO_DATA_CACHE", "ZOO_DATA_MIRROR")]
    for place in map(str, [ROOT, Path.home(), sys.prefix, gettempdir(), *ours]):
        if len(place) > 1 and re.search(rf"(?<![\w.<]){re.escape(place)}(?!\w)", output):
            _log.warning(f"{page.file.src_uri} shows {place}, a path of this machine.")
