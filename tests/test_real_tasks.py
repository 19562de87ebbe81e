"""Default fits of the standard tasks' real data. With `-s`, it prints the figures in the docs."""

import time
import warnings

import pytest

import zoo

pytestmark = pytest.mark.slow

# By file: the main model, how far it may miss its signature, and the task's other models.
FILES = {
    "twostep_kool2016_daw": ("two_step", 0.05, []),
    "gng_guitartmasip": ("go_nogo", 0.07, []),
    "gng_dorfman2019_exp1": ("go_nogo", 0.07, ["go_nogo_ddm"]),
    "igt_ahn2014": ("orl", 0.07, ["pvl_delta", "pvl_decay", "vpp"]),
    "reversal_reiter2017": ("fictitious", 0.16, ["ewa", "hidden_markov", "hgf"]),
    "restless_speekenbrink2015": ("kalman", 0.07, ["gain_loss"]),
    "pst_turi2017": ("dual_rate@selection", 0.07, []),
    "discount_ds000009": ("hyperbolic", 0.22, ["exponential", "constant_sensitivity"]),
    "gamble_tom2007": ("prospect", 0.1, []),
    "gamble_sokolhessner2009": ("prospect", 0.22, []),
    "bart_cnp2016": ("balloon", 0.5, ["balloon_ewmv"]),
    "rlwm_collins2012": ("rlwm", 0.12, []),
    "adapt_thart_tworate": ("two_rate", 1.5, ["state_space"]),
}


def fitted(folder, file, model, seed):
    with warnings.catch_warnings(action="ignore", category=zoo.DataWarning):  # of RTs that are 0
        data = zoo.read(folder / "tasks" / f"{file}.csv")
    began = time.process_time()
    with warnings.catch_warnings(action="ignore", category=zoo.ConvergenceWarning):
        fit = zoo.fit(model, data, seed=seed, cores=1, progress=False)
    seconds, verdict = time.process_time() - began, zoo.diagnose(fit)
    signature = zoo.check(fit, draws=100, seed=1).statistics
    print(f"\n{file}, {model}, seed {seed}: {seconds:.0f} CPU s\n{verdict}")
    if seed == 1:
        print(zoo.summary(fit).round(3).to_string(), signature.round(3).to_string(), sep="\n")
    assert verdict.ok, verdict
    return signature


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("file", FILES)
def test_the_main_model_passes_its_verdict_and_follows_the_signature(real_data, file, seed):
    model, tolerance, _ = FILES[file]
    signature = fitted(real_data, file, model, seed)
    assert (signature.observed - signature.predicted).abs().max() < tolerance


@pytest.mark.parametrize(("file", "model"), [(x, m) for x, each in FILES.items() for m in each[2]])
def test_the_other_models_pass_their_verdict(real_data, file, model):
    assert fitted(real_data, file, model, seed=1).predicted.notna().all()
