"""A PyMC model's log density as one function of a flat point and of its data arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import clone_replace, graph_replace, rewrite_graph
from pytensor.graph.traversal import ancestors

from zoo.engine.layout import Blocks
from zoo.engine.ops import AnyTotalLogp, TotalLogp
from zoo.hierarchy.placing import Placed
from zoo.inference.keys import Graph


def density_graph(model: pm.Model, arrays: Mapping[str, np.ndarray], mode: str) -> Graph:
    """(point, *arrays) -> the log density, its gradient, and the point's untransformed values.

    `arrays` stand for the model's shared variables of the same names. "sizes" has the variables'
    shapes. "kernel", if present, stands for the model's recurrence, and adds a fourth output for
    sweeps: the participants' log-likelihoods, their slopes, the coefficients and `Placed`'s factor.
    """
    # JAX needs its shapes while it traces.
    inputs = {
        x: pt.tensor(x, dtype=a.dtype.name, shape=a.shape if mode == "JAX" else (None,) * a.ndim)
        for x, a in arrays.items()
    }
    sizes = arrays["sizes"] if mode == "JAX" else inputs["sizes"]
    point, start, pieces = pt.dvector("point"), 0, {}
    lengths: dict[str, Any] = {}
    for index, value in enumerate(model.value_vars):
        stop = start + sizes[index, 0] * sizes[index, 1]
        shape = [sizes[index, axis] for axis in range(2 - value.ndim, 2)]
        pieces[value] = point[start:stop].reshape(shape)
        dims = model.named_vars_to_dims[model.values_to_rvs[value].name]
        lengths |= {
            dim: pt.as_tensor(n).astype("int64") for dim, n in zip(dims, shape, strict=True)
        }
        start = stop

    logp = rewrite_graph(
        model.logp(), include=["local_remove_check_parameter", "canonicalize", "stabilize"]
    )
    outputs = [logp, _joined(pt.grad(logp, model.value_vars))]
    outputs.append(_joined(model.replace_rvs_by_values(model.free_RVs)))
    if "kernel" in inputs:
        nodes = {x.owner for x in ancestors(outputs) if x.owner}
        [node] = [x for x in nodes if isinstance(x.op, TotalLogp)]
        placed = [x.owner for x in ancestors([logp]) if x.owner and isinstance(x.owner.op, Placed)]
        factor = [each.outputs[2] for each in placed[:1]]
        outputs.append(_joined([*node.outputs, node.inputs[0], *factor]))
        generic = AnyTotalLogp()(*node.inputs[: 1 + len(Blocks._fields)], inputs["kernel"])
        outputs = graph_replace(outputs, dict(zip(node.outputs, generic, strict=True)))
    shared = {
        x: (inputs | lengths)[x.name] for x in ancestors(outputs) if isinstance(x, SharedVariable)
    }
    return [point, *inputs.values()], clone_replace(outputs, pieces | shared, rebuild_strict=False)


def _joined(tensors: list[Any]) -> Any:
    return pt.concatenate([each.ravel() for each in tensors])
