"""Simulated agents, who respond and then learn by the very graph that the likelihood uses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.compiling import compiled_once
from zoo.engine.kernels import elementwise, state_size
from zoo.learning import lessons
from zoo.problem.problem import Problem
from zoo.simulation.behaviour import Behaviour
from zoo.simulation.scene import Scene, Script
from zoo.spec.named import Responded, State, blamed
from zoo.spec.task import Task
from zoo.spec.trace import Traced
from zoo.table import checks
from zoo.table.streams import streams_of

MOST_DECISIONS = 10_000  # in one row
_SHOWN = ("outcome", "outcome_unchosen", "hit")
_DRAW = (
    "It takes (quantities, trial, rng), and returns a dict with an array for each observed column."
)
_START = "It takes (row, rng), and returns a dict of numbers, or of arrays with one for each agent."
_PLAY = (
    "It takes (state, row, response, rng), and returns a dict of numbers, or of arrays with one "
    "for each agent."
)

type Stage = Callable[[np.ndarray, np.ndarray, Callable[[str], np.ndarray]], np.ndarray]


class _Stages(NamedTuple):
    """Functions of (coefficients, state, inputs)."""

    begin: Stage
    act: Stage
    learn: Stage


class _Agents(NamedTuple):
    """Those who are at a decision."""

    replication: np.ndarray
    row: np.ndarray
    number: np.ndarray  # one for each stream of each replication
    episode: np.ndarray  # likewise, for the task's state

    def among(self, mask: np.ndarray) -> _Agents:
        return _Agents(*(each[mask] for each in self))


@dataclass
class _Run:
    coefficients: np.ndarray
    rng: np.random.Generator
    state: np.ndarray  # the rule's, by agent
    memory: dict[str, np.ndarray] = field(default_factory=dict)  # the task's, by episode
    behaviour: Behaviour = field(default_factory=dict)


class Simulator:
    """`task` is one that answers the agents. `absent` marks the rows that they all miss."""

    def __init__(self, problem: Problem, task: Task, absent: np.ndarray | None = None) -> None:
        self.problem, self.task, self.card = problem, task, problem.setup.card
        self.script = Script(problem)
        self.absent = np.zeros(len(problem.setup.table), bool) if absent is None else absent
        self._teaches = checks.flags(problem.setup.table, "outcome_shown") != 0

    def run(self, coefficients: np.ndarray, rng: np.random.Generator) -> Behaviour:
        """One replication for each of the coefficients' (replications, participants, columns)."""
        stream, position = self.script.rows.stream, self.script.rows.position
        if not self.card.is_sequential:
            stream, position = np.arange(len(stream)), np.zeros_like(position)
        episode, time = stream, position
        if self.task.episodes is not None:
            table, owner = self.script.rows.table, self.script.rows.people.owner
            episode, time = streams_of(table, owner, self.task.episodes, order_matters=True)
        count, streams, episodes = len(coefficients), stream.max() + 1, episode.max() + 1
        size = state_size(self.problem.traced.recurrence)
        run = _Run(coefficients, rng, np.empty((count * streams, size)))
        order = np.argsort(time, kind="stable")
        for now, rows in enumerate(np.split(order, np.bincount(time).cumsum()[:-1])):
            replication, row = np.arange(count).repeat(len(rows)), np.tile(rows, count)
            number = replication * streams + stream[row]
            agents = _Agents(replication, row, number, replication * episodes + episode[row])
            if now == 0:
                self._start_task(run, agents)
            if size and (fresh := position[row] == 0).any():
                self._start_rule(run, agents.among(fresh))
            self._play_row(run, agents)
        return run.behaviour

    def one_step_ahead(self, coefficients: np.ndarray, rng: np.random.Generator) -> Behaviour:
        """Each row's first response, given the observed trials before it."""
        if self.card.task.rows_stand_alone:
            return self._rows_ahead(coefficients, rng)
        if self.card.response.observed[0] not in self.card.observed:
            raise ValueError(
                f"A row of {self.card.name!r} cannot be predicted one step ahead, unless its task "
                "sets `rows_stand_alone`."
            )
        traced, first = self.problem.traced, self.problem.setup.decisions.first
        scene, drawn = Scene(self.script, np.arange(len(first)), {}), []
        for own in coefficients:
            flat = self.problem.likelihood.outputs(traced.quantity_outputs, own.copy())[first]
            drawn.append(self._respond(flat, scene, rng))
        names = [name for name in drawn[0] if name in self.card.observed]
        return {name: np.stack([each[name] for each in drawn]) for name in names}

    def _rows_ahead(self, coefficients: np.ndarray, rng: np.random.Generator) -> Behaviour:
        """Every row has an agent of its own, who has learned from the observed rows before it."""
        state = self._observed_states(coefficients)
        count, rows, _ = state.shape
        run, number = _Run(coefficients, rng, np.concatenate(state)), np.arange(count * rows)
        agents = _Agents(*np.divmod(number, rows), number, number)
        self._start_task(run, agents)
        self._play_row(run, agents)
        return run.behaviour

    def _observed_states(self, coefficients: np.ndarray) -> np.ndarray:
        """The rule's state as each row begins, shaped (replications, rows, entries)."""
        decisions, stages = self.problem.setup.decisions, _stages(self.problem.traced)
        count, size = len(coefficients), state_size(self.problem.traced.recurrence)
        state = np.zeros((count, decisions.stream.max() + 1, size))
        found = np.empty((count, len(decisions.first), size))
        opens = np.diff(decisions.row, prepend=-1) > 0

        def advance(stage: Stage, at: np.ndarray) -> None:
            own, stream = coefficients[:, decisions.people.owner[at]], decisions.stream[at]
            flat = stage(
                np.concatenate(own),
                np.concatenate(state[:, stream]),
                lambda name: np.tile(self.problem.columns[name][at], count),
            )
            state[:, stream] = flat.reshape(count, len(at), size)

        for now in range(decisions.position.max() + 1 if size else 0):
            at = np.flatnonzero(decisions.position == now)
            if now == 0:
                advance(stages.begin, at)
            first = at[opens[at]]
            found[:, decisions.row[first]] = state[:, decisions.stream[first]]
            advance(stages.learn, at)
        return found

    def _start_task(self, run: _Run, agents: _Agents) -> None:
        with blamed("The task's `start`", _START):
            memory = self.task.start(Scene(self.script, agents.row, {}).row, run.rng)
            memory = {name: _for_each(each, len(agents.row)) for name, each in memory.items()}
        self.script.require_changeable(memory)
        order = np.argsort(agents.episode)
        run.memory = {name: each[order] for name, each in memory.items()}

    def _start_rule(self, run: _Run, agents: _Agents) -> None:
        memory = {name: each[agents.episode] for name, each in run.memory.items()}
        scene, begin = Scene(self.script, agents.row, memory), _stages(self.problem.traced).begin
        state = run.state[agents.number]
        run.state[agents.number] = begin(self._own(run, agents), state, scene.input)

    def _play_row(self, run: _Run, agents: _Agents) -> None:
        for decision in range(MOST_DECISIONS):
            again = self._decide(run, agents, is_first=decision == 0)
            if not again.any():
                return
            agents = agents.among(again)
        raise ValueError(
            f"The task's `play` asked for {MOST_DECISIONS:,} decisions in one row. Let `again` "
            "become false."
        )

    def _decide(self, run: _Run, agents: _Agents, *, is_first: bool) -> np.ndarray:
        """Respond, be answered, and learn. Gives who has another decision in this row."""
        stages, count = _stages(self.problem.traced), len(agents.row)
        memory = {name: each[agents.episode] for name, each in run.memory.items()}
        scene = Scene(self.script, agents.row, memory)
        own, state = self._own(run, agents), run.state[agents.number]
        response = self._respond(stages.act(own, state, scene.input), scene, run.rng)

        with blamed("The task's `play`", _PLAY):
            played = self.task.play(State(**memory), scene.row, Responded(**response), run.rng)
            played = {name: _for_each(each, count) for name, each in played.items()}
        for name in [each for each in memory if each in played]:
            if played[name].shape != memory[name].shape:
                raise ValueError(f"The task's `play` changed the shape of {name!r}. {_PLAY}")
            kind = np.result_type(run.memory[name], played[name])
            run.memory[name] = run.memory[name].astype(kind, copy=False)
            run.memory[name][agents.episode] = played.pop(name)
        again = played.pop("again", np.zeros(count)).astype(bool)
        responded = _responded(response)
        for name in [each for each in (*_SHOWN, "accuracy") if each in played]:
            seen = responded & self._teaches[agents.row] if name in _SHOWN else responded
            played[name] = np.where(seen, played[name], np.nan)

        if run.state.size:
            scene.happen(response | played, self._lessons(scene, response, played))
            run.state[agents.number] = stages.learn(own, state, scene.input)
        if is_first:
            self._record(run, agents, response | self.script.offers_among(memory))
        self._record(run, agents, played)
        return again & responded

    def _respond(self, flat: np.ndarray, scene: Scene, rng: np.random.Generator) -> dict:
        """Draw from these quantities. Forced trials and absences overrule the agent."""
        response, count = self.problem.response, len(flat)
        with blamed("The response's `draw`", _DRAW):
            drawn = response.draw(self.problem.traced.regrouped(flat), scene.trial, rng)
            drawn = {name: _for_each(drawn[name], count) for name in response.observed}
        absent = self.absent[scene.rows]
        result = {name: np.where(absent, np.nan, each) for name, each in drawn.items()}
        if "choice" in drawn:
            choice, available = drawn["choice"].astype(int), scene.offered >= 0
            if choice.max() >= available.shape[1] or choice.min() < -1:
                raise ValueError("The response's `draw` must give `choice` as a place, from 0.")
            if self.script.rows.menu.recombines:
                forced = (available.sum(1) == 1) & (choice >= 0)
                choice = np.where(forced, available.argmax(1), choice)
            result["choice"] = np.where(absent, -1, choice)
        return result

    def _lessons(self, scene: Scene, response: dict, played: dict) -> dict[str, np.ndarray]:
        slot = response.get("choice", np.zeros(len(scene.rows), int))
        learned = lessons.of_response(scene.offered, slot, _responded(response))
        if not self.card.takes_outcomes:
            return learned
        if "outcome" not in played:
            raise ValueError("The rule learns from outcomes, so the task's `play` must give one.")
        outcome = played["outcome"]
        shown = np.stack([outcome, played.get("outcome_unchosen", np.nan * outcome)])
        hit = np.nan_to_num(played.get("hit", outcome > 0))
        return learned | lessons.of_outcomes(shown, self.problem.units) | {"hit": hit}

    def _record(self, run: _Run, agents: _Agents, values: Mapping[str, np.ndarray]) -> None:
        """A later decision overwrites an earlier one's value, unless it has none."""
        shape = len(run.coefficients), len(self.absent)
        for name, each in values.items():
            if self.card.task.observed and name not in {*self.card.observed, "accuracy"}:
                continue
            if each.ndim > 1 or each.dtype.kind not in "biuf":
                raise ValueError(
                    f"The task's {name!r} is recorded, so it must be one number a trial."
                )
            if name not in run.behaviour:
                run.behaviour[name] = np.full(shape, -1 if name == "choice" else np.nan)
            known = ~np.isnan(each)
            run.behaviour[name][agents.replication[known], agents.row[known]] = each[known]

    def _own(self, run: _Run, agents: _Agents) -> np.ndarray:
        return run.coefficients[agents.replication, self.script.rows.people.owner[agents.row]]


def _responded(response: Mapping[str, np.ndarray]) -> np.ndarray:
    if "choice" in response:
        return response["choice"] >= 0
    return ~np.isnan(next(iter(response.values())))


def _for_each(value: Any, count: int) -> np.ndarray:
    value = np.asarray(value)
    if value.ndim and len(value) != count:
        raise ValueError(f"an array has {len(value)} entries for {count} agents")
    return value if value.ndim else np.full(count, value)


@compiled_once
def _stages(traced: Traced) -> _Stages:
    recurrence = traced.recurrence

    def stage(outputs: list[Tensor]) -> Stage:
        names = traced.read_by(outputs)
        columns = [recurrence.row[name] for name in names]
        function = elementwise([*recurrence.coefficients, *recurrence.state, *columns], outputs)
        return lambda own, state, read: function(np.column_stack([own, state, *map(read, names)]))

    quantities = [recurrence.outputs[name] for name in traced.quantity_outputs]
    return _Stages(stage(recurrence.initial), stage(quantities), stage(recurrence.following))
