"""Clocks that the benchmarks share."""

import ctypes
import json
import subprocess
import sys
import time
import timeit

import numpy as np
from threadpoolctl import threadpool_limits

import zoo
from zoo.inference.guide import guide_for
from zoo.inference.target import target_of
from zoo.problem.problem import prepare


def seconds_per_call(function):
    """The median of seven timings, each of at least 0.2 CPU seconds."""
    timer = timeit.Timer(function, timer=time.process_time)
    count, _ = timer.autorange()
    return float(np.median(timer.repeat(7, count))) / count


def sampler_gradient(model, data, **options):
    """Seconds for the whole log density and gradient, called as the sampler calls it."""
    problem = prepare(zoo.card(model), data, **options)
    target = target_of(problem, guide_for(problem), "numba")
    point = target.initial_point_func(1)
    arrays = (point, np.empty_like(point), np.empty(1), target.user_data)
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)
    function = signature(target.compiled_logp_func.address)
    arguments = (len(point), *(each.ctypes.data for each in arrays))
    if function(*arguments):
        raise RuntimeError("The log density is not finite at the starting point.")
    with threadpool_limits(1, "blas"):
        return seconds_per_call(lambda: function(*arguments))


def pymc_gradient(model, data, **options):
    """The same through `zoo.build` and PyMC's own compiled function."""
    built = zoo.build(model, data, **options)
    function = built.logp_dlogp_function(ravel_inputs=True)
    function.set_extra_values({})
    point = np.concatenate([each.ravel() for each in built.initial_point().values()])
    return seconds_per_call(lambda: function(point))


def in_new_process(code, *arguments, python=sys.executable, env=None):
    """Run code that prints JSON on its last line."""
    command = [python, "-c", code, *map(str, arguments)]
    output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])
