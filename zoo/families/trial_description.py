"""A fitted model of trials in words, for reports and figures."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from zoo import record
from zoo.cards.registry import models, trial_card
from zoo.families import trial_advice
from zoo.families.trial_priors import link_name, priors_of
from zoo.hierarchy.columns import is_categorical
from zoo.hierarchy.levels import GROUP_SCATTER, LKJ_SHAPE
from zoo.hierarchy.structure import labels
from zoo.inference.migration import options_of
from zoo.inference.stored import problem_of
from zoo.parameters.parameter import Parameter
from zoo.problem.problem import Problem
from zoo.reading.notes import count, in_words
from zoo.results import tables
from zoo.results.contrasts import contrasts
from zoo.results.correlations import short_labels
from zoo.results.margins import margins_of
from zoo.results.rebuilt import evaluated

_NOTATION = (
    "Here an arrow is an update, r or R is an outcome after scaling, and the subscripts c and u "
    "mark the chosen and the unchosen option. Each response depends on the options' values before "
    "its outcome. Unless an equation defines it, an option's value is its Q or V."
)


class TrialDescription:
    """Meets `Description`. Without the fit's card, it says only what the fit records."""

    summary_title = "Population values in natural units"
    effects_title = "Effects, on each parameter's link scale"

    def __init__(self, fit: xr.DataTree) -> None:
        self.fit = fit
        self.model = fit.attrs["model"]
        self._formulas: dict[str, str] = record.recorded(fit, "options")["formulas"]

    @cached_property
    def _parameters(self) -> dict[str, Parameter]:
        if self._problem is not None:
            as_fitted = (*self._problem.setup.card.parameters, *self._problem.free)
            return {each.name: each for each in as_fitted}
        if self.model not in models().index:
            return {}
        return {each.name: each for each in trial_card(self.model).parameters}

    @cached_property
    def _problem(self) -> Problem | None:
        """None if no card of this name is registered, or not the one that made the fit."""
        try:
            return problem_of(self.fit)
        except ValueError:
            return None

    def summary(self) -> pd.DataFrame:
        frame = tables.summary(self.fit)
        frame.loc[frame["fixed"], ["sd", "lower", "upper"]] = np.nan
        meanings = {name: each.meaning for name, each in self._parameters.items()}
        frame = frame.assign(
            fixed=frame["fixed"].map({True: "fixed", False: ""}),
            unit=[self.unit(name) for name in frame.index],
            meaning=[meanings.get(name, "") for name in frame.index],
        )
        return frame.loc[:, (frame != "").any()].reset_index()

    def unit(self, parameter: str) -> str:
        name = parameter.partition("[")[0]  # without the labels of a cell
        return self._parameters[name].unit if name in self._parameters else ""

    def effect_unit(self, parameter: str) -> str:
        known = self._parameters.get(parameter)
        if known is None:
            return "link scale"
        if known.link == "identity":
            return known.unit or "natural scale"
        if known.valid is not None or known.width_of is not None:
            return link_name(known)
        return f"{known.link} {known.unit or 'scale'}"

    def meaning(self, parameter: str) -> str:
        known = self._parameters.get(parameter)
        return _within_a_sentence(known.meaning) if known else ""

    def contrasts(self) -> pd.DataFrame:
        problem = self._required_problem()
        if any(len(margins_of(problem, name).factors.columns) for name in self._formulas):
            return contrasts(self.fit, None, [])
        return pd.DataFrame(columns=["mean"])

    def further_terms(self) -> set[tuple[str, str]]:
        found: set[tuple[str, str]] = set()
        for name in self._formulas:
            [terms], _ = evaluated(self._required_problem(), [name])
            blocks = [block for block in terms.blocks for _ in block.values.T]
            for block, column in zip(blocks, terms.common, strict=True):
                is_slope = not all(map(is_categorical, block.parts))
                if is_slope or (len(block.parts) > 1 and " vs " in column.contrast):
                    found.add((name, column.term))
        return found

    def advice(self) -> str:
        return trial_advice.in_general(self._required_problem(), record.recorded(self.fit, "notes"))

    def advice_on(self, factor: str, statistic: str) -> str:
        return trial_advice.on_factor(self._required_problem(), factor, statistic)

    def introduction(self) -> list[str]:
        return list(self._model())

    def equations(self) -> list[str]:
        if self._problem is None:
            return []
        card, constants = self._problem.setup.card, dict(self._problem.form.fixed)
        used = [x for x in card.parameters if constants.get(x.name, np.nan) != x.default]
        return [*card.equations, *(each.equation for each in used if each.equation)]

    def notation(self) -> str:
        card = self._problem.setup.card if self._problem else None
        return _NOTATION if card and card.has_choice and card.takes_outcomes else ""

    def paragraphs(self) -> list[list[str]]:
        return [list(self._definitions()), list(self._treatment()), list(self._hierarchy())]

    def caveat(self) -> str:
        return self._problem.setup.card.caveat if self._problem else ""

    def priors(self) -> list[tuple[str, pd.DataFrame]]:
        if self.fit.attrs["method"] == "mle":
            return []
        return [priors_of(self._required_problem(), self.fit.attrs["method"])]

    def evidence(self) -> list[tuple[str, pd.DataFrame]]:
        return []

    def references(self) -> list[str]:
        if self._problem and self._problem.setup.card.citation:
            return [self._problem.setup.card.citation]
        return []

    def _required_problem(self) -> Problem:
        """Without the card, rebuilding the problem raises the reason."""
        return self._problem or problem_of(self.fit)

    def _model(self) -> Iterator[str]:
        card = self._problem.setup.card if self._problem else None
        rows = self.fit["trials"].sizes["row"]
        people = count(self.fit["posterior"].sizes["participant"], "participant")
        scored = self.fit["observed_data"].sizes["trial"]
        yield (
            f"We fitted the model {self.model} to {count(rows, 'trial')} from {people}, "
            f"{'all' if scored == rows else f'{scored:,}'} of which entered the likelihood."
        )
        if card and card.citation:
            authors, bracket, _ = card.citation.partition(").")
            about = f": {_within_a_sentence(card.description)}" if card.description else ""
            yield f"The model is based on {authors.removesuffix('.')}{bracket[:1]}{about}."
        elif card and card.description:
            yield f"{card.description.removesuffix('.')}."

    def _definitions(self) -> Iterator[str]:
        options = options_of(self.fit)
        meanings = {name: self.meaning(name) for name in options["priors"]}
        named = [f"{name} ({text})" if text else name for name, text in meanings.items()]
        yield f"We estimated {in_words(named)}."
        if fixed := options["fixed"]:
            yield f"We fixed {in_words([f'{name} at {x:g}' for name, x in fixed.items()])}."

    def _treatment(self) -> Iterator[str]:
        if self._problem is None:
            yield (
                "THE CARD THAT MADE THIS FIT IS NOT REGISTERED, so its starting values and its "
                "treatment of the data are not stated. Register it, and write the report again."
            )
        else:
            yield from self._problem.statements

    def _hierarchy(self) -> Iterator[str]:
        sharing: dict[str, list[str]] = {}
        for name, formula in self._formulas.items():
            sharing.setdefault(formula, []).append(name)
        for formula, names in sharing.items():
            yield f"On the link scale, {in_words(names)} had the regression formula {formula}."
        posterior = self.fit["posterior"].dataset
        if "participant_sd" in posterior:
            yield from self._participants()
        if "experiment_sd" in posterior:
            yield (
                f"Experiments differed in {in_words(_terms(posterior['experiment_term'].values))}, "
                "each independently normal, and each participant was centred on their experiment."
            )

    def _participants(self) -> Iterator[str]:
        names = self.fit["posterior"].dataset["varying_term"].values
        terms = record.recorded(self.fit, "terms")
        how = "normal" if "pairs" in terms else "independently normal"
        yield "The model was hierarchical, so all participants were fitted together."
        varying = _terms(names)
        if len(varying) > 1 and varying == list(options_of(self.fit)["priors"]):
            varying = ["every parameter"]
        yield f"Participants differed in {in_words(varying)}, each {how} on the link scale."
        if "pairs" in terms:
            every = np.array(labels(pd.DataFrame(terms["coefficients"])))
            sets = "; ".join(", ".join(_terms(every[each])) for each in _sets(terms["pairs"]))
            yield (
                f"Correlations across participants were estimated, with an LKJ({LKJ_SHAPE:g}) "
                f"prior, within each of these sets of terms: {sets}. Others were taken as zero."
            )
        groups = pd.DataFrame(terms.get("group_terms"), columns=["parameter", "group"])
        listed = groups.drop_duplicates().groupby("parameter", sort=False)["group"].agg("; ".join)
        for own, alike in listed.groupby(listed, sort=False):
            yield (
                f"The SDs of {in_words(list(alike.index))} were estimated for each group ({own}), "
                "with their logarithms normal about that of a common SD, with an SD of "
                f"{GROUP_SCATTER:g}."
            )


def _sets(pairs: list[list[int]]) -> list[list[int]]:
    """Every two members of a set are a pair, the earlier first."""
    later = {second for _, second in pairs}
    firsts = dict.fromkeys(first for first, _ in pairs if first not in later)
    return [[each, *(second for first, second in pairs if first == each)] for each in firsts]


def _terms(terms: np.ndarray) -> list[str]:
    parts = [each.removesuffix("]").partition("[")[::2] for each in terms]
    return short_labels(pd.DataFrame(parts, columns=["parameter", "term"]))


def _within_a_sentence(text: str) -> str:
    """A label without its capital, unless that belongs to a name, as in SD or Q-learning."""
    text = text.removesuffix(".")
    is_name = re.match(r"\w(?![a-z ])|Bayes|Pavlov|Kalman|Gauss|Markov", text)
    return text if is_name else text[:1].lower() + text[1:]
