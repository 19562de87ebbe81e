"""The restless bandit: what each option pays wanders from trial to trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal

from zoo.errors import DataError, refuse_rows
from zoo.reading.names import option_columns
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.table.streams import menu_of
from zoo.tasks.columns import with_net_outcome
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import choices_in_order, stays
from zoo.tasks.schedule import Gambles, gambles_of, payoff_columns
from zoo.tasks.summaries import Pattern, mean_of_people, typical

_ARMS, _TRIALS = 4, 150
# The walk of Daw et al. (2006), in points.
_RETENTION, _CENTRE, _DRIFT_SD, _NOISE_SD = 0.9836, 50.0, 2.8, 4.0
_FEWEST_MATCHES = _FEWEST_PAYOFFS = 10
_LEAST_EXPLAINED = 0.5  # of the payoffs' variance, by their neighbours in time
_THIRDS = ["low", "middling", "high"]


def staying(table: pd.DataFrame) -> pd.Series:
    """By thirds of each participant's own payoffs."""
    history = choices_in_order(table)
    rank = history["outcome"].groupby(history["participant"]).rank(pct=True)
    third = pd.cut(rank, np.linspace(0, 1, len(_THIRDS) + 1), labels=_THIRDS)
    return mean_of_people(history, stays(history), [third])


