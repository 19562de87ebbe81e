"""Sweeps against long runs of NUTS, on the first paper's real data."""

import arviz as az
import numpy as np
import pytest
import xarray as xr

import zoo

pytestmark = pytest.mark.slow
# One participant's two peaks can fail NUTS's verdict. Its Monte Carlo errors allow for that.
long_nuts = pytest.mark.filterwarnings("ignore::zoo.ConvergenceWarning")


def require_agreement(ours, theirs):
    names = [x for x, each in ours.posterior.data_vars.items() if "participant" not in each.dims]
    names = [each for each in names if each not in ("typical", "participant_partial")]  # repeats
    tables = [az.summary(each, var_names=names, round_to="none") for each in (ours, theirs)]
    for name in ("mean", "sd"):
        errors = np.hypot(*(each[f"mcse_{name}"] for each in tables))
        scores = (tables[0][name] - tables[1][name]) / errors
        print(len(scores), f"{name}s, the furthest {scores.abs().max():.1f} errors apart")
        print(scores.abs().nlargest(3).round(1).to_dict())
        assert scores.abs().max() < 4 and (scores**2).mean() < 2


def fits_of(*arguments, seeds, **options):
    return [zoo.fit(*arguments, seed=seed, progress=False, **options) for seed in seeds]


def pooled(fits):
    chains = xr.concat([each.posterior.to_dataset() for each in fits], "chain")
    return xr.DataTree.from_dict({"posterior": chains.assign_coords(chain=range(4 * len(fits)))})


def require_equal_shares(name, events):
    shares, errors = [x.mean().item() for x in events], [az.mcse(x.values * 1.0) for x in events]
    print(f"the {name}'s share:", shares, errors)
    assert abs(shares[0] - shares[1]) < 3 * np.hypot(*errors)


@pytest.mark.parametrize(("options", "seeds"), [({}, range(1, 7)), ({"correlate": True}, [1])])
def test_a_softmax_model_agrees_with_nuts(fontanesi, options, seeds):
    data, how = fontanesi.query("experiment <= 2"), {"seeds": seeds, **options}
    ours = fits_of("td", data, method="sweeps", draws=3000, **how)
    theirs = fits_of("td", data, method="nuts", draws=4000, target_accept=0.95, **how)
    require_agreement(pooled(ours), pooled(theirs))


@long_nuts
def test_the_rlddm_and_its_participants_second_tops_agree_with_nuts(fontanesi):
    data = fontanesi.query("experiment == 4")
    runs = fits_of("rlddm", data, draws=2500, seeds=range(1, 5))
    assert all(each.attrs["method"] == "sweeps" and zoo.diagnose(each).ok for each in runs)
    fits = pooled(runs), *fits_of("rlddm", data, method="nuts", draws=12_000, seeds=[1])
    require_agreement(*fits)

    # The peaks of the non-decision time lie at 0.55 s and 0.62 s.
    upper = [each.posterior["ndt"].sel(participant=68) > 0.586 for each in fits]
    require_equal_shares("upper peak", upper)
    assert all(0.02 < share < 0.98 for share in upper[0].mean("draw"))

    # Untempered, a run can give this shelf a quarter of its share.
    where = {"participant": 76, "varying_term": "ndt_context[Intercept]"}
    shelf = [each.posterior["participant_value"].sel(where) < -0.02 for each in fits]
    require_equal_shares("shelf", shelf)
    assert shelf[0].values.reshape(len(runs), -1).mean(1).min() > shelf[1].mean() / 2
