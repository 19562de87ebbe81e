"""A choice and its RT: non-decision time, strays, omissions and the deadline, for any process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable as Tensor

from likelihoods.mixture import mixed_logp
from likelihoods.ops import as_double
from zoo.errors import DataError
from zoo.learning.rule import Trial
from zoo.parameters.parameter import Parameter
from zoo.parameters.prior import SMALL_EFFECTS, Prior
from zoo.responses.by_choice import ByChoice
from zoo.responses.entries import rarely
from zoo.responses.process import Process
from zoo.responses.timing import question_untimed, range_in_words, timing_of
from zoo.spec.named import Parameters, Quantities, Row
from zoo.spec.options import Options
from zoo.spec.response import Misfit, Observations, Offer, Response
from zoo.table.decisions import Decisions

_LEAST_CHANCE = 1e-12  # below it, 1 - survival is only rounding
_MOST_REDRAWS = 1000


def _below_the_quick_responses(trials: pd.DataFrame) -> tuple[float, float]:
    """Where the non-decision time exceeds the RTs, the likelihood is flat or zero."""
    if trials["contaminant"].any():
        quick = trials["rt"].quantile(0.1)
        return 0.5 * quick, 0.95 * quick
    return 0.2 * trials["rt"].min(), 0.5 * trials["rt"].min()


NDT = Parameter(
    "ndt",
    "log",
    Prior(-0.8, 0.5, **SMALL_EFFECTS),
    "Non-decision time",
    "s",
    start=_below_the_quick_responses,
)
OMISSION = Parameter("omission", "probit", Prior(-2.3, 0.5), "Share of trials not attempted")


@dataclass(frozen=True)
class Timed(Response):
    """A process, with the parameters `ndt` and `omission`, stray responses and the deadline.

    >>> zoo.Card("race", zoo.card("td").rule, zoo.Timed(race))

    Attributes:
        process: Such as a `zoo.Race`, or `zoo.DIFFUSION.process`.
        withheld: The place, from 0, of a choice that has no RT, such as a no-go. It is what
            happens whenever no other is made before the deadline, so there is no `omission`.
    """

    process: Process
    withheld: int | None = None
    # These follow from the table, and select the graph.
    scores_misses: bool = True
    conditions: bool = False
    choices_only: bool = False
    can_miss: bool = False
    rt_range: tuple[float, float] | None = None

    observed = ("choice", "rt")
    settings = ("contaminant", "window", "deadline", "conditioned", "removed")
    options = ("contaminant", "stray_window", "misses", "rt_range")
    nuisance = ("omission",)

    def __post_init__(self) -> None:
        if not isinstance(self.process, Process):
            raise ValueError(
                f"zoo.Timed takes a process, such as zoo.Race(...), not {self.process!r}."
            )

    @property
    def parameters(self) -> Sequence[Parameter]:  # type: ignore[override]
        own = self.process.parameters
        if not any(each.name == NDT.name for each in own):
            own = (*own, NDT)
        return (*own, OMISSION) if self.withheld is None else own

    @property
    def equations(self) -> Sequence[str]:  # type: ignore[override]
        return self.process.equations

    @property
    def place_names(self) -> Sequence[str]:  # type: ignore[override]
        return self.process.place_names

    @property
    def remedies(self) -> Mapping[Misfit, Sequence[str]]:  # type: ignore[override]
        return self.process.remedies

    @property
    def measure(self) -> str:
        if self.choices_only:
            return "choices"
        scored = "choices, RTs and misses" if self.scores_misses else "choices and RTs"
        if self.rt_range is not None:
            return f"{scored} (given an RT {range_in_words(self.rt_range)})"
        if not self.conditions:
            return scored
        return f"{scored} (given an answer{', for some' if self.scores_misses else ''})"

    @property
    def earliest(self) -> float:
        """The shortest RT that the table could hold. The longest is each trial's `deadline`."""
        return 0.0 if self.rt_range is None else self.rt_range[0]

    def on_choices(self) -> Timed:
        return replace(self, choices_only=True)

    def by_choice(self) -> Timed:
        done = isinstance(self.process, ByChoice)
        return self if done else replace(self, process=ByChoice(self.process))

    def quantities(self, offer: Offer, p: Parameters) -> dict[str, Any]:
        own = dict(self.process.quantities(offer, p))
        omission = p.omission if self.withheld is None else as_double(0)
        return own | {"ndt": own.get("ndt", p.ndt), "omission": omission}

    def latents(self, quantities: Quantities) -> Mapping[str, Tensor]:
        return {name: x for name, x in super().latents(quantities).items() if name != "available"}

    def logp(self, quantities: Quantities, trial: Trial) -> Tensor:
        if self.choices_only:
            return self._choice_alone(quantities, trial)
        attempted, options = 1 - quantities.omission, pt.maximum(trial.available.sum(), 2)
        genuine = attempted * (1 - trial.contaminant)
        stray = attempted * trial.contaminant / (options * trial.window)
        time, left = trial.rt - quantities.ndt, trial.deadline - quantities.ndt
        logp = self.process.log_mixture(quantities, time, trial.choice, genuine, stray)
        if self.conditions:
            limits = (trial.deadline, trial.window, trial.contaminant)
            logp -= rarely(trial.conditioned > 0, self._in_time, quantities, *limits)
        if self.withheld is not None:
            held = pt.eq(trial.choice, self.withheld)
            inputs = (left, trial.contaminant, options)
            logp = pt.switch(held, rarely(held, self._held_back, quantities, *inputs), logp)
        if self.scores_misses:
            missed = trial.choice < 0
            # A negative time spares the answered trials any quadrature.
            inputs = (pt.switch(missed, left, -1.0), genuine, quantities.omission)
            logp = pt.switch(missed, rarely(missed, self._missed, quantities, *inputs), logp)
        return logp

    def _missed(self, q: Quantities, time: Tensor, genuine: Tensor, omission: Tensor) -> Tensor:
        return mixed_logp(self.process.log_survival(q, time), genuine, omission)

    def _in_time(self, q: Quantities, latest: Tensor, window: Tensor, share: Tensor) -> Tensor:
        """The log probability of an answer by the deadline, and within `rt_range`."""
        before = pt.exp(self.process.log_survival(q, self.earliest - q.ndt)) if self.earliest else 1
        genuine = before - pt.exp(self.process.log_survival(q, latest - q.ndt))
        chance = (1 - share) * genuine + share * self._strays_in_time(latest, window)
        return pt.log(pt.maximum(chance, _LEAST_CHANCE))

    def _strays_in_time(self, latest: Tensor, window: Tensor) -> Tensor:
        return pt.maximum(pt.minimum(latest, window) - self.earliest, 0) / window

    def _held_back(
        self, q: Quantities, time: Tensor, contaminant: Tensor, options: Tensor
    ) -> Tensor:
        ended = self.process.log_ended(q, time, pt.constant(self.withheld))
        genuine = pt.exp(self.process.log_survival(q, time)) + pt.exp(ended)
        return pt.log((1 - contaminant) * genuine + contaminant / options)

    def _choice_alone(self, quantities: Quantities, trial: Trial) -> Tensor:
        left, share = trial.deadline - quantities.ndt, trial.contaminant
        options = pt.maximum(trial.available.sum(), 2)
        ended = self.process.log_ended(quantities, left, trial.choice)
        if self.earliest:
            early = self.process.log_ended(quantities, self.earliest - quantities.ndt, trial.choice)
            ended = pt.log(pt.maximum(pt.exp(ended) - pt.exp(early), 1e-300))
        strays = share * self._strays_in_time(trial.deadline, trial.window)
        made = mixed_logp(ended, 1 - share, strays / options)
        if self.withheld is None:
            return made - self._in_time(quantities, trial.deadline, trial.window, share)
        held = self._held_back(quantities, left, share, options)
        return pt.switch(pt.eq(trial.choice, self.withheld), held, made)

    def draw(
        self, quantities: Quantities, trial: Row, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        choice, rt = np.full(len(trial), -1), np.full(len(trial), np.nan)
        pending = np.flatnonzero(trial.removed | (rng.random(len(trial)) >= quantities.omission))
        # Where rows were removed for their RT or for a miss, an agent tries until it is in time.
        for _ in range(_MOST_REDRAWS):
            times, places = self._attempt(quantities, trial, pending, rng)
            in_time = (self.earliest <= times) & (times <= trial.deadline[pending])
            choice[pending[in_time]], rt[pending[in_time]] = places[in_time], times[in_time]
            pending = pending[~in_time & trial.removed[pending]]
            if not len(pending):
                break
        if self.withheld is not None:
            choice[choice < 0] = self.withheld
            rt[choice == self.withheld] = np.nan
        return {"choice": choice, "rt": rt}

    def _attempt(
        self, quantities: Quantities, trial: Row, agents: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        own = Quantities(**{name: each[agents] for name, each in vars(quantities).items()})
        time, choice = self.process.draw(own, rng)
        rt = time + own.ndt
        stray = rng.random(len(agents)) < trial.contaminant[agents]
        rt[stray] = trial.window[agents[stray]] * (1 - rng.random(stray.sum()))
        available = trial.available[agents[stray]]
        choice[stray] = (available * rng.random(available.shape)).argmax(1)
        return rt, choice

    def observe(self, decisions: Decisions, options: Options, *, alone: bool) -> Observations:
        self.process.require_fitting(decisions)
        menu, fixed = decisions.menu, options.fixed or {}
        withheld = menu.response == self.withheld
        default = "by participant" if alone else "by experiment"
        if options.estimates(OMISSION.name) or fixed.get(OMISSION.name):
            default = "model"
        if self.withheld is not None:
            if options.misses not in (None, "ignore") or options.rt_range is not None:
                raise ValueError(
                    "`misses` and `rt_range` do not apply where no response is itself a choice."
                )
            default = "ignore"
        timing = timing_of(decisions, options, withheld, default)
        _require_room_to_decide(fixed.get(NDT.name), timing.rt, decisions)

        answered = withheld | ~np.isnan(timing.rt)
        said = self.process.statements(decisions)
        notes, contaminant = [*said, *timing.notes()], timing.contaminant
        if decisions.is_design and not (timing.deadline_known or timing.stray_window):
            contaminant = 0.0
            notes.append("With no deadline to fall before, no stray responses are simulated.")
        columns = {
            "choice": np.where(answered, menu.response, -1),
            "rt": np.where(np.isnan(timing.rt), timing.window, timing.rt),
            "contaminant": np.full(len(answered), contaminant),
            **{name: getattr(timing, name) for name in self.settings[1:]},
        }
        recorded = {name: getattr(timing, name) for name in self.options}
        idle = "applies only where missed trials are modelled; see `misses`"
        can_miss = (timing.deadline_known or timing.scores_misses) and self.withheld is None
        return Observations(
            response=replace(
                self,
                scores_misses=timing.scores_misses,
                conditions=bool(timing.conditioned.any()),
                can_miss=can_miss and not timing.removed.all(),
                rt_range=timing.rt_range,
            ),
            columns=columns,
            answered=answered,
            scored=menu.is_free & (answered | (timing.missed & timing.scores_misses)),
            options={name: value for name, value in recorded.items() if value is not None},
            idle={} if timing.scores_misses or self.withheld is not None else {OMISSION.name: idle},
            notes=notes,
            statements=[*said, *timing.statements()],
        )

    def question(self, decisions: Decisions, options: Options) -> list[str]:
        if options.stray_window is not None and "deadline" in decisions.table:
            raise ValueError("`stray_window` does not apply: strays fall before the `deadline`.")
        untimed = question_untimed(decisions, options, self.withheld)
        return super().question(decisions, options) + untimed


def _require_room_to_decide(ndt: Any, rt: np.ndarray, decisions: Decisions) -> None:
    medians = pd.Series(rt).groupby(decisions.people.owner).median()
    if isinstance(ndt, int | float) and ndt >= medians.min():
        raise DataError(
            f"ndt is fixed at {ndt} s, above the median RT of participant "
            f"{decisions.people.ids[medians.idxmin()]!r}, most of whose responses would be stray."
        )
