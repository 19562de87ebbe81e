"""`zoo.report`."""

import html
import inspect
import os
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr

from zoo import record, storage
from zoo.api.checking import check
from zoo.comparison.result import Comparison
from zoo.errors import require_count
from zoo.reporting import sections
from zoo.reporting.audit import audit, shared_audit
from zoo.reporting.blocks import Block, Finding, Text
from zoo.reporting.convergence import convergence, convergence_of_several
from zoo.reporting.main_effects import main_effects
from zoo.reporting.methods import comparison_references, methods, references
from zoo.reporting.predictions import run_checks
from zoo.reporting.references import reference_list
from zoo.reporting.subject import subject_of

type _Page = tuple[str, list[Block], dict[str, Iterable[Block]]]

_NO_FITS = Text(
    "A comparison does not hold its fits. Pass them as `fits=` for this section.", "gap"
)


def report(
    result: xr.DataTree | Comparison,
    path: str | os.PathLike[str],
    *,
    fits: Mapping[str, xr.DataTree] | None = None,
    title: str | None = None,
    **checking: Any,
) -> Path:
    """Write one self-contained HTML page about a fit or a comparison, and return its path.

    >>> zoo.report(fit, "fit.html")
    >>> zoo.report(zoo.compare(fits), "models.html", fits=fits)

    It opens with three findings: whether the fit converged, where the model misses the data, and
    the main effects. The data audit, estimates and predictive checks follow, and then methods with
    equations and references. A part that cannot be made says why. Where the task cannot be
    simulated, the checks are one step ahead, and say so.

    Args:
        result: A fit, or the result of `zoo.compare`.
        path: The page, which is replaced whole or not at all.
        fits: For a comparison, the fits that were compared, under the same names.
        title: The page's heading.
        **checking: Options of `zoo.check`, such as `by` or `schedule`. The seed is by default
            the fit's own.
    """
    inspect.signature(check).bind(result, **checking)
    if isinstance(result, Comparison):
        named = _compared(result, fits, checking)
    elif fits is not None:
        raise ValueError("`fits` applies only to the result of zoo.compare.")
    else:
        record.require_fit(result)
        named = {result.attrs["model"]: result}
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"A report's name must end in .html, unlike {target.name!r}.")
    storage.check_writable(target)
    checking["draws"] = require_count("draws", checking.get("draws", 200))
    if named:
        own = next(iter(named.values())).attrs["seed"]
        checking["seed"] = record.settled_seed(checking.get("seed", own))

    if isinstance(result, Comparison):
        heading, lead, parts = _of_comparison(result, named, checking)
    else:
        heading, lead, parts = _of_fit(result, checking)
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["prose"] = _with_code
    template = (files("zoo.reporting") / "page.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        title=title or heading, lead=lead, sections=parts, kind_of=lambda x: type(x).__name__
    )
    storage.write_whole(page.strip().encode(), target)
    return target


def _with_code(text: str) -> str:
    """As HTML. An option's name in backticks is set as code. A formula's backticks must stay."""
    return re.sub(r"`(\w+=?)`", r"<code>\1</code>", html.escape(text))


def _compared(
    result: Comparison, fits: Mapping[str, xr.DataTree] | None, checking: Mapping[str, Any]
) -> dict[str, xr.DataTree]:
    if fits is None:
        if checking:
            raise ValueError(f"`{next(iter(checking))}` is for the checks, which need `fits`.")
        return {}
    if set(fits) != set(result.index):
        raise ValueError(f"`fits` must have the comparison's names, {list(result.index)}.")
    for fit in fits.values():
        record.require_fit(fit)
    return {name: fits[name] for name in result.index}


def _of_fit(fit: xr.DataTree, checking: Mapping[str, Any]) -> _Page:
    checks = run_checks({fit.attrs["model"]: fit}, checking)
    subject = subject_of(fit)
    parts: dict[str, Iterable[Block]] = {
        "Data audit": audit(fit),
        "Verdict": sections.verdict(subject),
        "Estimates": sections.estimates(subject),
        "Predictive checks": checks.section(),
        "Methods": methods(subject, checks.method()),
        "References": reference_list(references(subject)),
    }
    agreement = checks.findings({fit.attrs["model"]: subject})
    lead = [convergence(subject), *agreement, main_effects(subject)]
    return f"Fit of {fit.attrs['model']}", lead, parts


def _of_comparison(
    result: Comparison, fits: Mapping[str, xr.DataTree], checking: Mapping[str, Any]
) -> _Page:
    method, answer, *details = result.statement.splitlines()
    lead: list[Block] = [
        convergence_of_several(result["ok"].to_dict()),
        Finding("Which model is best?", answer, "plain", details, method),
    ]
    subjects = {name: subject_of(fit) for name, fit in fits.items()}
    predictions: Iterable[Block] = []
    if fits:
        checks = run_checks(fits, checking)
        lead += checks.findings(subjects)
        predictions = checks.section()
    about_fits: dict[str, Iterable[Block]] = {
        "Data audit": shared_audit(fits),
        "Verdicts": sections.for_each(subjects, sections.verdict),
        "Estimates": sections.for_each(subjects, sections.summary),
        "Predictive checks": predictions,
        "Methods": sections.for_each(subjects, methods),
    }
    cited = [each for subject in subjects.values() for each in references(subject)]
    cited += comparison_references(result.criterion)
    parts: dict[str, Iterable[Block]] = {
        "Ranking": sections.ranking(result),
        **{name: blocks if fits else [_NO_FITS] for name, blocks in about_fits.items()},
        "References": reference_list(cited),
    }
    return f"Comparison of {', '.join(result.index)}", lead, parts
