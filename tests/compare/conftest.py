"""Small simulated studies and their fits. One process runs this folder, and so makes each once."""

import numpy as np
import pandas as pd
import pytest
from rough_fits import QUIET, rough_fit

import zoo


@pytest.fixture(scope="session")
def reaches():
    truth = {"alpha_hit": 0.4, "alpha_miss": 0.1, "inverse_temperature": 12}
    data = zoo.simulate("gating", zoo.datasets.reaching_task(3, trials=80), truth, seed=1)
    data["participant"] = "p" + data["participant"].astype(str)
    data.loc[[5, 200], ["choice", "outcome"]] = np.nan
    return data.sample(frac=1, random_state=1)


@pytest.fixture(scope="session")
def bandits(reaches):
    return {name: zoo.fit(name, reaches, **QUIET) for name in ("td", "gating")}


@pytest.fixture(scope="session")
def by_trial(bandits):
    return zoo.compare(bandits)


@pytest.fixture(scope="session")
def optima(reaches):
    return {name: zoo.fit(name, reaches, method="mle", seed=1) for name in ("td", "gating")}


@pytest.fixture(scope="session")
def decisions():
    design = pd.DataFrame({"participant": np.arange(6).repeat(30), "deadline": 1.6})
    truth = {"drift": dict(enumerate(np.linspace(0.2, 1.8, 6))), "threshold": 1.5, "ndt": 0.3}
    data = zoo.simulate("ddm", design, truth, seed=1)
    assert data["choice"].isna().any()
    return data.assign(outcome=np.where(data["choice"].isna(), np.nan, data["choice"]))


@pytest.fixture(scope="session")
def drifts(decisions):
    """Only the drift is free, so a participant's integral can be done on a grid."""
    fixed = {"threshold": 1.5, "ndt": 0.3, "omission": 0.0}
    return rough_fit("ddm", decisions, fixed=fixed, draws=500, tune=300, chains=4)
