"""A model of one trial of one stream, as a graph."""

from dataclasses import dataclass
from typing import NamedTuple

from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.compiling import compiled_once
from zoo.engine.layout import LANES
from zoo.engine.stability import stabilised


class Hoisted(NamedTuple):
    """A recurrence with the work that is the same on every trial, such as links, set apart."""

    settings: dict[Tensor, Tensor]  # placeholder -> its graph of coefficients and constants
    initial: list[Tensor]
    following: list[Tensor]
    outputs: dict[str, Tensor]


@dataclass(frozen=True, eq=False, repr=False)
class Recurrence:
    """Inputs are scalars, but for the state, whose entries have static shapes."""

    coefficients: list[Tensor]  # one participant's; the gradient is taken in these
    constants: dict[str, Tensor]  # data that are the same throughout a stream
    row: dict[str, Tensor]  # data for one trial; the first weights the log density
    state: list[Tensor]  # before the trial
    initial: list[Tensor]
    following: list[Tensor]  # the state after the trial
    outputs: dict[str, Tensor]  # scalars, among them "logp"
    lanes: int = LANES  # how many streams advance together
    ones: frozenset[str] = frozenset()  # constants that are 1 in every stream

    @property
    @compiled_once  # two threads must not each get placeholders of their own
    def hoisted(self) -> Hoisted:
        roots = stabilised([*self.initial, *self.following, *self.outputs.values()])
        if any(isinstance(each, SharedVariable) for each in ancestors(roots)):
            raise ValueError(
                "A model cannot hold a shared variable or a random draw. Use a plain number or "
                "array, a parameter, or a column of the table."
            )
        varying, personal = {*self.state, *self.row.values()}, set(self.coefficients)
        frontier = []
        for node in toposort(roots):
            if varying.intersection(node.inputs):
                varying.update(node.outputs)
                frontier += node.inputs
            elif personal.intersection(node.inputs):
                personal.update(node.outputs)
        stand_ins = {each: each.type() for each in [*frontier, *roots] if each in personal}

        # Cloning node by node keeps the replacement out of the settings' own graphs.
        copies = dict(stand_ins)
        for node in toposort(roots):
            if varying.intersection(node.outputs):
                copy = node.clone_with_new_inputs([copies.get(x, x) for x in node.inputs])
                copies.update(zip(node.outputs, copy.outputs, strict=True))
        results = (copies.get(each, each) for each in roots)
        return Hoisted(
            settings={stand_in: graph for graph, stand_in in stand_ins.items()},
            initial=[next(results) for _ in self.initial],
            following=[next(results) for _ in self.following],
            outputs={name: next(results) for name in self.outputs},
        )
