"""The Iowa gambling task: four decks, of which the first two win more and lose more still."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import DataError, refuse_rows
from zoo.reading.names import option_columns
from zoo.spec.named import Responded, Row, State
from zoo.spec.task import Task
from zoo.table import checks
from zoo.table.streams import people_of
from zoo.tasks.columns import with_net_outcome
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import choices_in_order
from zoo.tasks.summaries import Pattern, mean_of_people, over_people

_LETTERS = "ABCD"
_WINS = np.array([100, 100, 50, 50])
_LOSSES = np.array(  # in every ten cards
    [
        [150, 200, 250, 300, 350, 0, 0, 0, 0, 0],
        [1250, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        [25, 50, 50, 50, 75, 0, 0, 0, 0, 0],
        [250, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ]
)
_CYCLE = _LOSSES.shape[1]
_TRIALS, _BLOCK = 100, 20
_FIRST_CARDS = 5
_OTHER_UNITS = 8  # times the usual card
_EXCEPTIONS = 0.2  # of participants


def deck_shares(table: pd.DataFrame) -> pd.Series:
    deck = pd.Series(checks.numbers(table, "choice"))
    shares = deck.groupby(people_of(table).owner).value_counts(normalize=True).unstack(fill_value=0)
    return (
        over_people(shares.unstack()).reindex(Iowa.options, fill_value=0).set_axis(list(_LETTERS))
    )


def good_decks(table: pd.DataFrame) -> pd.Series:
    history = choices_in_order(table).dropna(subset="choice")
    block = history["position"] // _BLOCK + 1
    return mean_of_people(history, history["choice"] > 2, [block])


class Iowa(Task):
    """Without behaviour to go by, it deals the original decks, shuffled within every ten cards."""

    name = "Iowa gambling"
    options = (1, 2, 3, 4)
    follows = ("gain", "loss")
    signature = MappingProxyType(
        {
            "choices by deck": Pattern(deck_shares, "Proportion of choices", "Deck"),
            f"good decks by block of {_BLOCK}": Pattern(
                good_decks, "Proportion of good decks", "Block"
            ),
        }
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        return plain_trials(participants, _TRIALS)

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        if unused := [*option_columns(table), *table.filter(["payoff_1"])]:
            raise DataError(
                f"Column {unused[0]!r} does not apply: the Iowa task always offers the same four "
                "decks, and deals them itself. Remove it, or add '@bandit' to the model's name."
            )
        table, notes = with_net_outcome(table)
        labels = table["choice"].dropna().unique().tolist() if "choice" in table else []
        for decks in (list(_LETTERS), list(_LETTERS.lower()), [0, 1, 2, 3]):
            if _are_among(labels, decks):
                numbers = dict(zip(decks, self.options, strict=True))
                note = f"The decks {decks[0]} to {decks[-1]} are numbered 1 to 4."
                return table.assign(choice=table["choice"].astype(object).map(numbers)), [
                    *notes,
                    note,
                ]
        return table, notes

    def usual_outcomes(self, table: pd.DataFrame) -> tuple[float, float]:
        """A bad deck's usual win, either way. The rare losses would make every other card tiny."""
        cards = _cards(table)
        cards = cards[cards["outcome"] != 0]
        if cards.empty:
            return -_WINS.max(), _WINS.max()
        size = cards["outcome"].abs()
        ratio = size.groupby(cards["participant"]).transform("median") / size.median()
        odd = cards.index[(ratio > _OTHER_UNITS) | (ratio < 1 / _OTHER_UNITS)]
        refuse_rows(
            table,
            np.isin(np.arange(len(table)), odd),
            "outcome",
            "is on another scale for one participant than for most",
            "If their units differ, convert them. If not, pass outcome_scale=.",
        )
        early = size[cards["depth"] < _FIRST_CARDS]
        stake = float(f"{early.groupby(cards['deck']).median().max():.1g}")
        return -stake, stake

    def arranged(self, table: pd.DataFrame) -> tuple[Task, list[str]]:
        cards = _cards(table)
        if cards.empty:
            return self, [
                "The decks are the original task's, which win 100 or 50, shuffled within every "
                "ten cards."
            ]
        _require_usual_decks(cards)
        return _Recorded.of(table, cards), [
            "Each agent turns its participant's own cards, in order. Further cards are those that "
            "others in the experiment met as far down the same deck, or else any of the last ten "
            "that anyone reached. No deck runs out."
        ]

    def start(self, row: Row, rng: np.random.Generator) -> Mapping[str, Any]:
        shape = len(row), len(_WINS)
        return {"dealt": np.zeros(shape, int), "losses": np.broadcast_to(_LOSSES, (*shape, _CYCLE))}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        agent, deck = np.arange(len(row)), response.choice
        place, losses = state.dealt[agent, deck] % _CYCLE, state.losses.copy()
        fresh = (place == 0) & (deck >= 0)
        losses[fresh, deck[fresh]] = rng.permuted(_LOSSES[deck[fresh]], axis=1)
        outcome = _WINS[deck] - losses[agent, deck, place]
        return {"outcome": outcome, "losses": losses, "dealt": _dealt(state, deck)}


