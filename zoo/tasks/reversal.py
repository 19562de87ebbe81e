"""Reversal learning: one option pays more often than the rest, and which it is changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from zoo.errors import DataError, refuse_rows
from zoo.reading import names
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.table.streams import group_numbers, menu_of
from zoo.tasks.columns import require_chances
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import choices_in_order, stays
from zoo.tasks.summaries import Pattern, mean_of_people

_TRIALS, _REVERSALS = 160, (56, 71, 91, 106, 126)
_CHANCES = {"probability_better": 0.8, "probability_worse": 0.2}
_STREAK = 5
_FOLLOWED = 10  # trials after a reversal
_NEARLY_ALWAYS, _NO_COINCIDENCE = 0.97, 1e-3


def staying(table: pd.DataFrame) -> pd.Series:
    history = choices_in_order(table)
    by_kind = history["outcome"].groupby(_kinds(table)[history.index])
    won = history["outcome"] > (by_kind.transform("min") + by_kind.transform("max")) / 2
    shares = mean_of_people(history, stays(history), [won.where(history["outcome"].notna())])
    return shares.rename({True: "after a win", False: "after a loss"})[::-1]


def reversal_curve(table: pd.DataFrame) -> pd.Series:
    """Accuracy by trial after a reversal. The first is the one on which it took effect."""
    if "better_option" not in table:
        return pd.Series()
    phases = _phases(table).query(f"reversals > 0 and since <= {_FOLLOWED}")
    return mean_of_people(phases, phases["correct"], [phases["since"]])


class Reversal(Task):
    """Reversals come on fixed trials: those of `payoff_k` columns, or of `better_option`."""

    name = "Reversal"
    signature = MappingProxyType(
        {
            "staying": Pattern(staying, "Proportion of repeats"),
            "accuracy by trial after a reversal": Pattern(
                reversal_curve, "Proportion correct", "Trial after a reversal"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        table = plain_trials(participants, _TRIALS)
        better = (np.searchsorted(_REVERSALS, table["trial"], "right") + table["participant"]) % 2
        is_better = better.to_numpy()[:, None] == np.arange(2)
        chance = np.where(is_better, *_CHANCES.values())
        return table.assign(better_option=better, **_schedule(chance, 1.0, -1.0))

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        table, notes = _from_inputs(table)
        if "block" in table and "session" not in table and "participant" in table:
            if "trial" in table and table.duplicated(["participant", "trial"]).any():
                table = table.assign(session=table["block"])
                notes.append("`trial` restarts in each `block`, so each is a session.")
            else:
                notes.append("Learning runs on across each `block`. To restart, call it `session`.")
        _require_one_set(table)
        if "better_option" in table and "choice" in table and table["choice"].notna().any():
            checks.require_filled(table, "better_option")
            unknown = ~_is_better(table).any(1) & menu_of(table, None).is_free
            remedy = "Give the better option's label, as in `choice`."
            refuse_rows(table, unknown, "better_option", "was not on offer", remedy)
        return table, notes

    def payoffs(self, table: pd.DataFrame) -> tuple[pd.DataFrame, str] | None:
        if "better_option" not in table or (pay := _pay_in(table)) is None:
            return None
        _refuse_triggered(_phases(table))
        chance = np.where(_is_better(table), pay[["better"]], pay[["worse"]])
        schedule = _schedule(chance, pay["win"].to_numpy(), pay["loss"].to_numpy())
        note = "Reversals come on the trials that `better_option` gives, whatever an agent does."
        return pd.DataFrame(schedule, table.index), f"{note} {_described(pay)}"


class TriggeredReversal(Reversal):
    """Another option becomes the better one after `reversal_after` correct choices in a row."""

    name = "Reversal, triggered by performance"
    follows = ("better_option",)
    plays = True  # once `arranged`

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        return plain_trials(participants, _TRIALS).assign(reversal_after=_STREAK, **_CHANCES)

    def usual_outcomes(self, table: pd.DataFrame) -> tuple[float, float] | None:
        return None if table["choice"].notna().any() else (-1, 1)

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        checks.require_columns(table, ["reversal_after"], "simulating triggered reversals")
        needed = checks.numbers(table, "reversal_after", filled=True)
        remedy = "Give the number of correct choices in a row that brings a reversal."
        refuse_rows(table, (needed < 1) | (needed % 1 > 0), "reversal_after", "is no count", remedy)
        labels = np.array(menu_of(table, None).names)
        if not len(labels) or labels.dtype.kind not in "iuf":
            raise DataError(
                "To simulate triggered reversals, number the options in column 'choice', and "
                "leave out the option columns."
            )
        if table["choice"].notna().any():
            pay = _triggered_pay_in(table, needed)
        else:
            checks.require_columns(table, _CHANCES, "simulating triggered reversals")
            better, worse = (require_chances(table, name) for name in _CHANCES)
            pay = pd.DataFrame({"better": better, "worse": worse, "win": 1.0, "loss": -1.0})
        note = "Each agent earns its own reversals, by `reversal_after` correct choices in a row."
        columns = {str(name): each.to_numpy() for name, each in pay.items()}
        return _Triggering(labels, needed, **columns), [f"{note} {_described(pay)}"]


@dataclass(frozen=True)
class _Triggering(Task):
    """But for `labels`, arrays have an entry for each row of one table."""

    labels: np.ndarray
    needed: np.ndarray
    better: np.ndarray  # the chance of a win, as is the next
    worse: np.ndarray
    win: np.ndarray
    loss: np.ndarray

    def start(self, row: Row, rng: np.random.Generator) -> Mapping[str, Any]:
        return {"better_place": rng.integers(len(self.labels), size=len(row)), "correct_run": 0}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        rows, count = row.positions, len(self.labels)
        correct = response.choice == state.better_place
        run = np.where(correct | (response.choice < 0), state.correct_run + correct, 0)
        due = run >= self.needed[rows]
        another = (state.better_place + rng.integers(1, count, len(row))) % count
        won = rng.random(len(row)) < np.where(correct, self.better[rows], self.worse[rows])
        return {
            "outcome": np.where(won, self.win[rows], self.loss[rows]),
            "accuracy": correct,
            "better_option": self.labels[state.better_place],
            "better_place": np.where(due, another, state.better_place),
            "correct_run": np.where(due, 0, run),
        }


def _schedule(chance: np.ndarray, win: Any, loss: Any) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for slot, own in enumerate(chance.T, start=1):
        columns |= {f"payoff_{slot}": win, f"probability_{slot}": own, f"baseline_{slot}": loss}
    return columns


def _from_inputs(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """hBayesDM's table for its HGF: `u` is the option that came up, `y` the guess, -1 a gap."""
    if "choice" in table or "u" not in table or "y" not in table:
        return table, []
    marked = table.assign(**{name: table[name].mask(table[name].isin([-1])) for name in "uy"})
    came_up, guess = checks.flags(marked, "u"), checks.flags(marked, "y")
    shown = ~np.isnan(came_up)
    table = table.assign(
        choice=guess,
        outcome=np.where(shown & ~np.isnan(guess), came_up == guess, np.nan),
        outcome_shown=shown.astype(int),
        payoff_1=1 - np.nan_to_num(came_up),
        payoff_2=np.nan_to_num(came_up),
    )
    if "trial" not in table and (number := names.find("trialNum", table)):
        table = table.assign(trial=table[number])
    return table, ["`y` is the choice, and the outcome is 1 where it equals `u`."]


