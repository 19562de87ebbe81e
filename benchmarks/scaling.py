"""Start-up time, growth with the data, and memory. All data are simulated."""

import os
import tempfile
import time

import pandas as pd
from timing import in_new_process, sampler_gradient

import zoo
from zoo.problem.problem import prepare

# Stops after the first sweeps, by when everything is compiled.
_START = """
import os, sys, zoo
from zoo.inference.sweeps import warming
warming.learn = lambda *_: (print("null", flush=True), os._exit(0))
zoo.fit("rlddm", zoo.datasets.load("valence_feedback").query(f"participant <= {sys.argv[1]}"))
"""
_HELP = """
import contextlib, json, sys, zoo.cli
with contextlib.suppress(SystemExit):
    zoo.cli.main(["--help"])
print(json.dumps("pymc" in sys.modules))
"""


def learners(people, trials=24, sessions=2):
    truth = zoo.datasets.true_parameters("valence_feedback").sample(
        people, replace=True, random_state=1
    )
    design = zoo.datasets.valence_task(people, trials=trials, sessions=sessions)
    return zoo.simulate("rlddm", design, truth.set_axis(range(1, people + 1)), seed=1)


def timed(*arguments, **options):
    began = time.perf_counter()
    return in_new_process(*arguments, **options), time.perf_counter() - began


def run():
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}", "NUMBA_CACHE_DIR": cache}
        for name, people in (("cold", 20), ("warm, new data", 13)):
            yield {
                "work": f"to the first draw, {name} (s)",
                "value": timed(_START, people, env=env)[1],
            }
    imported, seconds = timed(_HELP)
    yield {"work": f"zoo --help, imports PyMC: {imported} (s)", "value": seconds}

    base = sampler_gradient("rlddm", learners(89))
    for name, data in (("participants", learners(890)), ("trials", learners(89, trials=240))):
        yield {
            "work": f"gradient time, 10 x the {name}",
            "value": sampler_gradient("rlddm", data) / base,
        }

    even = learners(88)
    uneven = pd.concat([even, learners(1, trials=2400).assign(participant=0)], ignore_index=True)
    for name, data in (("equal lengths", even), ("one with 100 x the trials", uneven)):
        blocks = prepare(zoo.card("rlddm"), data).likelihood.layout.blocks
        yield {"work": f"bytes a trial, {name}", "value": sum(x.nbytes for x in blocks) / len(data)}
