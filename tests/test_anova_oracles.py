"""Dense, slow versions of the JZS ANOVA that share no code with it, and a check on them."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import integrate, stats


def cell_table(participants, within, between=None, seed=0, effect=0.6, spread=1.0):
    """One row per cell. `within` and `between` give each factor's levels; groups are unequal."""
    rng = np.random.default_rng(seed)
    people = [f"p{number:02}" for number in range(participants)]
    table = pd.DataFrame(product(people, *within.values()), columns=["participant", *within])
    person = pd.factorize(table["participant"])[0]
    for name, levels in (between or {}).items():
        uneven = np.resize([*levels, levels[0]], participants)
        table[name] = rng.permutation(uneven)[person]
    y = rng.normal(size=len(table)) + spread * rng.normal(size=participants)[person]
    for name in [*within, *(between or {})]:
        y += effect * pd.factorize(table[name])[0]
    for name in within:
        y += rng.normal(0, 0.5, participants)[person] * pd.factorize(table[name])[0]
    return table.assign(y=y)


def kernel(table, term):
    """A term's prior covariance between cells, at g = 1. It needs no choice of contrasts."""
    covariance = np.ones((len(table), len(table)))
    for name in term:
        codes, levels = pd.factorize(table[name])
        covariance *= (codes[:, None] == codes) - (name != "participant") / len(levels)
    return covariance


def dense_log_bf(y, kernels, g):
    """The log Bayes factor at each row of `g`, from the full covariance of the cells."""
    covariance = np.eye(len(y)) + np.tensordot(g, kernels, 1)
    precision = np.linalg.inv(covariance)
    total = precision.sum(axis=(1, 2))
    squares = y @ precision @ y - (precision.sum(axis=1) @ y) ** 2 / total
    log_det = np.linalg.slogdet(covariance)[1] + np.log(total / len(y))
    return -0.5 * (log_det + (len(y) - 1) * np.log(squares / y.var() / len(y)))


def grid_log_bf(table, scales, step=0.5):
    """Integrate the g's out on a grid. `scales` maps each term to its prior scale."""
    axis = np.arange(-9, 20, step)
    g = np.exp(np.array(list(product(axis, repeat=len(scales)))))
    prior = stats.invgamma.logpdf(g, 0.5, scale=np.square(list(scales.values())) / 2) + np.log(g)
    kernels = [kernel(table, term) for term in scales]
    values = dense_log_bf(table["y"].to_numpy(), kernels, g) + prior.sum(axis=1)
    return values.max() + np.log(np.exp(values - values.max()).sum() * step ** len(scales))


def gibbs(table, scales, sweeps, seed=0):
    """Draw from the conjugate conditionals: sigma, the intercept, each term's g and its values."""
    rng, y = np.random.default_rng(seed), table["y"].to_numpy()
    roots = []
    for term in scales:
        sizes, directions = np.linalg.eigh(kernel(table, term))
        roots.append(directions[:, sizes > 1e-9] * np.sqrt(sizes[sizes > 1e-9]))
    widths = np.array([root.shape[1] for root in roots])
    term_of = np.repeat(np.arange(len(roots)), widths)
    columns = np.hstack([np.ones((len(y), 1)), *roots])
    g, kept = np.ones(len(roots)), []
    for _ in range(sweeps + 200):
        root = np.linalg.cholesky(columns.T @ columns + np.diag([0, *1 / g[term_of]]))
        fitted = np.linalg.solve(root, columns.T @ y)
        sigma = np.sqrt((y @ y - fitted @ fitted) / rng.chisquare(len(y) - 1))
        values = np.linalg.solve(root.T, fitted + sigma * rng.normal(size=len(fitted)))
        squares = np.bincount(term_of, (values[1:] / sigma) ** 2)
        g = (squares + np.square(list(scales.values()))) / rng.chisquare(widths + 1)
        kept.append((sigma, g, values))
    sigma, g, values = (np.array(each[200:]) for each in zip(*kept, strict=True))
    parts = {term: values[:, 1:][:, term_of == at] @ roots[at].T for at, term in enumerate(scales)}
    return sigma, values[:, 0], dict(zip(scales, g.T, strict=True)), parts


def test_the_grid_gives_the_jzs_t_test():
    table = cell_table(15, {}, {"group": ["a", "b"]})
    first, second = (rows["y"] for _, rows in table.groupby("group"))
    t, size = stats.ttest_ind(first, second).statistic, len(first) * len(second) / 15

    def density(effect):
        return stats.nct.pdf(t, 13, effect * np.sqrt(size)) * stats.cauchy.pdf(effect, 0, 0.5**0.5)

    expected = np.log(integrate.quad(density, -4, 4)[0] / stats.t.pdf(t, 13))
    assert abs(grid_log_bf(table, {("group",): 0.5}) - expected) < 1e-3
