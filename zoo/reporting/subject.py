"""A fit with what every section of a report needs of it, worked out once."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import xarray as xr

from zoo.api.tables import effects
from zoo.families.contract import Description
from zoo.families.lookup import describe
from zoo.inference.verdict import Verdict, diagnose
from zoo.record import is_sampled


@dataclass(frozen=True)
class Subject:
    fit: xr.DataTree
    description: Description
    verdict: Verdict

    @property
    def sampled(self) -> bool:
        return is_sampled(self.fit)

    @cached_property
    def effects(self) -> pd.DataFrame:
        return effects(self.fit)

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return self.description.contrasts()


def subject_of(fit: xr.DataTree) -> Subject:
    return Subject(fit, describe(fit), diagnose(fit))
