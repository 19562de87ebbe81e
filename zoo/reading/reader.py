"""`zoo.read`: whatever the user has -> a table with our column names."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from zoo import limits
from zoo.errors import DataError
from zoo.reading import cells, files, folders, layouts, misses, names, screens, timeouts
from zoo.reading.audit import audit
from zoo.reading.notes import Notes, count


def read(
    source: Any,
    *,
    columns: Mapping[str, str] | None = None,
    rt_unit: str | None = None,
    upper: Any = None,
    missed_rt: Collection[float] | float | None = None,
    missed_choice: Any = None,
    keep: Mapping[str, Any] | str | None = None,
    missing: Collection[Any] | str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    """Read trials from a file, a folder or a data frame.

    >>> data = zoo.read("mine.csv", columns={"participant": "subj"}, rt_unit="ms")
    >>> data.attrs["notes"]

    Tables in the layouts of HDDM, HSSM, hBayesDM and rlssm are recognised. Whatever was mapped
    or changed is listed in `attrs["notes"]`. Reading the result again changes nothing.

    Args:
        source: A CSV, TSV, Excel or Parquet file, a folder of them, or a pandas or Polars frame.
        columns: Our name -> your name. Names that differ from ours only in case or spacing need no
            entry.
        rt_unit: `"s"` (the default) or `"ms"`, for `rt` and `deadline`.
        upper: Which of two choices is the upper boundary. It becomes 1, and the other 0.
        missed_rt: RTs that mark a missed trial, in the data's unit, besides 0, 999 seconds and
            a lone negative code such as -1.
        missed_choice: A choice, or a list of them, that marks a missed trial.
        keep: The rows that are trials: `{column: value or values}`, or a column that only they
            fill.
        missing: Texts that stand for an empty cell in every column of a text file or workbook.
        decimal: The decimal mark, where that cannot be told from the file.
        separator: What separates a text file's columns, likewise.
        encoding: A text file's encoding; UTF-8 by default.
        sheet: Which sheet of a workbook.
        header_row: The row with the columns' names, counting from 1.
    """
    _check_options(columns, rt_unit, decimal, separator)
    notes = Notes()
    options = files.FileOptions(separator, encoding, sheet, header_row)
    table, parts, is_text = _open(source, options, notes)
    if not is_text and (decimal is not None or missing is not None):
        raise DataError("decimal= and missing= apply only to text files and workbooks.")

    # A frame remembers the options applied to it, since applying one twice would corrupt it.
    attrs, table.attrs = table.attrs, {}
    applied = dict(attrs.get("read_options", {}))
    notes.sentences[:0] = _as_list(attrs.get("notes", []))
    if notes.sentences and (before := attrs.get("noted_rows", len(table))) != len(table):
        notes.add(f"The notes so far are of {before:,} rows, which then became {len(table):,}.")
    pending = {
        ours: theirs
        for ours, theirs in (columns or {}).items()
        if applied.get(f"column {ours}") != theirs or (names.standard(ours) or ours) not in table
    }

    if keep is not None:
        table = _select(table, keep, is_text, notes)
        applied["keep"] = repr(keep)
    requested = names.requested(pending, list(table))
    layout = layouts.recognise(list(table), requested)
    mapping = _map_columns(table, layout, requested, notes)
    file_names = table[folders.FILE] if parts else None
    if parts:
        folders.require_columns(parts, [*mapping.values(), *filter(names.standard, table)])
    table = names.rename(table, mapping, notes)
    cells.unwrap_lists(table, notes)
    if "choice" in mapping:
        applied.pop("upper", None)
        applied.pop("missed_choice", None)
    # After upper=, a label that marked a miss may be the code of a boundary.
    marks = _as_list(missed_choice)
    if marks and not ("upper" in applied and applied.get("missed_choice") == repr(marks)):
        misses.blank_named_choices(table, marks, notes)
        applied["missed_choice"] = repr(marks)
    if is_text:
        table = cells.interpret(table, decimal, [str(text) for text in _as_list(missing)], notes)
    if parts:
        by_session = mapping.get("session") == folders.FILE
        folders.name_participants(table, file_names, by_session, notes)
    if "keep" not in applied and ("choice" in table or "rt" in table):
        screens.refuse_other_screens(table)

    misses.blank_marked_rts(table, _as_list(missed_rt), rt_unit == "ms", notes)
    misses.blank_marked_choices(table, notes)
    if layout is not None:
        layout.convert(table, notes)
    misses.refuse_negative_rts(table)
    if rt_unit == "ms":
        misses.to_seconds(table, applied.get("rt_unit") == "ms", notes)
        applied["rt_unit"] = "ms"
    timeouts.blank_timeouts(table, mapping.get("choice", "choice"), notes)

    if upper is None:
        if layout is not None and "choice" not in requested:
            layouts.settle_boundaries(table, layout, notes)
    elif "upper" not in applied:
        layouts.code_upper(table, upper)
        notes.add(f"Recoded the choice {upper!r} as 1, the upper boundary, and the other as 0.")
        applied["upper"] = str(upper)
    elif applied["upper"] != str(upper):
        raise DataError(
            f"These choices were already recoded with upper={applied['upper']}. "
            "Read the original data again."
        )
    audit(table, notes)

    applied |= {f"column {ours}": theirs for ours, theirs in pending.items()}
    table.attrs = {**attrs, "notes": notes.sentences}
    # pandas hands the notes on to any subset, but `concat` keeps only attributes that are equal.
    if notes.has_counts:
        table.attrs["noted_rows"] = len(table)
    if applied:
        table.attrs["read_options"] = applied
    return table


def _check_options(columns: Any, rt_unit: Any, decimal: Any, separator: Any) -> None:
    if columns is not None and not isinstance(columns, Mapping):
        raise TypeError("columns= maps our name to yours, as in {'participant': 'subj'}.")
    if rt_unit not in (None, "s", "ms"):
        raise ValueError(f"rt_unit must be 's' or 'ms', not {rt_unit!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator must be one character, not {separator!r}.")


def _as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _open(
    source: Any, options: files.FileOptions, notes: Notes
) -> tuple[pd.DataFrame, dict[Path, pd.DataFrame], bool]:
    """A table that we may change, a folder's separate files, and whether the cells are text."""
    if not isinstance(source, str | os.PathLike):
        if given := [name for name, value in vars(options).items() if value is not None]:
            raise DataError(f"{given[0]}= applies to files, not to a data frame.")
        return _own_frame(source), {}, False
    path = Path(source).expanduser()
    paths = files.list_files(path, notes)
    parts = {file: _own_frame(files.read_file(file, options, notes)) for file in paths}
    is_text = not files.is_parquet(paths[0])
    if not path.is_dir():
        return parts[path], {}, is_text
    limits.require_rows(sum(map(len, parts.values())), path.name)
    return folders.combine(parts), parts, is_text


