"""The one `scan`: over position in the stream, across all streams at once."""

from collections.abc import Sequence

import pytensor
import pytensor.tensor as pt
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable as Tensor

from zoo.engine.layout import Blocks
from zoo.engine.recurrence import Recurrence


def by_scan(recurrence: Recurrence, name: str, coefficients: Tensor, blocks: Blocks) -> Tensor:
    """One output, shaped (steps, lanes), from coefficients shaped (participants, columns)."""
    graphs = recurrence.hoisted
    block, cell = blocks.places[0], blocks.places[1]
    per_lane = {x: blocks.constants[:, i] for i, x in enumerate(recurrence.constants.values())}
    own = {x: coefficients[:, i][blocks.owner] for i, x in enumerate(recurrence.coefficients)}
    settings = _batched(list(graphs.settings.values()), per_lane | own, blocks.owner)
    per_lane |= dict(zip(graphs.settings, settings, strict=True))
    per_step = {name: value[block] for name, value in per_lane.items()}
    per_step |= {x: blocks.rows[:, i] for i, x in enumerate(recurrence.row.values())}
    if not recurrence.state:
        return _batched([graphs.outputs[name]], per_step, blocks.rows[:, 0])[0]

    needed = set(ancestors(graphs.following))
    read = [each for each in per_step if each in needed]
    initial = [
        each[block][blocks.schedule] for each in _batched(graphs.initial, per_lane, blocks.owner)
    ]
    begins = pt.eq(blocks.schedule, blocks.offsets[block][blocks.schedule])
    count = len(initial)

    def step(begins: Tensor, *inputs: Tensor) -> list[Tensor]:
        state = [
            pt.switch(pt.shape_padright(begins, fresh.ndim - 1), fresh, carried)
            for fresh, carried in zip(inputs[:count], inputs[-count:], strict=True)
        ]
        given = dict(zip([*read, *recurrence.state], [*inputs[count:-count], *state], strict=True))
        return [*vectorize_graph(graphs.following, given), *state]

    results = pytensor.scan(
        step,
        sequences=[begins, *initial, *(per_step[each][blocks.schedule] for each in read)],
        outputs_info=[*(pt.zeros_like(each[0]) for each in initial), *[None] * count],
        return_updates=False,
    )
    for variable, history in zip(recurrence.state, results[count:], strict=True):
        per_step[variable] = history[cell // begins.shape[1], cell % begins.shape[1]]
    return _batched([graphs.outputs[name]], per_step, blocks.rows[:, 0])[0]


def _batched(graphs: Sequence[Tensor], given: dict[Tensor, Tensor], like: Tensor) -> list[Tensor]:
    """The graphs over two leading axes, which even a constant among them is given."""
    zeros = pt.zeros_like(like, dtype="int8")
    return [
        pt.second(pt.shape_padright(zeros, graph.ndim), batch)
        for graph, batch in zip(graphs, vectorize_graph(list(graphs), given), strict=True)
    ]
