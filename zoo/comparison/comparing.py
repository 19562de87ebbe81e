"""`zoo.compare`."""

from collections.abc import Mapping

import xarray as xr

from zoo import record
from zoo.comparison import predictive, refusals
from zoo.comparison.entries import Entry
from zoo.comparison.result import Comparison
from zoo.comparison.scores import score_of


def compare(
    fits: Mapping[str, xr.DataTree],
    criterion: str = "loo",
    unit: str = "trial",
    *,
    allow_failed: bool = False,
) -> Comparison:
    """Rank models that were fitted to the same data.

    >>> zoo.compare({"gating": gating, "td": td})
    """
    if criterion not in ("loo", "waic") or unit != "trial":
        raise ValueError("`criterion` is 'loo' or 'waic', and `unit` is 'trial'.")
    for each in fits.values():
        record.require_fit(each)
    entries = [Entry(name, fit) for name, fit in fits.items()]
    for entry in entries:
        refusals.require_method(entry, criterion)
        refusals.require_comparable(entries[0], entry)
    failed = refusals.failed_verdicts(entries, allow_failed)
    unit = "cell" if entries[0].is_anova and unit == "trial" else unit
    scores = {each.name: score_of(each, criterion, unit, 0) for each in entries}
    return predictive.ranked(scores, entries[0], criterion, unit, failed)