def _require_one_set(table: pd.DataFrame) -> None:
    """A belief about which option is best is spread over all that the widest stream meets."""
    if not (columns := names.option_columns(table)):
        return
    history = choices_in_order(table.assign(choice=np.nan))
    offered = table[columns].astype(object).iloc[history.index].set_index(history["stream"])
    met = offered.stack().groupby(level=0).nunique()
    odd = history["stream"].map(met).sort_index().to_numpy() != len(columns)
    problem = f"does not come from one set of {len(columns)} options"
    remedy = "Give each set of options its own `context` or `session`."
    refuse_rows(table, odd, columns[0], problem, remedy)


def _kinds(table: pd.DataFrame) -> np.ndarray:
    """Groups of trials that may be paid differently."""
    keys = [pd.factorize(table[name])[0] for name in ("experiment", "context") if name in table]
    return group_numbers([np.zeros(len(table)), *keys])


def _is_better(table: pd.DataFrame) -> np.ndarray:
    """Shaped (trials, slots)."""
    labels = menu_of(table, None).labels(table)[:, :-1]
    better = table["better_option"].to_numpy(object)
    return np.where(pd.isna(labels), np.nan, labels) == better[:, None]


def _phases(table: pd.DataFrame) -> pd.DataFrame:
    """The history, with how many `reversals` have come and the trials `since` the last, from 1."""
    history = choices_in_order(table)
    better = pd.Series(np.asarray(table["better_option"])).iloc[history.index]
    reversed_ = (better != better.shift()) & (history["position"] > 0)
    reversals = reversed_.groupby(history["stream"]).cumsum()
    return history.assign(
        correct=(history["choice"] == better).astype(float).where(history["choice"].notna()),
        reversals=reversals,
        since=better.groupby([history["stream"], reversals]).cumcount() + 1,
        reverses=reversed_.shift(-1, fill_value=False),
    )


