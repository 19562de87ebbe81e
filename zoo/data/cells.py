"""A file's text cells -> numbers and labels, without guessing where a guess could be wrong."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from zoo.data import names
from zoo.data.notes import Notes, count
from zoo.errors import refuse_rows

# What R, MATLAB, JavaScript, Python, SPSS and Excel write for a missing value, in lower case.
MISSING_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", ".")

_NUMBER = r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?"
_MAYBE_THOUSANDS = r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}"
# As numbers, 007 would lose its zeros and a very long id its last digits.
_CODE = r"(\+.*|-?0[0-9]+|-?[0-9]{16,})"
_WHOLE = r"[-+]?[0-9]{1,15}"


def interpret(
    table: pd.DataFrame, decimal: str | None, missing: Collection[str], notes: Notes
) -> pd.DataFrame:
    """Give each column of text its type. The columns already have our names."""
    columns = {name: _interpret(table, name, decimal, missing, notes) for name in table}
    typed = pd.DataFrame(columns, copy=False)
    _blank_missing_words(typed, notes)
    return typed


def _interpret(
    table: pd.DataFrame, name: str, decimal: str | None, missing: Collection[str], notes: Notes
) -> pd.Series:
    # Each distinct text is judged once, which is what makes long files quick.
    codes, distinct = table[name].fillna("").factorize()
    written = pd.Series(distinct, dtype="str")
    texts = written.str.strip()
    texts = texts.mask(texts.isin(["", *missing]))
    values = _as_values(table, name, texts, decimal)
    if values is None:
        values = texts
        if (texts.notna() & (texts != written)).any():
            notes.changed(f"Removed the spaces around labels in column {name!r}.")
    return pd.Series(values.array.take(codes), index=table.index, copy=False)


def _as_values(
    table: pd.DataFrame, name: str, texts: pd.Series, decimal: str | None
) -> pd.Series | None:
    """The texts as numbers or truth values, or None if they are labels."""
    identifier = name in names.IDENTIFIERS
    lower = texts.str.lower()
    present = lower.dropna() if identifier else lower[~lower.isin(MISSING_WORDS)].dropna()
    if present.empty:
        only_words = texts.notna().any() and name not in (*names.QUANTITIES, "choice")
        return None if only_words else pd.Series(np.nan, texts.index)
    if not identifier and present.isin(["true", "false"]).all():
        return (present == "true").astype(_truth_type(present, texts)).reindex(texts.index)
    present = present.str.replace("\N{MINUS SIGN}", "-")
    numeric = present.str.fullmatch(_NUMBER)
    if not numeric.all():
        if name in names.TIMES:
            remedy = "Write plain numbers without units, and leave a missed trial's cell empty."
            _refuse(table, name, texts[present.index[~numeric]], "is not a number", remedy)
        return None
    if identifier and not present.str.fullmatch(r"-?[0-9]+([.,]0)?").all():
        return None
    if name not in names.QUANTITIES and present.str.fullmatch(_CODE).any():
        return None
    _require_clear_decimal(table, name, present, decimal)
    numbers = present.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
    if identifier and numbers.duplicated().any():
        return None
    if len(present) == len(texts) and present.str.fullmatch(_WHOLE).all():
        return numbers.astype("int64")
    return numbers.reindex(texts.index)


def _truth_type(present: pd.Series, texts: pd.Series) -> type:
    return bool if len(present) == len(texts) else float


def _require_clear_decimal(
    table: pd.DataFrame, name: str, numbers: pd.Series, decimal: str | None
) -> None:
    """Refuse numbers such as 1,245 unless something shows whether that is 1.245 or 1245."""
    marked = {mark: numbers[numbers.str.contains(mark, regex=False)] for mark in ".,"}
    plain = "Save the numbers with one decimal mark and no thousands separators."
    if decimal is not None:
        other = marked["," if decimal == "." else "."]
        _refuse(table, name, other, f"does not use the decimal mark {decimal!r}", plain)
        return
    if len(marked["."]) and len(marked[","]):
        _refuse(table, name, min(marked.values(), key=len), "mixes points and commas", plain)
    for mark, values in marked.items():
        if values.empty or not values.str.fullmatch(_MAYBE_THOUSANDS).all():
            continue
        # Points are decimal points, except where 1.245 stands beside 896.
        beside_hundreds = numbers.str.fullmatch(r"-?[1-9][0-9]{1,2}") & ~numbers.str.endswith("999")
        if mark == "," or beside_hundreds.any():
            remedy = f"If {mark!r} is the decimal mark, pass decimal={mark!r} to zoo.read. "
            remedy += "Otherwise save the file without thousands separators."
            _refuse(table, name, values, "could hold decimals or thousands", remedy)


def _refuse(table: pd.DataFrame, name: str, texts: pd.Series, problem: str, remedy: str) -> None:
    if len(texts):
        refuse_rows(table, table[name].str.strip().isin(texts), name, problem, remedy)


def _blank_missing_words(table: pd.DataFrame, notes: Notes) -> None:
    """Among text choices and options, tell the word for "nothing" from a label such as NA."""
    if "choice" not in table:
        return
    choice = table["choice"]
    evidence = [name for name in ("rt", "outcome") if name in table]
    if choice.dtype == "str" and (word := choice.str.lower().isin(MISSING_WORDS)).any():
        unanswered = word & (table[evidence[0]].isna() if evidence else False)
        if "rt" in table:
            unanswered |= word & table["rt"].isin([0, -999])
        if unanswered.any():
            table["choice"] = choice.mask(unanswered)
            notes.add(
                f"Read the choice {names.listing(choice[unanswered].unique())} as a missed trial "
                f"on {count(unanswered.sum(), 'row')} with no {evidence[0]}."
            )
        if (word & ~unanswered).any():
            label = choice[word & ~unanswered].iloc[0]
            notes.doubt(
                f"The choice {label!r} is read as an option's label. If it marks a missed trial, "
                f"pass missing=[{label!r}] to zoo.read."
            )
    for name in names.option_columns(table):
        if table[name].dtype == "str":
            option = table[name]
            absent = option.str.lower().isin(MISSING_WORDS) & ~option.isin(table["choice"].unique())
            if absent.any():
                table[name] = option.mask(absent)
                label = option[absent].iloc[0]
                notes.changed(f"Read {label!r} in {name!r} as no option, since nobody chose it.")
