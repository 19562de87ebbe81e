"""Choices between a certain amount and an even gamble, with a rating of happiness now and then."""

from types import MappingProxyType

import numpy as np
import pandas as pd

from zoo.errors import refuse_rows
from zoo.reading import names
from zoo.spec.task import Task
from zoo.table import checks
from zoo.tasks.columns import require_amounts, require_codes, with_our_names
from zoo.tasks.designs import plain_trials
from zoo.tasks.history import History
from zoo.tasks.summaries import Pattern, mean_of_people

# What a row adds to mood. The model takes these as given, so a simulation keeps them.
EVENTS = ("chosen_certain", "chosen_expected", "chosen_error")
_TRIALS = 150
_AFTER = {-1: "a gamble lost", 0: "no gamble", 1: "a gamble won"}
_ROUNDING = 0.05  # of the gamble's range


def rating_after(table: pd.DataFrame) -> pd.Series:
    """The mean rating, by what happened just before it."""
    event = np.sign(checks.numbers(table, "chosen_error"))
    return mean_of_people(table, checks.numbers(table, "happiness"), [event]).rename(_AFTER)


class Mood(Task):
    name = "Mood"
    columns = (*EVENTS, "rated")
    streams = ("session",)
    signature = MappingProxyType(
        {"happiness by last event": Pattern(rating_after, "Happiness rating", "Last event")}
    )

    def design(self, participants: int, rng: np.random.Generator) -> pd.DataFrame:
        """Half of the gambles are taken, at random. Two trials in five are rated."""
        table = plain_trials(participants, _TRIALS)
        count = len(table)
        domain = rng.integers(-1, 2, count)  # losses, mixed, gains
        stake = rng.choice([0.2, 0.3, 0.4, 0.5, 0.6], count)
        larger = (stake * rng.uniform(1.7, 3.5, count)).round(2)
        gain = np.where(domain >= 0, larger, 0)
        loss = np.select([domain < 0, domain == 0], [larger, 2 * stake], 0)
        choice = rng.integers(2, size=count)
        outcome = np.where(choice, np.where(rng.random(count) < 0.5, gain, -loss), domain * stake)
        offers = table.assign(certain=domain * stake, gain=gain, loss=loss, choice=choice)
        events = _events(offers.assign(outcome=outcome))
        return offers.assign(**events, rated=(table["trial"] % 5).isin([0, 2]).astype(int))

    def adopt(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        notes: list[str] = []
        if names.find("RT_happy", table) and "happiness" not in table:
            table, notes = _from_hbayesdm(table)
        elif "outcome" in table or not set(EVENTS) <= set(table):
            table = table.assign(**_events(table))
        for name in EVENTS:
            checks.numbers(table, name, filled=True)
        rated = ~np.isnan(checks.numbers(table, "happiness"))
        if rated.any():
            return table.assign(rated=rated.astype(int)), notes
        if "rated" not in table:
            return table.assign(rated=1), notes
        checks.require_filled(table, "rated")
        checks.flags(table, "rated")
        return table, notes


def _events(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """A missed trial adds nothing."""
    needed = ["choice", "certain", "gain", "loss", "outcome"]
    checks.require_columns(table, needed, "the model of happiness")
    choice = require_codes(table, "choice", (0, 1), "1 for the gamble and 0 for the certain amount")
    certain, gain, loss, outcome = (checks.numbers(table, name) for name in needed[1:])
    sure, gambled = choice == 0, choice == 1
    refuse_rows(table, sure & np.isnan(certain), "certain", "is empty", "Fill it in.")
    for name, values in (("gain", gain), ("loss", loss), ("outcome", outcome)):
        refuse_rows(table, gambled & np.isnan(values), name, "is empty on a gamble", "Fill it in.")
    for name in ("gain", "loss"):
        require_amounts(table, name)
    slack = _ROUNDING * (gain + loss)
    neither = gambled & (np.abs(outcome - gain) > slack) & (np.abs(outcome + loss) > slack)
    remedy = "A gamble pays its `gain`, or minus its `loss`. Give all amounts in one unit."
    refuse_rows(table, neither, "outcome", "is not one that the gamble can pay", remedy)
    remedy = "Give a certain loss as a negative amount."
    refuse_rows(table, sure & (certain * outcome < 0), "certain", "has the wrong sign", remedy)
    expected = (gain - loss) / 2
    return {
        "chosen_certain": np.where(sure, certain, 0),
        "chosen_expected": np.where(gambled, expected, 0),
        "chosen_error": np.where(gambled, outcome - expected, 0),
    }


def _from_hbayesdm(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """There a rating is repeated until the next, and comes before its row's trial."""
    theirs = {"choice": "gamble", "certain": "cert", "happiness": "happy", "rating_rt": "RT_happy"}
    table, notes = with_our_names(table, theirs)
    checks.require_columns(table, [*theirs, "type", "loss", "outcome"], "hBayesDM's layout")
    history = History(table, Mood.streams)
    time = checks.numbers(table, "rating_rt")
    table = table.assign(
        choice=table["choice"].where(table["outcome"].notna()),
        certain=checks.numbers(table, "certain") * checks.numbers(table, "type"),
        loss=np.abs(checks.numbers(table, "loss")),
        happiness=table["happiness"].where(time != history.before(time)),
    )
    events = {name: np.nan_to_num(history.before(x)) for name, x in _events(table).items()}
    note = (
        "A rating counts once, where its RT changes, and follows the trials before its row. So "
        "each row's `chosen_` columns hold the previous trial's events."
    )
    # Under another name, so that adopting the result does not derive the events again.
    return table.rename(columns={"outcome": "paid"}).assign(**events), [*notes, note]
