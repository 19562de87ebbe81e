"""Holds each number in a methods text against its fit, by another route than the text's own."""

import re
from importlib.metadata import version
from itertools import combinations

import arviz as az
import numpy as np
import pytest
from scipy import stats

import zoo
from zoo import record
from zoo.hierarchy.draws import log_priors
from zoo.hierarchy.structure import labels
from zoo.inference import verdict
from zoo.inference.stored import hierarchy_draws, problem_of
from zoo.reporting import methods
from zoo.reporting.subject import subject_of
from zoo.table.factors import as_text

NUMBER = r"(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?)"


def text_of(fit):
    return " ".join(methods.sentences(subject_of(fit)))


class Claims:
    """`rest` is the text without the claims that have been found true."""

    def __init__(self, fit, text):
        self.fit, self.rest, self.table = fit, text, zoo.trials(fit)
        self.options, self.run = record.recorded(fit, "options"), record.recorded(fit, "run")

    def quote(self, words):
        assert words in self.rest, words
        self.rest = self.rest.replace(words, " ")

    def hold(self, pattern, *values, within=0):
        """`pattern` has # for each number. It must be in the text, with these values."""
        found = re.search(pattern.replace("#", NUMBER), self.rest)
        assert found, (pattern, self.rest)
        stated = [float(each.replace(",", "")) for each in found.groups()]
        assert stated == pytest.approx(list(values), rel=1e-5, abs=within), found[0]
        self.rest = self.rest.replace(found[0], " ", 1)


def require_every_number_true(fit, text=None):
    claims = Claims(fit, text or text_of(fit))
    _software(claims)
    _citations(claims)
    if "cell_mean" in fit["observed_data"]:
        _cells(claims)
    else:
        _trials(claims)
        _learning(claims)
        _timing(claims)
    if fit.attrs["method"] not in ("map", "mle"):
        _sampling(claims)
        _convergence(claims)
    else:
        claims.hold("up to # starting", claims.run["starts"])
        claims.hold("a #% interval from their ranks", 95)
        claims.hold("a #% t interval", 95)
    # A digit within a name, such as alpha_2, is no number.
    assert not re.findall(r"(?<!\w)\d.{0,30}", claims.rest), claims.rest


def _software(claims):
    claims.hold("the random seed #", claims.fit.attrs["seed"])
    for name, number in record.recorded(claims.fit, "versions").items():
        assert claims.fit.attrs["format_version"] == 1 or number == version(name)
        claims.quote(f"{name} {number}")


def _citations(claims):
    """Each work that is cited must be among the references, by its first author and year."""
    card = zoo.card(claims.fit.attrs["model"])
    if card.description:
        claims.rest = re.sub(re.escape(card.description), " ", claims.rest, flags=re.IGNORECASE)
    references = methods.references(subject_of(claims.fit))
    cited = r"is based on (\S+?),? [^(]*\((\d{4})\)|\((\S+) (?:et al\. |& \w+ )?(\d{4})\)"
    for found in list(re.finditer(cited, claims.rest)):
        author, year = filter(None, found.groups())
        assert any(x.startswith(author) and f"({year})" in x for x in references), found[0]
        claims.quote(found[0])


def _cells(claims):
    table, response = claims.table, claims.options["response"]
    cells = table.groupby(["participant", *claims.options["factors"]], observed=True)[response]
    counts = cells.mean().count(), table["participant"].nunique()
    claims.hold(f"to # cell means of {response} from # participants", *counts)


