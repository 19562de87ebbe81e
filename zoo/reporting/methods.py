"""A fit's methods, priors and references. Every sentence comes from what was fitted."""

from collections.abc import Iterable, Iterator

from zoo import record
from zoo.inference import verdict
from zoo.reading.notes import count, in_words
from zoo.reporting.blocks import Block, Text, attempt, tables
from zoo.reporting.equations import equations
from zoo.reporting.subject import Subject

_SAMPLERS = {
    "nuts": "Hoffman & Gelman (2014). The No-U-Turn Sampler: adaptively setting path lengths in "
    "Hamiltonian Monte Carlo. Journal of Machine Learning Research.",
    "sweeps": "Neal (2011). MCMC using Hamiltonian dynamics. In Handbook of Markov Chain Monte "
    "Carlo.",
}
_SAMPLING = (
    "Vehtari et al. (2021). Rank-normalization, folding, and localization: an improved R-hat for "
    "assessing convergence of MCMC. Bayesian Analysis.",
    "Abril-Pla et al. (2023). PyMC: a modern and comprehensive probabilistic programming "
    "framework in Python. PeerJ Computer Science.",
)
_CROSS_VALIDATION = (
    "Vehtari et al. (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing."
)
_BRIDGE = (
    "Meng & Wong (1996). Simulating ratios of normalizing constants via a simple identity: a "
    "theoretical exploration. Statistica Sinica."
)
_SELECTION = (
    "Rigoux, Stephan, Friston & Daunizeau (2014). Bayesian model selection for group studies - "
    "revisited. NeuroImage."
)


def methods(subject: Subject, checking: Iterable[Block] = ()) -> Iterator[Block]:
    """`checking` says how the predictions were checked."""
    description = subject.description
    first, *others, software = (Text(" ".join(each)) for each in _paragraphs(subject) if each)
    yield first
    yield from equations(description.equations(), description.notation())
    yield from (*others, *checking, software)
    yield from attempt("The table of priors", tables, description.priors)
    if caveat := description.caveat():
        yield Text(f"Before you publish, read the note on this model's card: {caveat}", "note")


def sentences(subject: Subject) -> list[str]:
    return [sentence for paragraph in _paragraphs(subject) for sentence in paragraph]


def _paragraphs(subject: Subject) -> Iterator[list[str]]:
    yield subject.description.introduction()
    *paragraphs, last = subject.description.paragraphs()
    yield from paragraphs
    if subject.sampled:
        yield [*last, "The priors are in the table below."]
        yield list((_nuts if subject.fit.attrs["method"] == "nuts" else _sweeps)(subject))
        yield list(_convergence(subject))
    else:
        yield [*last, *_optimising(subject)]
    versions = record.recorded(subject.fit, "versions")
    software = in_words([f"{name} {number}" for name, number in versions.items()])
    yield [f"We used {software}, with the random seed {subject.fit.attrs['seed']}."]


def references(subject: Subject) -> list[str]:
    cited = subject.description.references()
    if not subject.sampled:
        return cited
    return [*cited, _SAMPLERS[subject.fit.attrs["method"]], *_SAMPLING]


def comparison_references(criterion: str) -> list[str]:
    if criterion == "evidence":
        return [_BRIDGE]
    return [_SELECTION if criterion in ("bic", "aic") else _CROSS_VALIDATION]


def _sweeps(subject: Subject) -> Iterator[str]:
    run = record.recorded(subject.fit, "run")
    sizes, apart = subject.fit["posterior"].sizes, count(run["thinning"], "sweep")
    yield (
        "We sampled a PyMC model (Abril-Pla et al. 2023) by Hamiltonian Monte Carlo (Neal 2011), "
        "in sweeps that moved each participant and then the population: "
        f"{count(sizes['chain'], 'chain')} of {count(sizes['draw'], 'draw')}, {apart} apart, after "
        f"{run['tune']:,} sweeps of warm-up, with a target acceptance rate of "
        f"{run['target_accept']:g}."
    )
    if tempered := len(run["tempered"]):
        yield (
            f"Parallel tempering was added for {count(tempered, 'participant')} whose posteriors "
            "had several peaks or mixed slowly."
        )
    if run["first_sweeps"] < sizes["draw"] * run["thinning"]:
        yield _extended(subject, count(run["first_sweeps"], "sweep"))


def _extended(subject: Subject, first: str) -> str:
    end = "until the criteria below were met" if subject.verdict.ok else "without success"
    return (
        f"The chains had not converged after {first}, so they were extended and checked again, "
        f"{end}."
    )


def _nuts(subject: Subject) -> Iterator[str]:
    run = record.recorded(subject.fit, "run")
    sizes = subject.fit["posterior"].sizes
    yield (
        "We sampled with the No-U-Turn Sampler (Hoffman & Gelman 2014) of nutpie, on a PyMC model "
        f"(Abril-Pla et al. 2023): {count(sizes['chain'], 'chain')} of "
        f"{count(sizes['draw'], 'draw')} after {run['tune']:,} of warm-up, with a target "
        f"acceptance rate of {run['target_accept']:g}."
    )
    if run["attempts"] > 1:
        yield (
            f"This followed {count(run['attempts'] - 1, 'run')} at a lower rate, discarded "
            "because too many draws diverged."
        )
    first = run.get("first_draws", run["draws"])
    if first < run["draws"]:
        yield _extended(subject, count(first, "draw"))


def _convergence(subject: Subject) -> Iterator[str]:
    figures, by_nuts = subject.verdict.figures, subject.fit.attrs["method"] == "nuts"
    yield (
        "At the population level, the largest R-hat (Vehtari et al. 2021) was "
        f"{figures['rhat']:.3f}, and the smallest effective sample size {figures['ess']:,.0f} in "
        f"the bulk and {figures['tail_ess']:,.0f} in the tails; {figures['divergences']:,.0f} of "
        f"{figures['draws']:,.0f} draws {'diverged' if by_nuts else 'were stuck'}."
    )
    yield (
        f"The fit {'met' if subject.verdict.ok else 'DID NOT MEET'} the criteria for convergence "
        f"(R-hat at most {verdict.MAX_RHAT}, or {verdict.MAX_PARTICIPANT_RHAT} for a participant; "
        f"at least {verdict.MIN_ESS} effective draws in both the bulk and the tails; at most "
        f"{verdict.MAX_DIVERGENT_SHARE:.1%} {'divergent' if by_nuts else 'stuck'})."
    )
    yield "We report posterior means and central 95% intervals."


def _optimising(subject: Subject) -> Iterator[str]:
    aim = {
        "mle": "maximum likelihood within bounds, without priors",
        "map": "maximum a posteriori on the link scale, with the priors in the table below",
    }[subject.fit.attrs["method"]]
    starts = count(record.recorded(subject.fit, "run")["starts"], "starting point")
    yield f"Each participant was fitted alone by {aim}, from up to {starts}."
    if subject.verdict.ok:
        yield "For everyone the optimiser converged, and at least two starts agreed."
    else:
        yield "The optimum WAS NOT CONFIRMED for some participants."
    yield (
        "We report each parameter's median over participants, with a 95% interval from their "
        "ranks, and each effect's mean over participants, with a 95% t interval."
    )
