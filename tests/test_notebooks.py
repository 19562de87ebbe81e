"""Every notebook, with fewer people, draws and replications than the site shows."""

import jupytext
import pytest
from examples import LONG, ROOT, reader, reduced, short_chains  # noqa: F401

import zoo

SLOW = ["accumulator_rivals"]  # It makes 17 fits, of seven models.
NOTEBOOKS = [
    pytest.param(path.stem, marks=LONG if path.stem in SLOW else [])
    for path in sorted(ROOT.glob("notebooks/*.py"))
]


def learning_drives_the_drift(intervals, **_):
    """As in the paper, experiment 2 has a higher scale than 3. The prior gives each -0.6 to 2.6."""
    drift = intervals.loc["drift_scale"]
    narrowed = (drift["upper"] - drift["lower"] < 2).all()
    middle = (drift["lower"] + drift["upper"]) / 2
    return intervals.shape == (12, 4) and narrowed and middle[2] - middle[3] > 0.5


# What each notebook must still find at this size, from its variables.
FINDINGS = {
    "quick_start": lambda estimates, truth, **_: estimates["ndt"].corr(truth["ndt"]) > 0.9,
    "valence_and_feedback": learning_drives_the_drift,
    "accumulator_rivals": lambda comparison, **_: (
        comparison.loc["collapsing", "elpd"] > comparison.loc["plain", "elpd"] + 10
    ),
    "credit_assignment": lambda comparison, slope, **_: (
        comparison.index[0] == "gating" and slope.quantile(0.975) < 0
    ),
    "patients_and_reliability": lambda effects, reliability, two_stage, **_: (
        (effects["upper"] < 0).tolist() == [True, True, False]
        and two_stage < reliability["mean"].item()
        and abs(reliability["mean"].item() - 0.8) < 0.2
    ),
    "recovery_study": lambda individuals, **_: (
        individuals.groupby("trials")["rmse"].sum().idxmin() == 400
    ),
    "own_model": lambda fit, **_: abs(zoo.summary(fit).loc["eta", "mean"] - 0.4) < 0.1,
    "wiener_in_pymc": lambda fit, **_: abs(fit.posterior["threshold"].mean() - 1.6) < 0.15,
}


@short_chains
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_and_reaches_its_finding(name, reduced):  # noqa: F811
    notebook, thumbnails = jupytext.read(ROOT / "notebooks" / f"{name}.py"), []
    for number, cell in enumerate(notebook.cells, start=1):
        if cell.cell_type == "code":
            figures = reduced.run(cell.source, f"{name}, cell {number}")
            thumbnails += [figures] * ("thumbnail" in cell.metadata.get("tags", []))
    assert thumbnails == [1]
    assert FINDINGS[name](**reduced.names)