def _trials(claims):
    table, fit = claims.table, claims.fit
    claims.hold("to # trials from # participants?", len(table), table["participant"].nunique())
    if (scored := fit["observed_data"].sizes["trial"]) == len(table):
        claims.quote("all of which entered")
    else:
        claims.hold(", # of which entered", scored)
    if listed := re.search(r"The options were coded (.*?)\.(?: |$)", claims.rest):
        declared = zoo.card(fit.attrs["model"]).task.options
        labels = sorted(declared or table["choice"].dropna().unique())
        assert [float(each) for each in re.split(", | and ", listed[1])] == labels
        claims.quote(listed[0])
    if "forced trials" in claims.rest:
        offered = table.filter(regex=r"^option_\d+$").count(axis=1)
        claims.hold("# forced trials", (offered < 2).sum())
    summary = zoo.summary(fit)
    for name, value in summary.loc[summary["fixed"], "mean"].items():
        claims.hold(rf"\b{name} at #", value)
    stated = {}
    for found in re.finditer(r"link scale, (.*?) had the regression formula (.*?)\. ", claims.rest):
        stated |= dict.fromkeys(re.split(", | and ", found[1]), found[2])
        claims.quote(found[0])
    assert stated == claims.options["formulas"]
    estimated = [name for name in summary.index[~summary["fixed"]] if "[" not in name]
    found = re.search(r"We estimated (.*?)\.(?: |$)", claims.rest)[1]
    # What stands in brackets is each parameter's meaning, from its card.
    assert re.split(", | and ", re.sub(r" \(.*?\)(?=,| and|$)", "", found)) == estimated
    claims.quote(f"We estimated {found}")
    if "participant_sd" in fit["posterior"]:
        listed = re.search("Participants differed in (.*?), each", claims.rest)[1]
        varying = zoo.effects(fit, "participant_sd")[["parameter", "term"]].to_numpy()
        named = [name if term == "Intercept" else f"{name}[{term}]" for name, term in varying]
        if listed == "every parameter":
            assert list(dict.fromkeys(named)) == estimated
        else:
            assert all(each in listed for each in named)
        _covariance(claims)
        claims.rest = re.sub(r"(Participants|Experiments) differed in .*?\. ", " ", claims.rest)


def _covariance(claims):
    """The priors that the text states must give the log densities that the model has."""
    posterior, draws = claims.fit["posterior"].to_dataset(), hierarchy_draws(claims.fit)
    logs = log_priors(problem_of(claims.fit).structure, draws)
    pairs = posterior["term_pair"].values.tolist() if "term_pair" in posterior else []
    assert ("independently normal on" in claims.rest) == (not pairs)
    if pairs:
        found = re.search(rf"LKJ\({NUMBER}\) prior, .*? terms: (.*?)\. Others", claims.rest)
        sets = [re.split(r", (?![^(]*\))", each) for each in found[2].split("; ")]
        sets = [[x if "[" in x else f"{x}[Intercept]" for x in each] for each in sets]
        # Under LKJ, a C-vine's partial correlation has a shape set by how many terms are left.
        shapes = {
            f"{each[first]} with {each[second]}": float(found[1]) + (len(each) - 2 - first) / 2
            for each in sets
            for first, second in combinations(range(len(each)), 2)
        }
        assert sorted(shapes) == sorted(pairs)
        shape = [shapes[each] for each in pairs]
        stated = stats.beta.logpdf(draws["participant_partial"], shape, shape)
        np.testing.assert_allclose(stated.sum(1), logs["participant_partial"], atol=1e-9)
        claims.quote(found[0])
    if "group_term" in posterior:
        rows = zoo.effects(claims.fit, "participant_sd").query("group != ''")
        common = posterior["participant_sd"].sel(varying_term=labels(rows)).values
        sentences = set()
        for name, groups in rows.groupby("parameter")["group"]:
            listed = re.escape("; ".join(groups.unique()))
            found = re.search(
                rf"SDs of [\w, ]*\b{name}\b.*? group \({listed}\).*? SD of {NUMBER}", claims.rest
            )
            median = common.reshape(-1, len(rows))
            stated = stats.lognorm.logpdf(draws["participant_group_sd"], float(found[1]), 0, median)
            np.testing.assert_allclose(stated.sum(1), logs["participant_group_sd"])
            sentences.add(found[0])
        for sentence in sentences:
            claims.quote(sentence)


def _learning(claims):
    """The starts are read off the latent variables, on each stream's first trial."""
    table, card = claims.table, zoo.card(claims.fit.attrs["model"])
    scale = claims.options.get("outcome_scale", 1)
    if card.takes_outcomes or "outcome_scale" in claims.options:
        if scale == 1:
            claims.quote("Outcomes kept their own units.")
        else:
            claims.hold("Outcomes were divided by #", scale)
    if not card.learns:
        return
    keys = ["participant", *(name for name in card.task.streams if name in table)]
    latents = zoo.latents(claims.fit, draws=2).reset_index(drop=True)
    ordered = table.reset_index(drop=True)
    ordered = ordered.sort_values("trial") if "trial" in table else ordered
    first = latents.loc[ordered.drop_duplicates(keys).index]
    claims.hold(r"\(# sequences? of trials\)", len(first))
    starts = re.search(r"Before learning, (.*?)\.(?: |$)", claims.rest)[1]
    if "from a starting value of" in starts:
        claims.hold("from a starting value of #", claims.options["initial_value"])
    for start in starts.split("; "):
        found = re.fullmatch(rf"(so each option's )?([\w, ]+) (?:was|were) {NUMBER}(.*)", start)
        if found:
            in_outcome_units = found[1] or found[4]
            names = re.sub(", | and ", "|", found[2])
            values = first.filter(regex=rf"^({names})(_\d+)?$")
            assert not values.empty, start
            values = values.stack().dropna() * (scale if in_outcome_units else 1)
            np.testing.assert_allclose(values, float(found[3]), rtol=1e-5, atol=1e-9, err_msg=start)
            claims.rest = claims.rest.replace(start, " ", 1)


