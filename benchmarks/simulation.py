"""How fast and how lean simulation is: `python benchmarks/simulation.py`.

Set ZOO_HSSM_PYTHON to an interpreter that has ssm-simulators to time it in the same run.
Each measurement has a fresh process, one thread, and counts processor time.
"""

import json
import os
import subprocess
import sys

import pandas as pd

# Both draw one trial for each of many parameter sets, as a predictive check does, and then many
# trials from one set. ssm-simulators is called at its compiled kernel, which spares it its
# wrapper's work, and with its default time step. That kernel takes the whole threshold as `a`.
_SAMPLER = """
import json, sys, time
import numpy as np

size, rng = int(sys.argv[2]), np.random.default_rng(1)
varied = np.broadcast_arrays(rng.normal(1, 0.5, size), rng.uniform(1.2, 2, size), 0.5, 0.3)
if sys.argv[1] == "zoo":
    from likelihoods import wiener_sample

    def draw(values, count):
        return wiener_sample(*values, size=max(count, len(values[0])), seed=1)[0]
else:
    from cssm import ddm

    def draw(values, count):
        drift, threshold, bias, ndt = (np.array(each, "float32") for each in values)
        ones = np.ones_like(drift)
        return ddm(
            v=drift, a=threshold, z=bias, t=ndt, deadline=999 * ones, s=ones, n_samples=count,
            n_trials=len(drift), random_state=1, return_option="minimal", smooth_unif=True,
        )["rts"]

single, results = np.array([[1.0], [1.6], [0.5], [0.3]]), []
draw(single, 10)
for task, values, count in [("own parameters", varied, 1), ("shared parameters", single, size)]:
    seconds = []
    for _ in range(2):
        began = time.process_time()
        rt = draw(values, count)
        seconds.append(time.process_time() - began)
    drift, threshold, _, ndt = values
    exact = np.mean(ndt + threshold / (2 * drift) * np.tanh(drift * threshold / 2))
    results.append(
        {"task": f"Wiener draws, {task}", "trials": size, "seconds": min(seconds),
         "mean_rt_error": float(rt.mean() - exact)}
    )
print(json.dumps(results))
"""

_REPLICATIONS = """
import json, sys, time
import zoo

design = zoo.datasets.valence_task(100, trials=25)
values = dict(alpha_chosen=0.12, alpha_unchosen=0.08, alpha_context=0.25, drift_scale=3.5,
              threshold=1.8, threshold_conflict=0.15, ndt=0.55, ndt_context=-0.25)
fit = zoo.fit("rlddm", zoo.simulate("rlddm", design, values, seed=1), method="map", seed=1)
call, draws = getattr(zoo, sys.argv[1]), int(sys.argv[2])
call(fit, draws=1, seed=1)
began = time.process_time()
call(fit, draws=draws, seed=1)
# Not ru_maxrss, which starts at the parent's peak.
peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(json.dumps([
    {"task": f"zoo.{sys.argv[1]}, {draws:,} replications", "trials": draws * len(design),
     "seconds": time.process_time() - began, "peak_megabytes": peak / 1e6}
]))
"""


def measure(tool, python, code, *arguments):
    command = [python, "-c", code, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return [{"tool": tool, **row} for row in json.loads(done.stdout.splitlines()[-1])]


def run(trials=100_000, replications=1000) -> list[dict]:
    results = measure("zoo", sys.executable, _SAMPLER, "zoo", trials)
    if rival := os.environ.get("ZOO_HSSM_PYTHON"):
        results += measure("ssm-simulators", rival, _SAMPLER, "ssms", trials)
    else:
        print("ZOO_HSSM_PYTHON is not set, so ssm-simulators is left out.", file=sys.stderr)
    for call in ("check", "predict"):
        results += measure("zoo", sys.executable, _REPLICATIONS, call, replications)
    return results


def main():
    print(pd.DataFrame(run()).to_string(index=False))


if __name__ == "__main__":
    main()