class Restless(Task):
    """`payoff_k` says what each option would have paid."""

    name = "Restless bandit"
    follows = ("gain", "loss")
    signature = MappingProxyType(
        {"staying by the last payoff": Pattern(staying, "Proportion of repeats", "Last payoff")}
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        payoffs = np.round(rng.normal(_walks(participants, rng), _NOISE_SD))
        return plain_trials(participants, _TRIALS).assign(**_by_slot("payoff", payoffs))

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        return with_net_outcome(table)

    def payoffs(self, table: pd.DataFrame) -> tuple[pd.DataFrame, str] | None:
        """Labs reuse a few walks, so one participant's choices show what another passed over."""
        menu = menu_of(table, None)
        history = choices_in_order(table).sort_index()
        if menu.recombines or history["outcome"].nunique() < _FEWEST_PAYOFFS:
            return None
        stream, position = history["stream"].to_numpy(), history["position"].to_numpy()
        seen = np.full((stream.max() + 1, position.max() + 1, menu.count), np.nan)
        seen[stream, position, menu.response] = history["outcome"]
        walks, walk = _shared_walks(seen)
        known = pd.DataFrame(np.hstack(list(walks)))
        if known.isna().all().any() or not _explained(known) >= _LEAST_EXPLAINED:
            return None
        whole = known.interpolate(limit_direction="both").to_numpy()
        payoffs = whole.reshape(len(known), len(walks), -1)[position, walk[stream]]
        note = (
            f"Payoffs are those recorded for anyone who met the same walk, of which there are "
            f"{len(walks):,}. The {np.isnan(walks[walk[stream], position]).mean():.0%} that nobody "
            "saw are interpolated between that option's nearest recorded ones."
        )
        return pd.DataFrame(_by_slot("payoff", payoffs), table.index), note


class GainsAndLosses(Restless):
    """Option k wins `gain_amount_k` with `gain_probability_k`, and on the same trial may lose."""

    plays = True  # once `arranged`

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        table = plain_trials(participants, _TRIALS)
        for kind in ("gain", "loss"):
            chance = np.clip(_walks(participants, rng) / _CENTRE - 0.7, 0, 1)
            table = table.assign(**_by_slot(f"{kind}_probability", chance))
            table = table.assign(**_by_slot(f"{kind}_amount", np.ones_like(chance)))
        return table

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        remedy = "This model learns from every answered trial. Use another."
        hidden = checks.flags(table, "outcome_shown") == 0
        refuse_rows(table, hidden, "outcome_shown", "is 0", remedy)
        if "choice" not in table and not option_columns(table) and (slots := _slots(table)):
            nobody = pd.Categorical([None] * len(table), range(1, slots + 1))
            table = table.assign(choice=nobody)  # which says how many options a design has
        if "outcome" not in table or "gain" in table or "loss" in table:
            return with_net_outcome(table)
        outcome = checks.numbers(table, "outcome")
        note = "A positive outcome is a `gain`, and a negative one a `loss`."
        return table.assign(**_split(outcome)), [note]

    def stakes(self, table: pd.DataFrame) -> float:
        """A usual amount, to one digit, so that no single row can move it."""
        given = table.filter(regex=r"^(gain|loss|(gain_amount|loss_amount|payoff)_\d+)$")
        largest = np.zeros(len(table))
        for name in given:
            largest = np.fmax(largest, np.abs(checks.numbers(table, name)))
        return float(f"{typical(table, largest):.1g}")

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        if "gain_probability_1" in table:
            note = "Gains and losses are drawn from the table's own probabilities and amounts."
            return _Paying(_gambles(table, "gain"), _gambles(table, "loss")), [note]
        schedule, note = table, "Outcomes are drawn from the table's own `payoff_k` columns."
        together = (checks.numbers(table, "gain") > 0) & (checks.numbers(table, "loss") > 0)
        if not payoff_columns(table) and (found := self.payoffs(table)):
            schedule, note = found
        if together.any() or not payoff_columns(schedule):
            raise DataError(
                "The table does not say what each option would have won and lost. Add "
                "gain_probability_k, gain_amount_k, loss_probability_k and loss_amount_k for each "
                "option k; or, to predict or check, pass one_step_ahead=True."
            )
        menu = menu_of(table, None, slots=payoff_columns(schedule))
        return _Paying(gambles_of(schedule, menu), None), [note]


@dataclass(frozen=True)
class _Paying(Task):
    gains: Gambles
    losses: Gambles | None  # None where `gains` are net outcomes

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        def paid(gambles: Gambles) -> np.ndarray:
            taken = gambles.draw(row.positions, rng)[0][np.arange(len(row)), response.choice]
            return np.where(response.choice >= 0, taken, np.nan)

        amounts = _split(paid(self.gains))
        if self.losses is not None:
            amounts["loss"] = paid(self.losses)
        return amounts | {"outcome": amounts["gain"] - amounts["loss"]}


def _slots(table: pd.DataFrame) -> int:
    return len(table.filter(regex=r"^gain_probability_\d+$").columns)


def _gambles(table: pd.DataFrame, kind: str) -> Gambles:
    menu = menu_of(table, None)
    if menu.count != _slots(table):
        raise DataError(
            f"Column 'choice' has {menu.count} options, but there are {_slots(table)} "
            "`gain_probability_k` columns. Make `choice` a pandas Categorical that lists them all."
        )
    renamed = {}
    for slot in range(1, menu.count + 1):
        renamed[f"{kind}_amount_{slot}"] = f"payoff_{slot}"
        renamed[f"{kind}_probability_{slot}"] = f"probability_{slot}"
    checks.require_columns(table, renamed, "simulating gains and losses")
    for name in renamed:
        negative = checks.numbers(table, name) < 0
        refuse_rows(table, negative, name, "is negative", "Give its size.")
    own = table[["participant", *renamed]].rename(columns=renamed)
    return gambles_of(own, menu)


def _split(outcome: np.ndarray) -> dict[str, np.ndarray]:
    return {"gain": np.maximum(outcome, 0), "loss": np.maximum(-outcome, 0)}


def _by_slot(name: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}_{slot}": each for slot, each in enumerate(values.T, start=1)}


def _walks(participants: int, rng: np.random.Generator) -> np.ndarray:
    """Shaped (rows of the design, arms). Each starts from the walk's long-run distribution."""
    steps = rng.normal(0, _DRIFT_SD, (participants, _TRIALS, _ARMS))
    steps[:, 0] /= np.sqrt(1 - _RETENTION**2)
    return _CENTRE + signal.lfilter([1], [1, -_RETENTION], steps, axis=1).reshape(-1, _ARMS)


def _shared_walks(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The walks, and each stream's. Streams share one if they were paid alike on like choices."""
    walks, walk, count = np.empty_like(seen), np.empty(len(seen), int), 0
    for stream, own in enumerate(seen):
        known = ~np.isnan(own)
        theirs = walks[:count, known]
        matches = (theirs == own[known]).sum(1)
        same = (matches >= _FEWEST_MATCHES) & (matches == (~np.isnan(theirs)).sum(1))
        if same.any():
            walk[stream] = same.argmax()
            walks[same.argmax(), known] = own[known]
        else:
            walk[stream], walks[count] = count, own
            count += 1
    return walks[:count], walk


def _explained(known: pd.DataFrame) -> float:
    """How well the recorded payoffs on either side predict each recorded one."""
    neighbours = (known.ffill().shift() + known.bfill().shift(-1)) / 2
    return 1 - np.nanmean((known - neighbours) ** 2) / np.nanvar(known)
