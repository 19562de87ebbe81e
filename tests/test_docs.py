"""The code in the README and the docs, and the site that is built from them."""

import re
from base64 import b64encode
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from examples import LONG, ROOT, reader, reduced, short_chains  # noqa: F401
from mkdocs.commands.build import build
from mkdocs.config import load_config
from nbformat.v4 import new_output

import likelihoods
import zoo

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCKS = {path.stem: BLOCK.findall(path.read_text(encoding="utf-8")) for path in PAGES}
TASKS = [path.stem for path in sorted(ROOT.glob("docs/tasks/*.md")) if path.stem != "index"]
LONGER = ["tutorial", "comparison", "differences", *TASKS]


def run_page(page, by):
    """Returns how many figures it shows."""
    return sum(by.run(code, f"{page}, block {n}") for n, code in enumerate(BLOCKS[page], start=1))


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs" / "hooks")
    return import_module


@pytest.mark.parametrize("page", [x for x, blocks in BLOCKS.items() if blocks and x not in LONGER])
def test_a_page_runs_as_written_without_a_warning(page, reader):  # noqa: F811
    run_page(page, reader)


@short_chains
@pytest.mark.parametrize("page", [pytest.param(page, marks=LONG) for page in LONGER])
def test_a_longer_page_runs_on_short_chains_and_shows_a_figure(page, reduced):  # noqa: F811
    assert run_page(page, reduced)
    names = SimpleNamespace(**reduced.names)
    if page == "tutorial":  # What its prose says.
        assert names.comparison.index[0] == "dual_rate"
        assert names.rates.loc["alpha_good", "lower"] > names.rates.loc["alpha_bad", "upper"]
        assert names.contrasts["p_positive"].idxmax() == "alpha_good"
        assert names.gain.model == "dual_rate" and names.gain.observed > 0
    elif page in TASKS and "truth" in reduced.names:
        found = zoo.summary(names.fit)
        for name, true in names.truth.items():
            if np.isscalar(true):
                assert abs(found.loc[name, "mean"] - true) < 4 * found.loc[name, "sd"], name


def test_a_page_shows_what_its_code_gave_and_runs_again_only_if_that_changed(
    hook, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(hook("execution"), "CACHE", tmp_path)
    blocks = [
        "import warnings, pandas, matplotlib.pyplot as plt\nprint(6 * 7)",
        "pandas.DataFrame({'third': [1 / 3]})",
        "plt.plot([1, 2])\nplt.show()",
        "warnings.warn('not converged')",
    ]
    markdown = "".join(f"```python\n{code}\n```\n\nProse.\n\n" for code in blocks)
    markdown += "```py\n1 / 0\n```\n"
    executed = hook("outputs").ExecutedPage
    page = executed("tasks/mine.md", markdown, "today")
    printed, table, figure, _, unrun = page.text.split("Prose.")
    assert "\n42\n" in printed and "<td>0.333</td>" in table and "(mine_1.png)" in figure
    assert unrun.strip() == "```py\n1 / 0\n```"
    assert page.images["tasks/mine_1.png"].startswith(b"\x89PNG")
    assert "tasks/mine.md warned" in caplog.text

    monkeypatch.setattr(hook("execution"), "NotebookClient", None)
    reworded = executed("tasks/mine.md", markdown.replace("Prose", "Words"), "today")
    assert reworded.text == page.text.replace("Prose", "Words")
    for changed in [(markdown.replace("6 *", "5 *"), "today"), (markdown, "tomorrow")]:
        with pytest.raises(TypeError, match="not callable"):
            executed("tasks/mine.md", *changed)


def test_a_path_of_this_machine_on_a_page_stops_a_strict_build(hook, monkeypatch, caplog):
    monkeypatch.setenv("ZOO_DATA_CACHE", "/scratch/data")
    page = SimpleNamespace(file=SimpleNamespace(src_uri="mine.md"))
    hook("assembly").on_post_page("<p>Wrote raw/scratch/data and /scratch/database</p>", page)
    assert not caplog.records
    for path in [ROOT / "zoo" / "read.py", "/scratch/data/file.csv"]:
        caplog.clear()
        hook("assembly").on_post_page(f"<code>Saved to {path}.</code>", page)
        assert caplog.records[0].levelname == "WARNING" and "mine.md shows" in caplog.text


def test_the_files_in_the_evidences_commands_exist():
    text = (ROOT / "docs" / "evidence.md").read_text(encoding="utf-8")
    named = re.findall(r" ((?:tests|benchmarks)/[\w/.]+)[ `]", text)
    assert len(named) > 15 and not [path for path in named if not (ROOT / path).exists()]


def test_the_api_reference_has_every_public_name():
    listed = set(re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE))
    modules = [zoo, zoo.datasets, zoo.plots, likelihoods]
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    assert public - listed == {"zoo.datasets", "zoo.plots"}


def test_the_site_builds_strictly_and_needs_no_network(hook, monkeypatch, tmp_path):
    picture = {"image/png": b64encode((ROOT / "docs/images/overview.png").read_bytes()).decode()}

    def unexecuted(place, sources, environment):
        return [[new_output("display_data", picture)] for _ in sources]

    monkeypatch.setattr(hook("execution"), "executed", unexecuted)
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(tmp_path)))

    for page in ["index", "tutorial", *(f"tasks/{task}" for task in TASKS)]:
        figure = f"{page}_1.png"
        assert (tmp_path / figure).exists()
        assert figure.split("/")[-1] in (tmp_path / f"{page}.html").read_text(encoding="utf-8")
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
