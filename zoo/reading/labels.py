"""Text labels that would make levels, options or people that were never meant."""

import unicodedata
from collections.abc import Iterable

import pandas as pd

from zoo.errors import DataError
from zoo.reading import names

# A text column with more labels than this is free text or a list of stimuli, not a factor.
_MOST_LEVELS = 50
# More numbers than this among a column's labels make it a measurement.
_MOST_NUMBERED_LEVELS = 10
SPREADSHEET_ERROR = r"#(div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|uncalculated!)"
DRESSED_NUMBER = (
    "[-+($€£]*([0-9]{1,3}([ \xa0\u202f'.,]?[0-9]{3})*([.,][0-9]+)?|[.,][0-9]+)[-)%$€£ ]*"
)


def distinct(column: pd.Series) -> list[object]:
    """A column's labels; none if it holds numbers, lists or free text."""
    if column.dtype.kind not in "OU":
        return []
    try:
        found = pd.Series(column.unique()).dropna()
    except TypeError, NotImplementedError:  # Cells that hold lists are no labels.
        return []
    too_many = len(found) > _MOST_LEVELS and not names.standard(str(column.name))
    return [] if too_many else found.tolist()


def bare(label: object) -> str:
    return "".join(unicodedata.normalize("NFKC", str(label)).casefold().split())


def refuse_own_lookalikes(table: pd.DataFrame) -> None:
    options = [label for name in names.option_columns(table) for label in distinct(table[name])]
    for name in filter(names.standard, table):
        names_options = name == "choice" or name.startswith("option_")
        _refuse_lookalikes(name, [*distinct(table[name]), *(options if names_options else [])])


def require_factor(column: pd.Series) -> None:
    """Refuse text that is about to serve as a factor, if its labels are not the levels meant."""
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.CategoricalDtype):
        return
    found = column.dropna().unique().tolist()
    _refuse_lookalikes(str(column.name), found)
    if names.standard(str(column.name)):
        return
    texts = pd.Series(found, dtype=object).astype(str).str.strip()
    numbered = texts.str.fullmatch(DRESSED_NUMBER)
    failed = texts.str.fullmatch(SPREADSHEET_ERROR, case=False)
    plain = pd.to_numeric(texts, errors="coerce")
    many = numbered.sum() > _MOST_NUMBERED_LEVELS and numbered.mean() > 0.5
    suspects = [
        texts[failed],
        texts[numbered & plain.isna() & plain.notna().any()],
        texts[plain.isna() & many],
        texts[(plain % 1 > 0) & many],
    ]
    if len(odd := pd.concat(suspects)):
        cell = odd.iloc[0]
        raise DataError(
            f"Column {column.name!r} would be a factor with {len(found)} levels, one of them "
            f"{cell!r}. For a covariate, write plain numbers. Leave empty the cells with no value, "
            f"as zoo.read(..., missing=[{cell!r}]) does. If these levels are meant, make the "
            "column a pandas Categorical."
        )


def _refuse_lookalikes(name: str, labels: Iterable[object]) -> None:
    seen: dict[str, object] = {}
    for label in labels:
        other = seen.setdefault(bare(label), label)
        if other != label:
            # Two ways to encode one accent look the same unless they are spelled out.
            twins = len({unicodedata.normalize("NFC", repr(text)) for text in (other, label)}) == 1
            pair = f"{other!a} and {label!a}" if twins else f"{other!r} and {label!r}"
            raise DataError(
                f"Column {name!r} has the labels {pair}, which differ only in case, spacing or "
                "type, and would count as two. Spell them alike, or tell them apart."
            )
