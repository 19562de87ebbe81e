import base64
from collections import defaultdict
from html.parser import HTMLParser

import numpy as np
import pytest
from claims import text_of
from matplotlib.figure import Figure

import zoo
from zoo.checks.result import p_text
from zoo.inference import verdict
from zoo.reporting import blocks, methods
from zoo.reporting.subject import subject_of

AWKWARD = ["<script>", "=1+1", "007", "Zoë", "$x$", "_a"]


class Page(HTMLParser):
    """A report as a browser parses it: its tags, each section's text, and its table rows."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self.section = [], [], defaultdict(str), ""
        self.inside = None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.inside = tag
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.inside = None

    def handle_data(self, text):
        if self.inside == "h2":
            self.section = text
        if self.inside in ("td", "th"):
            self.rows[-1][-1] += text
        self.text[self.section] += text

    def row(self, *start):
        return next(row for row in self.rows if tuple(row[: len(start)]) == start)


@pytest.fixture(scope="module")
def data():
    table = zoo.datasets.load("valence_feedback").query("participant <= 6 and session == 1")
    return table.assign(participant=np.array(AWKWARD)[table["participant"] - 1])


@pytest.fixture(scope="module")
def sampled(data):
    with pytest.warns(zoo.ConvergenceWarning):
        return zoo.fit(
            "td",
            data,
            formulas={"alpha": "valence + (1 + valence | participant)"},
            priors={"alpha": {"mean": -0.25, "spread": 0.125, "terms": {"valence": (0.1, 0.2)}}},
            draws=50,
            tune=100,
            chains=2,
            seed=7,
            progress=False,
        )


@pytest.fixture(scope="module")
def page(sampled, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "fit.html"
    return Page(zoo.report(sampled, path, title="<script>alert(1)</script>", draws=20))


@pytest.fixture(scope="module")
def optimised(data):
    return zoo.fit("td", data, method="mle", fixed={"inverse_temperature": 3}, seed=1)


def test_the_page_needs_nothing_from_outside(page):
    assert not {tag for tag, _ in page.tags} & {"script", "link", "iframe", "object"}
    images = [own["src"] for _, own in page.tags if "src" in own]
    assert len(images) == 5
    for source in images:
        assert base64.b64decode(source.removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert all(own["href"].startswith("#") for _, own in page.tags if "href" in own)


def test_labels_stay_text(page, data):
    assert "<script>alert(1)</script>" in page.text[""]
    for name in AWKWARD:
        missed = data.loc[data["participant"] == name, "choice"].isna().sum()
        assert page.row(name)[1:3] == ["96", str(missed)]


def test_the_numbers_are_the_fits_own(page, sampled):
    own = zoo.summary(sampled).loc["inverse_temperature", ["mean", "sd", "lower", "upper"]]
    assert page.row("inverse_temperature")[1:5] == [f"{value:.3f}" for value in own]
    first = zoo.check(sampled, draws=20, seed=7).contrasts.iloc[0]
    shown = page.row("td", "accuracy", "valence")[4:8]
    expected = first[["observed", "predicted", "lower", "upper"]].astype(float)
    np.testing.assert_allclose(list(map(float, shown)), expected, atol=5e-4)


def test_a_failed_verdict_is_at_the_top_and_in_the_methods(page, sampled):
    assert "failed its verdict" in page.text[""]
    assert zoo.diagnose(sampled).problems[0].replace("`", "") in page.text[""]
    assert "these numbers may be wrong" in page.text[""]
    assert "DID NOT MEET" in page.text["Methods"]


def test_the_methods_give_the_settings_priors_versions_and_citations(page):
    for fact in ("576 trials from 6 participants", "2 chains of 50 draws", "seed 7", "pymc 6."):
        assert fact in page.text["Methods"]
    assert "compared the data with 20 simulated data sets." in page.text["Methods"]
    assert page.row("alpha", "probit", "Intercept")[3:] == [
        "Normal(-0.25, 0.8)",
        "HalfNormal(0.125)",
        "LKJ(1), set 1",
    ]
    assert page.row("alpha", "probit", "valence")[3:] == [
        "Normal(0.1, 0.2)",
        "HalfNormal(0.3)",
        "LKJ(1), set 1",
    ]
    assert zoo.card("td").citation in page.text["References"]
    assert "@incollection{rescorla1972," in page.text["References"]
    assert sum(tag == "math" for tag, _ in page.tags) == len(zoo.card("td").equations)


def test_priors_are_listed_only_where_they_were_used(data, optimised):
    assert not any(isinstance(x, blocks.Table) for x in methods.methods(subject_of(optimised)))
    assert "without priors" in text_of(optimised)
    assert "We fixed inverse_temperature at 3." in text_of(optimised)
    fit = zoo.fit("td", data, method="map", priors={"alpha": (0, 2)}, seed=1)
    *_, priors = methods.methods(subject_of(fit))
    assert priors.rows[0] == ["alpha", "probit", "Intercept", "Normal(0, 2)"]


def test_a_section_that_cannot_be_made_says_why(optimised, tmp_path, caplog):
    foreign = optimised.copy()
    foreign.attrs["model"] = "theirs"
    page = Page(zoo.report(foreign, tmp_path / "fit.html"))
    reason = "could not be made. No model is called 'theirs'"
    assert reason in page.text["Predictive checks"] and reason in caplog.text
    assert page.row("parameter")[:3] == ["parameter", "mean", "se"]
    assert page.row("inverse_temperature")[1:] == ["3.000", "", "", "", "fixed"]


def test_a_comparison_with_and_without_its_fits(data, optimised, tmp_path):
    other = zoo.fit("td", data, method="mle", fixed={"inverse_temperature": 9}, seed=1)
    fits = {"<b>": optimised, "_b": other}
    result = zoo.compare(fits, "bic")
    alone = Page(zoo.report(result, tmp_path / "alone.html"))
    method, conclusion, *_ = result.statement.splitlines()
    assert "lear winner" in conclusion
    assert alone.text[""].index(conclusion) < alone.text[""].index(method)
    assert alone.row("<b>")[1] == f"{result.loc['<b>', 'bic']:,.3f}"
    assert "Pass them as fits=" in alone.text["Methods"]
    whole = Page(zoo.report(result, tmp_path / "whole.html", fits=fits, draws=5, by="valence"))
    assert all(f"inverse_temperature at {x}." in whole.text["Methods"] for x in (3, 9))
    assert whole.row("_b", "accuracy", "valence")
    with pytest.raises(ValueError, match="comparison's names"):
        zoo.report(result, tmp_path / "wrong.html", fits={"<b>": optimised})


def test_an_anova_has_cell_means_and_bayes_factors(data, tmp_path):
    coded = data.assign(group=np.where(data["valence"] == "reward", "007", "<i>"))
    settings = {"draws": 50, "tune": 50, "chains": 2, "seed": 1, "progress": False}
    with pytest.warns(zoo.ConvergenceWarning):
        fit = zoo.fit("anova", coded, response="rt", factors=["group"], **settings)
    page = Page(zoo.report(fit, tmp_path / "anova.html", draws=10))
    assert page.row("rt", "<i>")[2] == f"{zoo.summary(fit)['mean'][1]:.3f}"
    factor = zoo.bayes_factors(fit).set_index("terms").loc["group", "log_bf"]
    assert page.row("group")[1] == blocks.cell(factor)
    assert "12 cell means of rt" in page.text["Methods"]
    assert ["group", "0.5"] in page.rows


def test_mistakes_write_nothing(optimised, tmp_path):
    with pytest.raises(zoo.DataError, match="'colour' is missing"):
        zoo.report(optimised, tmp_path / "fit.html", by="colour")
    with pytest.raises(TypeError, match="colour"):
        zoo.report(optimised, tmp_path / "fit.html", colour="red")
    with pytest.raises(ValueError, match=r"must end in \.html"):
        zoo.report(optimised, tmp_path / "fit.nc")
    with pytest.raises(FileNotFoundError, match="no folder"):
        zoo.report(optimised, tmp_path / "absent" / "fit.html")
    assert not list(tmp_path.iterdir())


def test_a_small_number_is_not_shown_as_zero():
    assert list(map(blocks.cell, [0.0, 2e-5, -0.0042, 1234.5, np.nan, "007"])) == [
        *("0.000", "2.00e-05", "-0.00420", "1,234.500", "", "007")
    ]


@pytest.fixture(scope="module")
def decisions():
    design = zoo.datasets.valence_task(6, sessions=1)
    return zoo.simulate(
        "ddm", design, {"drift": 1, "threshold": 1.5, "ndt": 0.3, "omission": 0}, seed=1
    )


def test_the_top_says_what_the_verdict_is_about_and_when_the_model_misses(decisions, tmp_path):
    def top(**options):
        fit = zoo.fit("ddm", decisions, method="map", seed=1, **options)
        assert zoo.diagnose(fit).ok
        page = Page(zoo.report(fit, tmp_path / "fit.html"))
        assert "The optimiser converged" in page.text[""] and "passed" not in page.text[""]
        return page

    assert "misses the data" not in top().text[""]
    wrong = top(fixed={"drift": -1})
    assert "The model misses the data" in wrong.text[""]
    p_values = {row[-1] for row in wrong.rows if row[0] == "ddm"}
    assert "< 0.005" in p_values and not p_values & {"0.000", "1.000"}


def test_a_printed_check_gives_a_bound_for_a_p_value_of_zero(decisions):
    fit = zoo.fit("ddm", decisions, method="map", fixed={"drift": -1}, seed=1)
    result = zoo.check(fit, seed=1)
    assert (result.conditions["p_value"] == 0).any()
    last_cells = [line[-7:].strip() for line in repr(result).splitlines()]
    assert "< 0.005" in last_cells and not {"0.0", "0.000"} & set(last_cells)


def test_without_a_schedule_the_checks_are_one_step_ahead_and_say_so(tmp_path):
    design = zoo.datasets.reaching_task(2, trials=120)[["participant", "trial"]]
    early = design["trial"] <= 60
    design = design.assign(payoff_1=np.where(early, 1, 0), payoff_2=np.where(early, 0, 1))
    trials = zoo.simulate("td", design, {"alpha": 0.3, "inverse_temperature": 2}, seed=1)
    fit = zoo.fit("td", trials.drop(columns=["payoff_1", "payoff_2"]), method="map", seed=1)
    with pytest.raises(zoo.DataError, match="schedule"):
        zoo.check(fit, draws=20)
    page = Page(zoo.report(fit, tmp_path / "fit.html", draws=20))
    assert "one-step-ahead checks" in page.text[""]
    assert "These checks are one step ahead" in page.text["Predictive checks"]
    expected = zoo.check(fit, draws=20, seed=1, one_step_ahead=True).conditions.iloc[0]
    assert blocks.cell(expected["predicted"]) in page.row("td", expected["statistic"])


def test_the_verdict_is_reached_once(sampled, tmp_path, monkeypatch):
    calls, judge = [], verdict.judge_draws
    monkeypatch.setattr(verdict, "judge_draws", lambda *draws: calls.append(1) or judge(*draws))
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    zoo.report(sampled, tmp_path / "fit.html", draws=2)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("share", "draws", "text"),
    [
        (0, 200, "< 0.005"),
        (1, 200, "> 0.995"),
        (0, 30, "< 0.0333"),
        (0.0025, 200, "0.003"),
        (0.0001, 5000, "0.0001"),
        (np.nan, 200, ""),
    ],
)
def test_a_p_value_claims_no_more_than_its_draws_can_show(share, draws, text):
    assert p_text(share, draws) == text
