"""The result of `zoo.check`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

VALUES = ("observed", "predicted", "lower", "upper", "p_value", "observed_se")
TAKEN = ("model", "statistic", "bin", "trial", "response", "quantile", *VALUES)


@dataclass(frozen=True)
class Display:
    """What a figure must know that the tables do not hold."""

    kind: str = "curves"  # the table that says most
    position: str = "Trial"  # what `trial` counts
    axes: dict[str, tuple[str, str]] = field(default_factory=dict)  # a statistic's y and x


@dataclass(frozen=True, repr=False)
class Check:
    """The result of `zoo.check`: long tables, of which some may be empty.

    Each has `model`, `statistic` and its own labels, and then `observed`; `predicted`, `lower`
    and `upper` (the mean and central 95% of the replications); `p_value`, the share of
    replications above the observed value; and `observed_se`, that value's standard error over
    participants, where it is a mean of theirs. The statistics are `accuracy`, `risky` and `rt` (in
    seconds), as means of participants' means, and `misses`, a count. Where no option is correct
    or risky, `chose <label>` takes their place, or `upper` in a diffusion model. A continuous
    response has its own column's name.

    Attributes:
        conditions: For each combination of the `by` columns.
        contrasts: For each `factor` in `by`, each level less the first (`contrast`).
        curves: By condition and `bin`. `trial` is the bin's mean trial within its context, and
            any column that `along` names has its mean too.
        quantiles: Of RT, by condition, `response` and `quantile`, averaged over participants.
        quantile_curves: The same in each `bin` of trials.
        shares: Each `response`'s share of the answered trials, beside those quantiles.
        rt_bins: Each statistic in each participant's fastest fifth of responses (`bin` 1), and so
            on to the slowest.
        statistics: The task's signature and the user's own, with a `label` for each entry of a
            Series.
        symptoms: Known signs of misfit, over all conditions, such as `misses`, the `slowing of
            errors` or `staying`. Where the model clearly fails, `finding` says how, and what to
            try.
        by: The columns that define the conditions.
        notes: For each model, where its parameters, outcomes and correct answers came from.
        draws: How many replications each model made.
        seed: Gives these results again.
        signature: The names of the `statistics` that come from the task.
        along: The column that the curves run along, if not the trial's position.
    """

    conditions: pd.DataFrame
    contrasts: pd.DataFrame
    curves: pd.DataFrame
    quantiles: pd.DataFrame
    quantile_curves: pd.DataFrame
    shares: pd.DataFrame
    rt_bins: pd.DataFrame
    statistics: pd.DataFrame
    symptoms: pd.DataFrame
    by: tuple[str, ...]
    notes: dict[str, tuple[str, ...]]
    draws: int
    seed: int
    signature: tuple[str, ...] = ()
    along: str | None = None
    display: Display = field(default_factory=Display)

    @property
    def findings(self) -> dict[str, list[str]]:
        """For each model, the known misfits that it shows, each with any remedy."""
        rows = self.symptoms[self.symptoms["finding"] != ""]
        return {name: list(rows.loc[rows["model"] == name, "finding"]) for name in self.notes}

    def __repr__(self) -> str:
        parts = []
        for table in (self.conditions, self.contrasts, self.statistics):
            if len(table):
                parts.append(self.readable(table).round(3).to_string(index=False))
        parts += [f"{name}: {' '.join(each)}" for name, each in self.notes.items()]
        parts += [f"{name} misfits. {x}" for name, each in self.findings.items() for x in each]
        return "\n\n".join(parts)

    def readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of the tables, with p-values as text that claims no more than the draws can show."""
        table = table.drop(columns="observed_se", errors="ignore")  # It is no part of the test.
        return table.assign(p_value=[p_text(each, self.draws) for each in table["p_value"]])


def p_text(share: float, draws: int) -> str:
    """If no replication lies beyond the observed value, the p-value is only known to be small."""
    if np.isnan(share):
        return ""
    least = float(f"{1 / draws:.3g}")
    if share == 0:
        return f"< {least:g}"
    if share == 1:
        return f"> {1 - least:.10g}"
    return f"{share:.{max(3, len(str(draws)))}f}"
