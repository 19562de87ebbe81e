import mpmath
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from tables import problem_and_point, ragged, recombining

import zoo
from zoo.engine.kernels import elementwise
from zoo.engine.layout import LANES, Blocks, lay_out
from zoo.engine.scanning import by_scan

PLAIN = pytensor.compile.Mode("py", "fast_compile")  # NumPy, one Op at a time
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1.0, -1.0, -2.0, 1.7e308, -1.7e308]


def lowered(function, *columns):
    inputs = [pt.dscalar() for _ in columns]
    return elementwise(inputs, [function(*inputs)])(np.column_stack(columns))[:, 0]


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p"])
def test_elementary_functions_are_within_two_ulp(name):
    rng = np.random.default_rng(0)
    signed = rng.choice([-1, 1], 200_000) * 10 ** rng.uniform(-323, 308, 200_000)
    x = np.concatenate(
        [SPECIAL, signed, rng.uniform(-750, 712, 200_000), rng.normal(0, 1, 200_000)]
    )
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x.astype(np.longdouble)).astype(float)
    actual, finite = lowered(getattr(pt, name), x), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(actual[finite], expected[finite], 2)


def test_error_functions_match_high_precision():
    x = np.concatenate([np.linspace(-6, 26, 400), [0.0, 1e3]])
    tails = [mpmath.erfc(each) for each in x]
    with mpmath.workdps(40):
        scaled = [float(mpmath.erfc(each) * mpmath.exp(mpmath.mpf(each) ** 2)) for each in x]
    np.testing.assert_allclose(lowered(pt.erfcx, x), scaled, rtol=1e-14)
    np.testing.assert_allclose(lowered(pt.erfc, x), np.array(tails, float), rtol=1e-13)
    np.testing.assert_array_equal(lowered(pt.erfc, [np.inf, -np.inf, np.nan]), [0, 2, np.nan])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: pt.tanh(x) * pt.sigmoid(y) + pt.softplus(x) - pt.erf(y),
        lambda x, y: pt.abs(x) ** y + x**3 + x**-2 + pt.sqrt(y**2) * pt.sign(x),
        lambda x, y: pt.clip(x, -1, y**2) + pt.maximum(x, y) * pt.minimum(x, 0),
        lambda x, y: ((x > 0) & ~(y > 1) | pt.eq(x, y)) * x + (x > y) * 2 * y,
        lambda x, y: (
            pt.stack([x, y, x * y]).max() + pt.stack([x, y]).mean() + pt.stack([x, y]).prod()
        ),
        lambda x, y: pt.special.softmax(pt.stack([x, y, 0.0]))[::-1] @ pt.stack([y, 2.0, x]),
        lambda x, y: (
            pt.concatenate([pt.stack([x, y])[0].set(3), pt.ones(2) * x])[1:].inc(y) ** 2
        ).sum(),
    ],
)
def test_translation_agrees_with_pytensor_in_value_and_gradient(function):
    x, y = pt.dscalars("x", "y")
    value = function(x, y)
    outputs = [value, *pt.grad(value, [x, y])]
    cases = np.random.default_rng(1).normal(0, 1.5, (11, 2))
    plain = pytensor.function([x, y], outputs, mode=PLAIN)
    expected = [plain(*case) for case in cases]
    np.testing.assert_allclose(
        elementwise([x, y], outputs)(cases), expected, rtol=1e-11, atol=1e-13
    )


@pytest.mark.parametrize(
    ("model", "table"),
    [
        ("rlddm", ragged()),
        ("hybrid", recombining(3)),
        ("td", ragged().dropna(subset="choice")),  # every trial teaches
        ("td", ragged().query("participant == 's08'")),
    ],
)
def test_the_kernels_equal_plain_scan(model, table, monkeypatch):
    monkeypatch.setattr(pytensor.config, "mode", "FAST_COMPILE")  # for scan's inner function
    problem, point = problem_and_point(model, table, misses="ignore")
    likelihood, coefficients = problem.likelihood, pt.dmatrix()
    blocks = Blocks(*map(pytensor.shared, likelihood.layout.blocks))
    logp = by_scan(likelihood.recurrence, "logp", coefficients, blocks).ravel()[
        likelihood.scored_entries
    ]
    scan = pytensor.function([coefficients], [logp, pt.grad(logp.sum(), coefficients)], mode=PLAIN)
    with np.errstate(all="ignore"):
        pointwise, gradient = scan(point)
    np.testing.assert_allclose(likelihood.pointwise(point), pointwise, rtol=1e-12)
    np.testing.assert_allclose(
        likelihood.totals_and_gradient(point)[1], gradient, rtol=1e-10, atol=1e-12
    )


@pytest.mark.filterwarnings("ignore:Skipping Assert")
@pytest.mark.parametrize("model", ["rlddm", "factorial_ddm", "gating"])
def test_jax_gives_the_same_density_and_gradient(model):
    built = zoo.build(model, ragged(lengths=(37, 25, 58)))
    rng = np.random.default_rng(0)
    point = {name: x + rng.normal(0, 0.3, x.shape) for name, x in built.initial_point().items()}
    outputs = [built.logp(), built.dlogp()]
    with np.errstate(all="ignore"):
        ours, theirs = (built.compile_fn(outputs, mode=mode)(point) for mode in (PLAIN, "JAX"))
    for expected, actual in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-10)


def test_the_observed_variable_scores_any_value_with_any_weights():
    table = ragged()
    model = zoo.build("q_ddm", table, misses="ignore")
    assert [each.name for each in model.observed_RVs] == ["response"] and not model.potentials
    problem, point = problem_and_point("q_ddm", table.assign(rt=table.rt / 2), misses="ignore")
    slower = model.rvs_to_values[model["response"]].data * [0.5, 1]
    coefficients = pt.dmatrix()
    response = model["response"].owner
    logp = pm.logp(
        response.op.make_node(*response.inputs[:-1], coefficients[None]).outputs[1], slower
    )
    weights = np.arange(len(slower)) % 3
    outputs = [logp, pt.grad(logp @ weights, coefficients)]
    value, gradient = pytensor.function([coefficients], outputs, on_unused_input="ignore")(point)
    np.testing.assert_allclose(value, problem.likelihood.pointwise(point))
    step = 1e-6 * np.random.default_rng(0).normal(size=point.shape)
    rise = problem.likelihood.pointwise(point + step) - problem.likelihood.pointwise(point - step)
    assert (gradient * step).sum() == pytest.approx(rise @ weights / 2, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_layout_keeps_every_trial_and_pads_little(seed):
    lengths = np.append(np.random.default_rng(seed).integers(1, 30, 400), 3000)
    stream = np.repeat(np.arange(len(lengths)), lengths)
    position = np.concatenate([np.arange(length) for length in lengths])
    serial = np.arange(1.0, len(stream) + 1)
    layout = lay_out(stream, position, stream, [], [serial])
    stored = layout.blocks.rows.ravel()
    assert (stored[layout.entries] == serial).all() and stored.sum() == serial.sum()
    assert stored.size < len(stream) + LANES * lengths.max()
    assert layout.blocks.schedule.size <= 2 * len(layout.blocks.rows)