def _timing(claims):
    table, options = claims.table, claims.options
    if options.get("contaminant"):
        claims.hold("A fixed #% of responses", 100 * options["contaminant"])
        if re.search(r"time up to \d", claims.rest):
            claims.hold("time up to # s", options.get("stray_window", table["rt"].max()))
    observed = zoo.card(claims.fit.attrs["model"]).observed[0]
    if missed := table[observed].isna().sum():
        claims.hold("# (?:missed|unrated) trials of #", missed, len(table))
    if "rt_range" in options:
        limits = [each for each in options["rt_range"] if each < np.inf]
        assert table["rt"].dropna().between(*options["rt_range"]).all()
        claims.hold("an RT from # to # s" if limits[1:] else "an RT of # s or more", *limits)
    if "upper boundary was" in claims.rest:
        claims.quote(f"the upper boundary was {_upper_boundary(claims)}.")
    if "omission" in claims.fit["posterior"]:
        assert "omission rate" in claims.rest


def _upper_boundary(claims):
    """Read off the latent drifts: they have the fitted sign where the upper option is correct."""
    table, fit = claims.table, claims.fit
    fitted = zoo.estimates(fit)["drift"].loc[table["participant"]].to_numpy()
    rising = table[zoo.latents(fit, draws=20)["drift"].to_numpy() * fitted > 0]
    correct = rising[claims.options["correct"]]
    if "option_1" in table:
        return max(("option_1", "option_2"), key=lambda name: (rising[name] == correct).sum())
    return f"the choice {as_text(correct.mode()[0])}"


def _sampling(claims):
    run, sizes = claims.run, claims.fit["posterior"].sizes
    claims.hold("acceptance rate of #", run["target_accept"])
    if claims.fit.attrs["method"] == "sweeps":
        said = "# chains? of # draws, # sweeps? apart, after #"
        claims.hold(said, sizes["chain"], sizes["draw"], run["thinning"], run["tune"])
        if run["tempered"]:
            claims.hold("added for # participant", len(run["tempered"]))
        if run["first_sweeps"] < sizes["draw"] * run["thinning"]:
            claims.hold("not converged after # sweeps", run["first_sweeps"])
    else:
        claims.hold("# chains? of # draws after #", sizes["chain"], sizes["draw"], run["tune"])
        if run["attempts"] > 1:
            claims.hold("followed # runs?", run["attempts"] - 1)
        if run.get("first_draws", sizes["draw"]) < sizes["draw"]:
            claims.hold("not converged after # draws", run["first_draws"])
    claims.hold("central #% intervals", 95)


def _convergence(claims):
    posterior = claims.fit["posterior"].to_dataset()
    shared = posterior.drop_dims("participant", errors="ignore")

    def extreme(pick, found):
        return pick(np.concatenate([each.values.ravel() for each in found.data_vars.values()]))

    claims.hold("R-hat +was #", extreme(max, az.rhat(shared)), within=5.1e-4)
    claims.hold("# in the bulk", extreme(min, az.ess(shared)), within=0.51)
    tails = [az.ess(shared, method="quantile", prob=each) for each in (0.025, 0.05, 0.95, 0.975)]
    claims.hold("# in the tails", min(extreme(min, each) for each in tails), within=0.51)
    diverging = claims.fit["sample_stats"]["diverging"].values
    claims.hold("# of # draws (?:diverged|were stuck)", diverging.sum(), diverging.size)
    claims.hold("at most #, or # for a", verdict.MAX_RHAT, verdict.MAX_PARTICIPANT_RHAT)
    claims.hold("at least # effective", verdict.MIN_ESS)
    claims.hold("at most #% (?:divergent|stuck)", 100 * verdict.MAX_DIVERGENT_SHARE)
    assert ("DID NOT MEET" in claims.rest) != zoo.diagnose(claims.fit).ok