def _own_frame(source: Any) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        source = _from_polars(source)
    limits.require_rows(len(source), "The table")
    titles = [str(name) for name in source.columns]
    names.require_distinct(titles, "The table")
    return source.set_axis(titles, axis="columns")


def _from_polars(source: Any) -> pd.DataFrame:
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):
        source = source.collect()
    if not hasattr(source, "to_pandas") or not hasattr(source, "columns"):
        raise TypeError(
            f"Expected a path, or a pandas or Polars data frame, not {type(source).__name__}."
        )
    limits.require_rows(len(source), "The table")
    frame = source.to_pandas()
    # Polars lists categories as they happened to appear, which must not decide a boundary.
    for name in frame.select_dtypes("category"):
        if not frame[name].cat.ordered:
            used = frame[name].cat.remove_unused_categories()
            frame[name] = used.cat.reorder_categories(used.cat.categories.sort_values())
    return frame


def _select(
    table: pd.DataFrame, keep: Mapping[str, Any] | str, is_text: bool, notes: Notes
) -> pd.DataFrame:
    kept = pd.Series(True, table.index)
    for name, wanted in ({keep: None} if isinstance(keep, str) else keep).items():
        column = table[names.require(name, table, "keep=")]
        if is_text:
            # The cells have no types yet, so True must match "true", and 1 match "1.0".
            column = column.fillna("").str.strip().str.lower().str.replace(r"\.0$", "", regex=True)
            texts = [str(value).lower().removesuffix(".0") for value in _as_list(wanted)]
            kept &= (
                ~column.isin(["", *cells.MISSING_WORDS]) if wanted is None else column.isin(texts)
            )
        else:
            kept &= column.notna() if wanted is None else column.isin(_as_list(wanted))
    if not kept.any():
        raise DataError(f"No row matches keep={keep!r}.")
    if not kept.all():
        notes.add(f"Kept {kept.sum():,} of {count(len(table), 'row')}, by keep={keep!r}.")
    selected = table[kept.to_numpy()]
    return selected.reset_index(drop=True) if is_text else selected


def _map_columns(
    table: pd.DataFrame, layout: layouts.Layout | None, requested: dict[str, str], notes: Notes
) -> dict[str, str]:
    """Our name -> theirs. The user's word comes first, then the layout's, then the spelling."""
    foreign = layouts.mapping(layout, table, requested) if layout else {}
    respelled = names.respellings(list(table), requested | foreign)
    if own := requested | respelled:
        notes.add(f"Column names: {names.describe(own)}.")
    if layout and foreign:
        notes.show(f"Read in the {layout.name} layout: {names.describe(foreign)}.")
    return requested | foreign | respelled
