"""A fitted ANOVA in words, for reports and figures."""

import pandas as pd
import xarray as xr

from zoo import record
from zoo.anova import tables
from zoo.anova.priors import random_name, read_scales
from zoo.anova.selection import bayes_factors
from zoo.anova.stored import design_of
from zoo.cards.cell_means import ANOVA
from zoo.reading.notes import count, in_words

_RANDOM = r" + z_c^\top u_p"
_MOST_REPORTED_FACTORS = 3  # four give 167 models, which take minutes
_REFERENCES = (
    "Rouder, Morey, Speckman & Province (2012). Default Bayes factors for ANOVA designs. Journal "
    "of Mathematical Psychology.",
    "Capretto et al. (2022). Bambi: a simple interface for fitting Bayesian linear models in "
    "Python. Journal of Statistical Software.",
)


class AnovaDescription:
    """Meets `Description`."""

    summary_title = "Cell means"
    effects_title = "Effects"

    def __init__(self, fit: xr.DataTree) -> None:
        self.fit = fit
        self.design = design_of(fit)

    def summary(self) -> pd.DataFrame:
        labels = {factor.name: str for factor in self.design.factors}
        return tables.summary(self.fit).astype(labels)

    def unit(self, parameter: str) -> str:
        return "s" if self.design.response == "rt" else "its own units"

    def effect_unit(self, parameter: str) -> str:
        return self.unit(parameter)

    def meaning(self, parameter: str) -> str:
        return ""

    def contrasts(self) -> pd.DataFrame:
        return tables.contrasts(self.fit, None, [])

    def further_terms(self) -> set[tuple[str, str]]:
        crossed = [term for term in self.design.fixed_terms if len(term) > 1]
        return {(self.design.response, label) for label in self.design.effect_labels(crossed)}

    def advice(self) -> str:
        return (
            "The ANOVA takes the cell means to be normal, with one SD. Try a transformed response, "
            "such as its logarithm, or a model of single trials."
        )

    def advice_on(self, factor: str, statistic: str) -> str:
        return ""

    def introduction(self) -> list[str]:
        design = self.design
        return [
            "We fitted a Bayesian ANOVA with JZS priors (Rouder et al. 2012), built with Bambi "
            f"(Capretto et al. 2022), to {count(len(design.means), 'cell mean')} of "
            f"{design.response} from {count(len(design.participants), 'participant')}."
        ]

    def equations(self) -> list[str]:
        [equation] = ANOVA.equations
        return [equation if self.design.random_terms else equation.replace(_RANDOM, "")]

    def notation(self) -> str:
        random = ", and z the participant's random terms" if self.design.random_terms else ""
        return f"This is participant p's mean in cell c, where x codes the fixed terms{random}."

    def paragraphs(self) -> list[list[str]]:
        design = self.design
        fixed = in_words([design.name(term) for term in design.fixed_terms])
        random = in_words([random_name(design, term) for term in design.random_terms])
        sentences = [
            f"The fixed terms were {fixed}.",
            f"The random terms were {random}." if random else "There were no random terms.",
            "The intercept and the log residual SD had flat priors.",
        ]
        return [sentences]

    def caveat(self) -> str:
        return ""

    def priors(self) -> list[tuple[str, pd.DataFrame]]:
        design = self.design
        scales = read_scales(design, record.recorded(self.fit, "options")["priors"])
        rows = [(design.name(term), f"{scale:g}") for term, scale in scales.fixed.items()]
        rows += [(random_name(design, term), f"{scale:g}") for term, scale in scales.random.items()]
        frame = pd.DataFrame(rows, columns=["term", "Cauchy scale"])
        return [("Priors on each term's coefficients, in residual SDs.", frame)]

    def evidence(self) -> list[tuple[str, pd.DataFrame]]:
        if len(self.design.factors) > _MOST_REPORTED_FACTORS:
            raise ValueError(
                "There are too many candidate models; choose some in zoo.bayes_factors."
            )
        caption = (
            "JZS Bayes factors against the model with no fixed effect, as natural logarithms, "
            "with their numerical standard errors"
        )
        return [(caption, bayes_factors(self.fit))]

    def references(self) -> list[str]:
        return list(_REFERENCES)
