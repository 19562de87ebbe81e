"""The fits and options that `zoo.compare` refuses."""

import pandas as pd
import pytest
import xarray as xr
from rough_fits import rough_fit_alone, with_draws

import zoo


def test_failed_fits_are_refused_or_marked(bandits):
    fits = {"td": bandits["td"], "short": with_draws(bandits["gating"], 30)}
    with pytest.raises(ValueError, match=r"'short' failed its verdict.*allow_failed"):
        zoo.compare(fits, "waic")
    result = zoo.compare(fits, "waic", allow_failed=True)
    assert result["ok"].to_dict() == {"short": False, "td": True}
    assert not result.clear
    assert "'short' failed" in result.statement


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.iloc[1:], "719"),
        (lambda x: x.sort_index(), "'participant' differs"),
        (lambda x: x.assign(choice=x["choice"].mask(x.index == 7, 1 - x["choice"])), "row 7"),
    ],
)
def test_different_trials_are_refused(optima, reaches, change, message):
    other = rough_fit_alone("td", change(reaches))
    with pytest.raises(zoo.DataError, match=f"different trials.*{message}"):
        zoo.compare({"a": optima["td"], "b": other}, "bic")


def test_reordered_participants_are_refused(optima, reaches):
    backwards = pd.CategoricalDtype(sorted(set(reaches["participant"]), reverse=True))
    other = rough_fit_alone("td", reaches.astype({"participant": backwards}))
    with pytest.raises(zoo.DataError, match="categories of 'participant'"):
        zoo.compare({"a": optima["td"], "b": other}, "bic")


def test_different_misses_rts_and_deadlines_are_refused(decisions):
    fixed = {"threshold": 1.5, "ndt": 0.3}

    def fit(data, **options):
        extra = {} if options else {"omission": 0.0}
        return rough_fit_alone("ddm", data, fixed=fixed | extra, **options)

    for other, message in [
        (fit(decisions, misses="ignore"), "treat missed trials differently"),
        (fit(decisions.assign(rt=decisions["rt"] * 0.99)), "'rt' differs"),
        (fit(decisions.assign(deadline=2.0)), "'deadline' differs"),
    ]:
        with pytest.raises(zoo.DataError, match=message):
            zoo.compare({"a": fit(decisions), "b": other}, "bic")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "dic"}, "`criterion` is one of"),
        ({"unit": "subject"}, "`unit` is one of"),
        ({"on": "choices"}, "needs unit='participant'"),
        ({"folds": 5}, "only to criterion='kfold'"),
        ({"criterion": "bic"}, "method='mle'"),
        ({"criterion": "kfold", "unit": "participant", "folds": 10}, "from 2 to 9"),
        ({"criterion": "kfold", "sampler": {"steps": 1}}, "`sampler` takes"),
    ],
)
def test_unsuitable_options_are_refused(bandits, options, message):
    with pytest.raises(ValueError, match=message):
        zoo.compare(bandits, **options)


def test_unsuitable_fits_are_refused(bandits, optima):
    for fits in (list(bandits.values()), bandits["td"], {}, {"a": xr.DataTree()}):
        with pytest.raises(TypeError):
            zoo.compare(fits)
    with pytest.raises(ValueError, match="criterion='bic'"):
        zoo.compare(optima)
    with pytest.raises(ValueError, match="at least 100"):
        zoo.compare({"a": with_draws(bandits["td"], 5)}, allow_failed=True)
