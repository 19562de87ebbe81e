"""Whether a task's offers answer to the participant, so that replaying them is another task.

Trials are compared only with nearby trials of their session that had the same offer. In a fixed
design, what was chosen or won on such trials says nothing of the offer that comes next.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import betainc, gammaincc

from zoo.errors import DataError
from zoo.table import checks
from zoo.table.decisions import Decisions
from zoo.table.streams import group_numbers, option_columns, positions

# Trials compared with each other. Over so few, learning and the design's phases change little.
_NEIGHBOURS = 10
# How far a choice or an outcome must move the chance of an offer, or of a step in an amount.
_OFFER_SHIFT = 0.25
_STEP_SHIFT = 0.4
_BY_CHANCE = 1e-6
_MOST_LABELS = 12
_BINS = 5


def require_fixed_offers(decisions: Decisions, columns: Sequence[str] = ()) -> None:
    """Refuse a table whose options, `context` or `columns` follow the last choice or outcome."""
    table = decisions.table
    amounts = [name for name in columns if table[name].dtype.kind in "iuf"]
    labelled = [name for name in dict.fromkeys(["context", *columns]) if name in table]
    labelled = [name for name in labelled if name == "context" or name not in amounts]
    options = option_columns(table)
    if not (amounts or labelled or options):
        return

    shown = _codes(table[options].to_numpy(object))
    session = group_numbers([decisions.people.owner, _codes_of(table, "session")])
    offer = group_numbers(
        [0 * session, *np.sort(shown).T, *(_codes_of(table, x) for x in labelled)]
    )
    values = {name: checks.numbers(table, name) for name in amounts}
    whole = group_numbers([offer, *map(_codes, values.values())])
    time = _time(table, session)
    trials = _Trials(
        session, time, _events(decisions, shown), _scripted(table, session, time, whole)
    )

    if offer.any() and (event := trials.moves_offer(offer)):
        raise _refusal([*labelled, *options], event)
    for name, amount in values.items():
        # Staircases are often interleaved, one for each context or delay.
        tracks = [offer, *(_codes(other) for other in values.values() if other is not amount)]
        for track in [0 * session, *(x for x in tracks if 0 < x.max() < _MOST_LABELS)]:
            if event := trials.moves_amount(amount, track):
                raise _refusal([name], event)


def _refusal(columns: list[str], event: str) -> DataError:
    return DataError(
        f"What is on offer ({', '.join(map(repr, columns))}) depends on the participant's "
        f"previous {event}, as in a two-step task, a staircase or a repeat after an error. "
        "Replaying the recorded offers would simulate another task. Give the card a zoo.Task that "
        "plays this one; or, to predict or check, pass one_step_ahead=True."
    )


def _codes(values: np.ndarray) -> np.ndarray:
    return pd.factorize(values.ravel())[0].reshape(values.shape)


def _codes_of(table: pd.DataFrame, name: str) -> np.ndarray:
    return pd.factorize(table[name])[0] if name in table else np.zeros(len(table), int)


def _time(table: pd.DataFrame, session: np.ndarray) -> np.ndarray:
    """`trial` where it counts through a session, and otherwise the order of the rows."""
    trial = checks.numbers(table, "trial")
    repeated = pd.DataFrame({"session": session, "trial": trial}).duplicated().any()
    return positions(session, np.arange(len(table))) if repeated else trial


def _scripted(
    table: pd.DataFrame, session: np.ndarray, time: np.ndarray, offer: np.ndarray
) -> np.ndarray:
    """The trials whose offer others met too. A script's quirks recur, and would pass as a rule."""
    at_once = pd.Series(offer).groupby([_codes_of(table, "session"), time], dropna=False)
    everyone = (at_once.transform("nunique") == 1) & (at_once.transform("size") > 2)
    steps = pd.util.hash_pandas_object(pd.DataFrame({"time": time, "offer": offer}), index=False)
    same_list = steps.groupby(session).sum().duplicated(keep=False).to_numpy()
    return everyone.to_numpy() | same_list[session]


