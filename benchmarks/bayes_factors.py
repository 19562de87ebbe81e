"""Our JZS Bayes factors beside those of R's BayesFactor, on the same simulated cell means.

Run `python benchmarks/bayes_factors.py`. It needs Rscript and BayesFactor (r-cran-bayesfactor).
"""

import io
import subprocess
import time
from itertools import product

import numpy as np
import pandas as pd

from zoo import anova

# Each argument is a formula's right-hand side; the cell means come on standard input.
R_PROGRAM = """
suppressMessages(library(BayesFactor))
cells <- read.csv(file("stdin"), stringsAsFactors = TRUE)
set.seed(1)
score <- function(terms) lmBF(
  as.formula(paste("y ~", terms)), cells, whichRandom = "participant", progress = FALSE
)
invisible(score("a"))
cat("log_bf,error,seconds", fill = TRUE)
for (terms in commandArgs(TRUE)) {
  seconds <- system.time(result <- extractBF(score(terms), logbf = TRUE))[["elapsed"]]
  cat(result$bf, result$error, seconds, sep = ",", fill = TRUE)
}
"""


def simulate(participants, within, groups, slope_sd, seed=1):
    """Cell means with two-level within factors, and perhaps a between factor named group."""
    rng = np.random.default_rng(seed)
    cells = product(range(participants), *[(-1, 1)] * len(within))
    table = pd.DataFrame(cells, columns=["participant", *within])
    signs, person = table[within].to_numpy(), table["participant"].to_numpy()
    slopes = rng.normal(np.linspace(0.5, 0, len(within)), slope_sd, (participants, len(within)))
    table["y"] = rng.normal(0, 2, participants)[person] + (slopes[person] * signs).sum(axis=1)
    table["y"] += rng.normal(size=len(table))
    if groups:
        table["group"] = person % groups
        table["y"] += 0.5 * table["group"]
    factors = table.columns.drop("y")
    return table.assign(**{name: "level" + table[name].astype(str) for name in factors})


def bayes_factor_package(table, formulas):
    """BayesFactor's log Bayes factor against the intercept, its error and its time, per formula."""
    done = subprocess.run(
        ["Rscript", "-e", R_PROGRAM, *formulas],
        input=table.to_csv(index=False),
        capture_output=True,
        text=True,
        check=True,
    )
    return pd.read_csv(io.StringIO(done.stdout))


def measure(design, table, random_slopes):
    """Fit and score every candidate. The first fit of a process also pays for imports."""
    factors = list(table.columns.drop(["participant", "y"]))
    start = time.perf_counter()
    fit = anova.fit(
        table, response="y", factors=factors, random_slopes=random_slopes, seed=1, progress=False
    )
    fitted = time.perf_counter()
    scores = anova.bayes_factors(fit)
    return fit, {
        "design": design,
        "fit_seconds": fitted - start,
        "all_candidates_seconds": time.perf_counter() - fitted,
        "largest_error": float(scores["error"].max()),
    }


def compare(fit, table, models, random):
    """Time both on the same models, with BayesFactor at its default 10,000 iterations."""
    start = time.perf_counter()
    ours = anova.bayes_factors(fit, models=models, against="intercept")
    seconds = (time.perf_counter() - start) / len(models)
    theirs = bayes_factor_package(table, [f"{terms} + {random}" for terms in ours["terms"]])
    return {
        "models_compared": len(models),
        "seconds_per_model": seconds,
        "bayesfactor_seconds_per_model": float(theirs["seconds"].mean()),
        "speedup": float(theirs["seconds"].mean() / seconds),
        "bayesfactor_largest_error": float(theirs["error"].max()),
        "largest_log_bf_difference": float((ours["log_bf"] - theirs["log_bf"]).abs().max()),
    }


def run() -> list[dict]:
    """One row per design. The largest is ours alone, to keep the run short."""
    table = simulate(89, ["a", "b"], groups=4, slope_sd=0)
    fit, plain = measure("2x2 within, 4 groups, 89 people", table, random_slopes=False)
    # BayesFactor does not sample for the null model, which has a single g.
    models = [terms for terms in anova.bayes_factors(fit)["terms"] if terms != "null"]
    plain |= compare(fit, table, models, "participant")

    table = simulate(89, ["a", "b"], groups=4, slope_sd=0.5)
    fit, slopes = measure("the same, random slopes", table, random_slopes=True)
    slopes |= compare(fit, table, ["a + b + group"], "participant + participant:a + participant:b")

    table = simulate(240, ["a", "b", "c"], groups=0, slope_sd=0.5)
    _, large = measure("2x2x2 within, random slopes, 240 people", table, random_slopes=True)
    return [plain, slopes, large]


if __name__ == "__main__":
    print(pd.DataFrame(run()).set_index("design").T.to_string(na_rep=""))