@dataclass(frozen=True)
class _Recorded(Task):
    """The decks of one table. Cards are found by stream or experiment, then deck, then depth."""

    stream: np.ndarray  # of each row, as is the next
    experiment: np.ndarray
    own: np.ndarray  # NaN where the participant did not get so far
    pool: np.ndarray
    first: np.ndarray  # the stretch of the pool to draw from
    last: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, cards: pd.DataFrame) -> _Recorded:
        people, history = people_of(table), choices_in_order(table).sort_index()
        experiment = people.experiment[people.owner]
        shape = len(_WINS), history["position"].max() + 1
        own = np.full((history["stream"].max() + 1, *shape), np.nan)
        own[cards["stream"], cards["deck"], cards["depth"]] = cards["outcome"]

        cards = cards.assign(experiment=experiment[cards.index])
        cards = cards.sort_values(["experiment", "deck", "depth"])
        counts = np.zeros((experiment.max() + 1, *shape), int)
        np.add.at(counts, (cards["experiment"], cards["deck"], cards["depth"]), 1)
        reached = (counts > 0).sum(2, keepdims=True)
        if not reached.all():
            raise DataError(
                f"Nobody chose deck {np.argwhere(reached == 0)[0, 1] + 1}, so what it pays is "
                "unknown. To predict or check, pass one_step_ahead=True."
            )
        last = counts.cumsum().reshape(counts.shape)
        first = last - counts
        bottom = np.take_along_axis(first, np.maximum(reached - _CYCLE, 0), 2)
        first = np.where(counts > 0, first, bottom)
        pool = cards["outcome"].to_numpy()
        return cls(history["stream"].to_numpy(), experiment, own, pool, first, last)

    def start(self, row: Row, rng: np.random.Generator) -> Mapping[str, Any]:
        return {"dealt": np.zeros((len(row), len(_WINS)), int)}

    def play(
        self, state: State, row: Row, response: Responded, rng: np.random.Generator
    ) -> Mapping[str, Any]:
        deck = response.choice
        depth = state.dealt[np.arange(len(row)), deck]
        own = self.own[self.stream[row.positions], deck, depth]
        place = self.experiment[row.positions], deck, depth
        borrowed = self.pool[rng.integers(self.first[place], self.last[place])]
        return {"outcome": np.where(np.isnan(own), borrowed, own), "dealt": _dealt(state, deck)}


def _are_among(labels: list[Any], decks: list[Any]) -> bool:
    """A 0 may be a code for a miss, so numbers from 0 count only if all four occur."""
    if decks[0] == 0:
        return set(labels) == set(decks)
    return bool(labels) and set(labels) <= set(decks)


def _dealt(state: State, deck: np.ndarray) -> np.ndarray:
    return state.dealt + (deck[:, None] == np.arange(len(_WINS)))


def _cards(table: pd.DataFrame) -> pd.DataFrame:
    """Each card that was seen, with its deck and its depth there, both from 0."""
    cards = choices_in_order(table).dropna(subset="outcome")
    deck = cards["choice"].astype(int) - 1
    return cards.assign(deck=deck, depth=deck.groupby([cards["stream"], deck]).cumcount())


def _require_usual_decks(cards: pd.DataFrame) -> None:
    """The signature and the borrowed cards both need each number to be the same deck for all."""
    # A deck's usual win tells it apart after a few cards, long before its mean does.
    wins = cards[cards["outcome"] > 0].groupby(["stream", "deck"])["outcome"].median().unstack()
    wins = wins.reindex(columns=range(len(_WINS)))
    mixed = wins[[0, 1]].min(axis=1) < wins[[2, 3]].max(axis=1)
    if mixed.mean() > _EXCEPTIONS:
        raise DataError(
            f"Column 'choice' does not have decks 1 and 2 as those with the large wins, for "
            f"{mixed.mean():.0%} of participants. If it holds places on the screen, recode it as "
            "the decks A to D. For other decks, add '@bandit' to the model's name and give a "
            "`schedule`, or pass one_step_ahead=True."
        )
