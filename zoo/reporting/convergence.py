"""A report's first finding: whether the computation can be trusted."""

from collections.abc import Mapping

from zoo.reporting.blocks import Finding
from zoo.reporting.subject import Subject

_QUESTION = "Did the computation converge?"
_ONLY = "This is about the computation, and does not say that the model describes the data."


def convergence(subject: Subject) -> Finding:
    verdict, figures = subject.verdict, subject.verdict.figures
    worker = "sampler" if subject.sampled else "optimiser"
    if not verdict.ok:
        answer = f"No. The {worker} failed its verdict, so do not trust any number on this page."
        return Finding(_QUESTION, answer, "bad", [*verdict.problems, *verdict.remarks])
    evidence = "For every participant, at least two starts reached the same best fit."
    if subject.sampled:
        evidence = (
            f"Its chains agree about the population (R-hat at most {figures['rhat']:.3f}), and "
            f"gave at least {min(figures['ess'], figures['tail_ess']):,.0f} effective draws."
        )
    answer = f"Yes. The {worker} converged."
    return Finding(_QUESTION, answer, "good", verdict.remarks, f"{evidence} {_ONLY}")


def convergence_of_several(passed: Mapping[str, bool]) -> Finding:
    failed = [f"{name} failed its verdict." for name, ok in passed.items() if not ok]
    if failed:
        return Finding(_QUESTION, "No, so do not trust the ranking.", "bad", failed)
    return Finding(_QUESTION, "Yes, for every model.", "good", footnote=_ONLY)
