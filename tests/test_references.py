"""A report's BibTeX, as pybtex reads it, and its equations."""

import re
from xml.etree import ElementTree

import pytest
from pybtex.database import parse_string
from tables import ragged

import zoo
from zoo.anova import description
from zoo.families.lookup import describe
from zoo.reporting import blocks, methods
from zoo.reporting.equations import equations
from zoo.reporting.references import bibtex

CARDS = [zoo.card(name) for name in zoo.models().index]


def entries(*citations):
    return list(parse_string(bibtex(citations), "bibtex").entries.values())


def as_cited(entry):
    """The entry, put back together in the form of our citations."""
    fields = {name: re.sub(r"[{}\\]", "", value) for name, value in entry.fields.items()}
    *first, last = [re.sub("[{}]", "", *each.last_names) for each in entry.persons["author"]]
    authors = f"{', '.join(first)} & {last}".removeprefix(" & ").replace("& others", "et al.")
    forms = {
        "article": {"journal": "{}", "volume": ", {}", "number": "({})", "pages": ", {}"},
        "incollection": {"booktitle": "In {}", "volume": ", volume {}"},
        "book": {"publisher": "{}"},
    }[entry.type]
    assert set(fields) <= {"title", "year", *forms}
    source = "".join(form.format(fields[name]) for name, form in forms.items() if name in fields)
    title = fields["title"] if fields["title"].endswith("?") else fields["title"] + "."
    return f"{authors} ({fields['year']}). {title} {source.replace('--', '-')}."


def test_every_citation_is_an_entry_that_says_no_more_and_no_less():
    cited = {card.citation for card in CARDS if card.citation}
    cited |= {*methods._SAMPLERS.values(), *methods._SAMPLING, *description._REFERENCES}
    cited |= {x for each in ("evidence", "bic", "loo") for x in methods.comparison_references(each)}
    found = entries(*sorted(cited))
    assert list(map(as_cited, found)) == sorted(cited)
    kinds = {entry.key: entry.type for entry in found}
    assert [kinds[key] for key in ("green1966", "neal2011", "denouden2013", "glascher2009")] == [
        *("book", "incollection", "article", "article")
    ]


def test_a_users_citation_keeps_its_initials_or_stays_whole():
    apa, preprint, free = entries(
        "Smith, J. K., & Van Dam, É. (2020). Is 50% enough? Mind & Brain, 3(2), 1-9.",
        "Smith (2020). A model. PsyArXiv.",
        "see https://example.org/a_b {unclosed",
    )
    smith, van_dam = apa.persons["author"]
    assert (smith.first_names, smith.last_names, van_dam.last_names) == (
        *(["J."], ["Smith"], ["{Van Dam}"]),
    )
    assert apa.fields["title"] == r"{Is 50\% enough?}" and apa.fields["journal"] == r"Mind \& Brain"
    assert preprint.type == free.type == "misc" and "journal" not in preprint.fields
    assert dict(free.fields) == {"note": r"see https://example.org/a\_b \textbraceleft{}unclosed"}


@pytest.mark.parametrize("card", CARDS, ids=lambda card: card.name)
def test_every_equation_is_drawn(card):
    lines = [*card.equations, *(each.equation for each in card.parameters if each.equation)]
    *drawn, source = equations(lines)
    assert all(line in source.text for line in lines) and len(drawn) == len(lines)
    for each in drawn:
        text = "".join(ElementTree.fromstring(each.mathml).itertext())
        assert "\\" not in text and "&#" not in text


def test_a_users_equation_brings_no_tag_into_the_page():
    text, broken, _ = equations([r"a < b \text{ if <b>x</b>}", r"\left( x^"])
    assert "<b>" not in text.mathml and "&lt;b&gt;" in text.mathml
    assert isinstance(broken, blocks.Code)


@pytest.mark.slow
def test_the_equations_are_those_of_the_model_as_fitted():
    def stated(**options):
        fit = zoo.fit("ddm", ragged(), method="map", starts=2, seed=1, **options)
        return describe(fit).equations()

    assert stated(fixed={"collapse": 0}) == list(zoo.card("ddm").equations)
    *_, added = stated(fixed={"collapse": 0.1})
    assert "collapse" in added
