"""A report's references, also as BibTeX. An entry has only what its citation says."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from zoo.reporting.blocks import Block, Code, Items, Text

_CITATION = re.compile(
    r"(?P<author>[^()]+?) \((?P<year>\d{4})\)\. (?P<title>[^.]+?)(?:\.|(?<=\?)) "
    r"(?P<source>[^./]+)\.?"
)
_ARTICLE = re.compile(
    r"(?P<journal>.+?)(?:, (?P<volume>\d+)(?:\((?P<number>\d+)\))?(?:, (?P<pages>[\w-]+))?)?"
)
_CHAPTER = re.compile(r"In (?P<booktitle>.+?)(?:, volume (?P<volume>\d+))?")
_PUBLISHER = re.compile(r"(?P<publisher>Wiley|Springer|Routledge|Erlbaum|Sage|.* Press)")
_UNPUBLISHED = re.compile(r"(?i)(?P<note>.*(preprint|rxiv|thesis|unpublished|report|in prep).*)")
_KINDS = {"incollection": _CHAPTER, "book": _PUBLISHER, "misc": _UNPUBLISHED, "article": _ARTICLE}
_INITIALS = re.compile(r"(?:[^\W\d_]\.[ -]?)+")
_SPECIAL = {
    **{each: f"\\{each}" for each in "&%$#_"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    # BibTeX counts braces, even escaped ones.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
}


def reference_list(citations: Iterable[str]) -> Iterator[Block]:
    listed = sorted(set(citations), key=_plain)
    if not listed:
        yield Text("None.")
        return
    yield Items(listed)
    yield Text(
        "Most of these lack initials, volumes and pages. Complete them from the publisher before "
        "you submit."
    )
    yield Code("The references as BibTeX", bibtex(listed))


def bibtex(citations: Iterable[str]) -> str:
    entries: dict[str, str] = {}
    for citation in citations:
        kind, fields = _parsed(citation)
        key = re.match("[a-z]*", _plain(citation))[0] + fields.get("year", "")  # type: ignore[index]
        while not key or key in entries:
            key += "b"
        lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items()]
        entries[key] = f"@{kind}{{{key},\n{''.join(lines)}}}"
    return "\n\n".join(entries.values())


def _parsed(citation: str) -> tuple[str, dict[str, str]]:
    """A citation in any other form stays whole, as a note."""
    found = _CITATION.fullmatch(citation)
    if not found:
        return "misc", {"note": _escaped(citation)}
    kind, source = next(
        (kind, match) for kind, form in _KINDS.items() if (match := form.fullmatch(found["source"]))
    )
    fields = {
        "author": " and ".join(_authors(found["author"])),
        "year": found["year"],
        "title": f"{{{_escaped(found['title'])}}}",  # Inner braces keep its capitals.
        **{name: _escaped(value) for name, value in source.groupdict().items() if value},
    }
    if "pages" in fields:
        fields["pages"] = fields["pages"].replace("-", "--")
    return kind, fields


def _authors(text: str) -> list[str]:
    names: list[str] = []
    for part in re.split(r",? & |,? and |, ", text.removesuffix(" et al.")):
        if names and _INITIALS.fullmatch(part):
            names[-1] += f", {part}"
        else:  # Braces keep a surname of several words whole.
            names.append(f"{{{_escaped(part)}}}" if " " in part else _escaped(part))
    return [*names, "others"] if text.endswith(" et al.") else names


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_SPECIAL))


def _plain(text: str) -> str:
    """In lower case, without accents, spaces or hyphens."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub("[ -]", "", letters.lower())