def _events(decisions: Decisions, shown: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """What may steer a task, with a number for each trial, or NaN."""
    response = decisions.menu.response
    rank = response
    if shown.size:
        # The option taken, whichever side it was on.
        taken = shown[np.arange(len(shown)), response]
        rank = ((shown >= 0) & (shown < taken[:, None])).sum(1)
    ranks = range(min(rank.max(initial=0), _MOST_LABELS) + 1)
    events = [("choice", np.where(response < 0, np.nan, rank == each)) for each in ranks]
    if len(events) == 2:
        events.pop()
    for name in ("outcome", "accuracy"):
        if name in decisions.table and decisions.table[name].dtype.kind in "biuf":
            events.append((name, checks.numbers(decisions.table, name)))
    return events


class _Trials:
    def __init__(
        self,
        session: np.ndarray,
        time: np.ndarray,
        events: list[tuple[str, np.ndarray]],
        scripted: np.ndarray,
    ) -> None:
        self.session, self.time, self.events, self.scripted = session, time, events, scripted

    def moves_offer(self, offer: np.ndarray) -> str | None:
        """The event that makes the offer repeat, or makes one offer lead to a certain other."""
        now, following = self._steps(self.session)
        counts = np.bincount(offer)
        common = np.argsort(-counts)[:_MOST_LABELS]
        for name, compared in self._comparisons(now, following, offer):
            coming = offer[compared.following]
            present, session = offer[compared.now], self.session[compared.now]
            if compared.shifts(coming == present, session, 0 * session, _OFFER_SHIFT):
                return name
            unit = group_numbers([session, present])
            if any(compared.shifts(coming == x, unit, present, _OFFER_SHIFT) for x in common):
                return name
        return None

    def moves_amount(self, amount: np.ndarray, track: np.ndarray) -> str | None:
        """The event that makes the amount rise, fall or stay."""
        sequence = group_numbers([self.session, track])
        now, following = self._steps(sequence)
        direction = np.sign(amount[following] - amount[now])
        for name, event in self.events:
            steps = (np.abs(direction) == 1) & ~np.isnan(event[now]) & ~self.scripted[following]
            if _is_staircase(direction[steps] > 0, event[now][steps], sequence[now][steps]):
                return name
        # A list that runs up or down foretells both the choice and the next step.
        arrival = np.zeros(len(amount))
        arrival[following] = np.nan_to_num(direction)
        by_sequence = pd.Series(amount).groupby(sequence)
        height = np.ceil(by_sequence.rank(pct=True).fillna(0).to_numpy() * _BINS)
        kind = group_numbers([track, height, arrival])
        for name, compared in self._comparisons(now, following, kind):
            step = np.sign(amount[compared.following] - amount[compared.now])
            session = self.session[compared.now]
            if any(
                compared.shifts(step == x, session, 0 * session, _STEP_SHIFT) for x in (-1, 0, 1)
            ):
                return name
        return None

    def _steps(self, sequence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row that another follows in its sequence, and that other, in the order of time."""
        order = np.lexsort((self.time, sequence))
        joined = sequence[order[1:]] == sequence[order[:-1]]
        return order[:-1][joined], order[1:][joined]

    def _comparisons(
        self, now: np.ndarray, following: np.ndarray, kind: np.ndarray
    ) -> Iterator[tuple[str, _Comparison]]:
        for name, event in self.events:
            usable = ~np.isnan(event[now]) & ~self.scripted[following]
            if usable.any():
                rows = now[usable]
                alike = group_numbers([self.session[rows], kind[rows]])
                yield name, _Comparison(rows, following[usable], alike, event[rows])


def _is_staircase(rises: np.ndarray, event: np.ndarray, sequence: np.ndarray) -> bool:
    """Whether the event all but dictates each step, which shows in even the shortest staircases.

    Amounts in a random order also tend to fall after a high one, which was likely to be taken. But
    that explains at most five steps in six, unless the amounts can only go up and down by turns.
    """
    count = 2 * min(rises.sum(), (~rises).sum())
    onward = (rises[1:] == rises[:-1])[sequence[1:] == sequence[:-1]]
    if count == 0 or onward.sum() <= 0.1 * len(onward):
        return False
    high = event > event.mean()
    agreement = 0.5 + abs(high[rises].mean() - high[~rises].mean()) / 2
    by_chance = betainc(count * agreement, count * (1 - agreement) + 1, 5 / 6)
    return agreement > 0.9 and by_chance < 1e-3


class _Comparison:
    """Trials on which an event was high, against neighbours of their kind on which it was low."""

    def __init__(
        self, now: np.ndarray, following: np.ndarray, alike: np.ndarray, event: np.ndarray
    ) -> None:
        self.now, self.following = now, following
        place = positions(alike, np.arange(len(alike)))
        self.group = group_numbers([alike, place // _NEIGHBOURS])
        self.size = np.bincount(self.group)
        self.member = np.zeros(len(self.size), int)
        self.member[self.group] = np.arange(len(now))
        high = event > (np.bincount(self.group, event) / self.size)[self.group] + 1e-9
        self.high = high - (np.bincount(self.group, high) / self.size)[self.group]
        self.weight = np.bincount(self.group, self.high**2)

    def shifts(
        self, result: np.ndarray, unit: np.ndarray, family: np.ndarray, least: float
    ) -> bool:
        """Whether, in any family of units, the event moves the chance of `result` by `least`.

        Each unit has a Mantel-Haenszel score. Their squares are summed, since counterbalancing may
        turn the direction round from one participant to the next.
        """
        found = np.bincount(self.group, result)
        variance = self.weight * found * (1 - found / self.size) / np.maximum(self.size - 1, 1)
        score = np.bincount(unit, self.high * result)
        variance = np.bincount(unit[self.member], variance)
        weight = np.bincount(unit[self.member], self.weight)
        family_of = np.zeros(len(score), int)
        family_of[unit] = family
        squares, expected, spread, scale = (
            np.bincount(family_of, each) for each in (score**2, variance, variance**2, weight**2)
        )
        # With less variance than this, the scores are too coarse for the chi-square tail below.
        large = (expected > 2) & (squares - expected > least**2 * scale)
        rate = expected[large] / (2 * spread[large])
        return bool((gammaincc(rate * expected[large], rate * squares[large]) < _BY_CHANCE).any())