def _pay_in(table: pd.DataFrame) -> pd.DataFrame | None:
    """For each row, the two outcomes and the chances of the higher. None if there are others."""
    phases, kinds = _phases(table).sort_index(), _kinds(table)
    outcomes = phases["outcome"].groupby(kinds)
    if (outcomes.nunique() != 2).any():
        return None
    pay = pd.DataFrame({"win": outcomes.transform("max"), "loss": outcomes.transform("min")})
    won = (phases["outcome"] == pay["win"]).astype(float).where(phases["outcome"].notna())
    for name, correct in (("better", 1), ("worse", 0)):
        pay[name] = won.where(phases["correct"] == correct).groupby(kinds).transform("mean")
    return pay if pay.notna().all(axis=None) else None


def _triggered_pay_in(table: pd.DataFrame, needed: np.ndarray) -> pd.DataFrame:
    checks.require_columns(table, ["better_option"], "simulating triggered reversals")
    phases = _phases(table)
    errors = (phases["correct"] == 0).cumsum()
    run = phases["correct"].groupby([phases["stream"], phases["reversals"], errors]).cumsum()
    has_next = phases["stream"] == phases["stream"].shift(-1)
    wrong = has_next & (phases["reverses"] != (run >= needed[phases.index]))
    remedy = "Correct it. For another criterion, write a zoo.Task, or pass one_step_ahead=True."
    problem = "does not give the reversals of `better_option`"
    refuse_rows(table, wrong.sort_index().to_numpy(), "reversal_after", problem, remedy)
    if (pay := _pay_in(table)) is None:
        raise DataError(
            "Column 'outcome' must hold one win and one loss to simulate triggered reversals. "
            "Recode it, or pass one_step_ahead=True."
        )
    return pay


def _described(pay: pd.DataFrame) -> str:
    return (
        f"The better option wins {pay['better'].mean():.0%} of the time, and another "
        f"{pay['worse'].mean():.0%}."
    )


def _refuse_triggered(phases: pd.DataFrame) -> None:
    last = phases.loc[phases["reverses"], "correct"].dropna()
    streams = phases.groupby("position")["reverses"]
    if last.empty or (phases["stream"].nunique() > 1 and (streams.nunique() == 1).all()):
        return
    usual = phases.loc[phases["since"] > _STREAK, "correct"].mean()
    coincidence = stats.binom.sf(last.sum() - 1, len(last), usual)
    if last.mean() >= _NEARLY_ALWAYS and not coincidence > _NO_COINCIDENCE:
        raise DataError(
            "Column 'better_option' changes only after correct choices, so performance triggered "
            "the reversals, and replaying them would simulate another task. Add a `reversal_after` "
            "column and fit the model with '@triggered_reversal' after its name; or, to predict or "
            "check, pass one_step_ahead=True."
        )
