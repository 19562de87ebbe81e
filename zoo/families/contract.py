"""What a family of models must offer: to fit, summarise, score, predict and describe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from zoo.checks.reduction import OwnStatistics, Tables, Wanted
from zoo.comparison.entries import Entry
from zoo.inference.verdict import Verdict
from zoo.simulation.prediction import Request
from zoo.simulation.study import Model

if TYPE_CHECKING:
    import pymc as pm

type Captioned = tuple[str, pd.DataFrame]


class Family(Protocol):
    """Models that are fitted to one kind of data, and whose fits have one layout.

    Attributes:
        methods: The values of `method` that it takes.
        backends: The values of `backend` that it takes.
        options: The options of `zoo.fit` that shape its models.
        required: Those among them that have no default.
        tables: The public calls that give a table of its fits.
    """

    methods: Sequence[str]
    backends: Sequence[str]
    options: Sequence[str]
    required: Sequence[str]
    tables: Sequence[str]

    def fit(
        self,
        model: str,
        table: pd.DataFrame,
        options: Mapping[str, Any],
        *,
        method: str,
        seed: int,
        notes: Sequence[str],
        **settings: Any,
    ) -> tuple[xr.DataTree, Verdict]:
        """`settings` are the sampler's or the optimiser's."""

    def build(self, model: str, table: pd.DataFrame, options: Mapping[str, Any]) -> pm.Model:
        """The model that `fit` samples."""

    def summary(self, fit: xr.DataTree) -> pd.DataFrame:
        """As `zoo.summary`."""

    def effects(self, fit: xr.DataTree, level: str) -> pd.DataFrame:
        """As `zoo.effects`, without the Bayes factors."""

    def bayes_factors(self, fit: xr.DataTree) -> pd.DataFrame:
        """Those columns of `zoo.effects`, for the population of a sampled fit."""

    def contrasts(self, fit: xr.DataTree, factor: str | None, by: Sequence[str]) -> pd.DataFrame:
        """As `zoo.contrasts`."""

    def estimates(self, fit: xr.DataTree) -> pd.DataFrame:
        """As `zoo.estimates`."""

    def entry(self, name: str, fit: xr.DataTree, choices_only: bool) -> Entry:
        """The fit as a comparison scores it."""

    def log_likelihood(self, fit: xr.DataTree) -> xr.DataArray:
        """Shaped (chain, draw, observation), with the labels of `observed_data`."""

    def predict(self, model: Model, request: Request, rng: np.random.Generator) -> xr.Dataset:
        """As `zoo.predict`."""

    def check(
        self,
        fit: xr.DataTree,
        request: Request,
        wanted: Wanted,
        own: OwnStatistics,
        rng: np.random.Generator,
    ) -> tuple[Tables, tuple[str, ...]]:
        """One fit's part of `zoo.check`, and its notes. It shows each data set to `own`."""

    def takes_schedule(self, fit: xr.DataTree) -> bool:
        """Whether its simulated agents are paid by a schedule."""

    def condition_columns(self, fit: xr.DataTree) -> Sequence[str]:
        """The columns by which its replications can be grouped."""

    def describe(self, fit: xr.DataTree) -> Description:
        """The words for a fit's reports and figures."""


class Description(Protocol):
    """A fit in words. Nothing here may rest on a default: only on what was fitted.

    Attributes:
        summary_title: What the rows of `zoo.summary` are.
        effects_title: What the rows of `zoo.effects` are.
    """

    summary_title: str
    effects_title: str

    def summary(self) -> pd.DataFrame:
        """`zoo.summary` for a reader, with every label in a column."""

    def unit(self, parameter: str) -> str:
        """Of a parameter's values; empty if it has none."""

    def effect_unit(self, parameter: str) -> str:
        """Of a parameter's effects."""

    def meaning(self, parameter: str) -> str:
        """In a few words; empty if it is not known."""

    def contrasts(self) -> pd.DataFrame:
        """`zoo.contrasts` for every factor, with no rows if there is none."""

    def further_terms(self) -> set[tuple[str, str]]:
        """The parameter and term of each effect that is a slope or an interaction."""

    def advice(self) -> str:
        """What to try when it misses the data in no known way."""

    def advice_on(self, factor: str, statistic: str) -> str:
        """What to try when it misses this column's effect on a statistic; or nothing."""

    def introduction(self) -> list[str]:
        """The methods' sentences on which model was fitted to what."""

    def equations(self) -> list[str]:
        """LaTeX, one line each, for the model as it was fitted."""

    def notation(self) -> str:
        """What the equations' symbols are, where their names do not say."""

    def paragraphs(self) -> list[list[str]]:
        """The methods' further sentences on the model."""

    def caveat(self) -> str:
        """Where the model departs from its source."""

    def priors(self) -> list[Captioned]:
        """The priors that the fit had, if it had any."""

    def evidence(self) -> list[Captioned]:
        """Any Bayes factors that belong in a report."""

    def references(self) -> list[str]:
        """The works that its sentences cite."""
