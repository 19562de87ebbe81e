"""A file or a folder -> a table. Cells stay text until we know what their columns mean."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from zoo import limits
from zoo.errors import DataError
from zoo.reading import names, workbooks
from zoo.reading.notes import Notes, count
from zoo.reading.workbooks import GROWTH, SMALLER

TEXT = (".csv", ".tsv", ".txt", ".dat", ".tab")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
COMPRESSED = (".gz", ".bz2", ".zst")
_HEADER_ELSEWHERE = (
    " If the columns' names are further down, as on row 4 of an E-Prime export, pass header_row=."
)

_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_SAMPLE_ROWS = 100
_SAMPLE_CHARACTERS = 2_000_000
# About how much a table of trials grows when it is unpacked.
_PACKING = 5


@dataclass(frozen=True)
class FileOptions:
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_row: int | None = None


def unpacked(path: Path) -> Path:
    """trials.csv.gz -> trials.csv. Only text is read compressed."""
    inner = path.with_suffix("") if path.suffix in COMPRESSED else path
    return inner if inner.suffix.lower() in TEXT else path


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET


def list_files(path: Path, notes: Notes) -> list[Path]:
    """The file itself, or a folder's tables, once we know that they are not too large."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder at {path.absolute()}.")
    files = _folder_tables(path, notes) if path.is_dir() else [path]
    size = sum(file.stat().st_size for file in files)
    limits.require_file_size(size, path.name)
    if not is_parquet(files[0]):
        size *= _PACKING if unpacked(files[0]) != files[0] else 1
        limits.require_memory(GROWTH * size, f"Reading {path.name}", SMALLER)
    return files


def _folder_tables(folder: Path, notes: Notes) -> list[Path]:
    # Names with these prefixes belong to the operating system, or are Excel's lock files.
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    entries.sort(key=str)  # Paths themselves sort without regard to case on Windows.
    kinds = {
        path: kind
        for kind in (TEXT, WORKBOOKS, PARQUET)
        for path in entries
        if unpacked(path).suffix.lower() in kind and path.is_file()
    }
    if not kinds:
        raise DataError(f"The folder {folder} holds no CSV, TSV, Excel or Parquet files.")
    if len(set(kinds.values())) > 1:
        suffixes = names.listing(sorted({path.suffix for path in kinds}))
        raise DataError(
            f"The folder {folder} mixes formats ({suffixes}), which may hold the same trials "
            "twice. Put the files of one format in a folder of their own."
        )
    notes.add(f"Read {count(len(kinds), 'file')} from the folder {folder.name}.")
    if others := [path.name for path in entries if path not in kinds]:
        notes.show(f"Not read, as they are not tables: {names.listing(others)}.")
    return list(kinds)


def read_file(path: Path, options: FileOptions, notes: Notes) -> pd.DataFrame:
    suffix = unpacked(path).suffix.lower()
    if suffix in PARQUET:
        _refuse_unused(options, (), path)
        return _read_parquet(path)
    if suffix in WORKBOOKS:
        _refuse_unused(options, ("sheet", "header_row"), path)
        return _read_workbook(path, options, notes)
    if suffix not in (*TEXT, "") and options.separator is None:
        raise DataError(
            f"Cannot read {path.name}: the formats are {', '.join(TEXT + WORKBOOKS + PARQUET)}, "
            f"and text compressed as {', '.join(COMPRESSED)}. "
            "For delimited text under another name, pass separator=. "
            "Otherwise load it as a data frame, and pass that."
        )
    _refuse_unused(options, ("separator", "encoding", "header_row"), path)
    try:
        return _read_text(path, options, notes)
    except UnicodeError:
        raise _not_text(path, options) from None
    except PermissionError:
        raise
    except (pa.ArrowInvalid, csv.Error, OSError) as error:
        if "UTF8" in str(error):
            raise _not_text(path, options) from None
        raise DataError(f"Cannot read {path.name} as a table: {error}") from error


def _refuse_unused(options: FileOptions, used: Sequence[str], path: Path) -> None:
    for name, value in vars(options).items():
        if value is not None and name not in used:
            raise DataError(f"{name}= does not apply to a file such as {path.name}.")


def _not_text(path: Path, options: FileOptions) -> DataError:
    return DataError(
        f"{path.name} is not {options.encoding or 'UTF-8'} text. Save it as UTF-8, or name its "
        "encoding, as in zoo.read(..., encoding='cp1252') or encoding='utf-16'."
    )


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        layout = pyarrow.parquet.read_metadata(path)
        limits.require_rows(layout.num_rows, path.name)
        size = 16 * layout.num_rows * layout.num_columns
        limits.require_memory(size, f"Reading {path.name}", SMALLER)
        return pd.read_parquet(path)
    except PermissionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path.name} is damaged, or is not a Parquet file: {error}") from error


def _read_workbook(path: Path, options: FileOptions, notes: Notes) -> pd.DataFrame:
    rows = workbooks.read_rows(path, options.sheet)
    position = _find_header(rows[: _SAMPLE_ROWS + (options.header_row or 0)], options, path, notes)
    body = rows[position + 1 :]
    columns = [pa.array([row[at] for row in body], pa.string()) for at in range(len(rows[0]))]
    return _tidy(rows[position], columns, path, notes)


def _read_text(path: Path, options: FileOptions, notes: Notes) -> pd.DataFrame:
    with io.TextIOWrapper(
        pa.input_stream(path), options.encoding or "utf-8-sig", newline=""
    ) as file:
        lines = file.read(_SAMPLE_CHARACTERS).lstrip("\ufeff")
    if "\0" in lines:
        raise _not_text(path, options)
    n_rows = _SAMPLE_ROWS + (options.header_row or 0)
    sample = list(islice(io.StringIO(lines, newline=""), 10 * n_rows))
    separator = options.separator or _find_separator(sample, n_rows)
    reader = csv.reader(sample, delimiter=separator)
    rows, ends = [], []
    for row in islice(reader, n_rows):
        rows.append(row)
        ends.append(reader.line_num)
    position = _find_header(rows, options, path, notes)
    header = rows[position]
    if len(header) == 1 and options.separator is None:
        raise DataError(
            f"{path.name} seems to have one column, {header[0][:80]!r}. If the columns are "
            "separated by something other than commas, semicolons, tabs or bars, pass separator=."
        )
    if position == len(rows) - 1:
        raise DataError(f"{path.name} has a header, but no trials.")
    if _has_row_names(header, rows[position + 1 :], sample[ends[position]], separator):
        header = ["row_name", *header]
        notes.show(f"The first column of {path.name} has no header, and is read as R's row names.")
    columns = _parse_body(path, options.encoding, separator, len(header), ends[position])
    return _tidy(header, columns, path, notes)


def _has_row_names(header: list[str], rows: list[list[str]], line: str, separator: str) -> bool:
    """R's write.table numbers its rows in a column that has no cell in the header."""
    rows = [row for row in rows if row]
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    # Without R's quotes, a count of trials and a stray separator in each row would look the same.
    if not line.startswith('"') and (separator == "," or "trial" in header[0].casefold()):
        return False
    return len({row[0] for row in rows if row[0].isdigit()}) == len(rows)


def _find_separator(sample: list[str], n_rows: int) -> str:
    """The separator that gives the most rows of one width."""

    def regularity(separator: str) -> tuple[int, int]:
        rows = islice(csv.reader(sample, delimiter=separator), n_rows)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(((times, width) for width, times in widths.items()), default=(0, 0))

    return max(",\t;|", key=regularity)


def _find_header(rows: list[list[str]], options: FileOptions, path: Path, notes: Notes) -> int:
    """The header's position: the first row that fills more than half of the table's width."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise DataError(f"{path.name} is empty.")
    if options.header_row is not None:
        if not 1 <= options.header_row <= len(rows) or not filled[options.header_row - 1]:
            raise DataError(f"Row {options.header_row} of {path.name} is empty; rows count from 1.")
        return options.header_row - 1
    position = next(at for at, cells in enumerate(filled) if 2 * cells > max(filled))
    numbers = sum(bool(re.fullmatch(r"\s*-?[0-9][0-9.,]*\s*", cell)) for cell in rows[position])
    if 2 * numbers >= filled[position]:
        raise DataError(
            f"Row {position + 1} of {path.name} should name the columns, but holds "
            f"{names.listing(rows[position])}. Add a header, or point to it with header_row=."
        )
    if above := sum(map(bool, filled[:position])):
        notes.show(f"Skipped {count(above, 'title row')} above the header of {path.name}.")
    return position


def _parse_body(
    path: Path, encoding: str | None, separator: str, width: int, skipped_lines: int
) -> list[pa.ChunkedArray]:
    uneven = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        uneven.append(row)
        return "error"

    keys = [str(position) for position in range(width)]
    try:
        body = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=keys,
                skip_rows=skipped_lines,
                encoding=encoding or "utf8",
                block_size=1 << 24,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid:
        if not uneven:
            raise
        row = uneven[0]
        raise DataError(
            f"Row {row.number} of {path.name} has {count(row.actual_columns, 'cell')}, but the "
            f"header has {width}: {row.text[:120]!r}. Look for a note among the trials, a stray "
            "separator or quote, or a file cut short. If the header is not on line "
            f"{skipped_lines}, pass header_row=."
        ) from None
    _refuse_swallowed_rows(body, separator, path)
    return body.columns


def _refuse_swallowed_rows(body: pa.Table, separator: str, path: Path) -> None:
    """A stray quote makes one cell of all the rows up to the next quote, or the file's end."""
    for column in body.columns:
        cells = column.filter(pc.match_substring(column, "\n"))
        whole_rows = pc.multiply(pc.count_substring(cells, "\n"), body.num_columns - 1)
        rows = cells.filter(pc.equal(pc.count_substring(cells, separator), whole_rows))
        if len(rows):
            raise DataError(
                f"{path.name} has a stray quote that joins rows, at {rows[0].as_py()[:60]!r}."
            )
    last = body.columns[-1][-1].as_py() if body.num_rows else ""
    if separator in last.partition("\n")[2]:
        raise DataError(f"{path.name} has a quote that is never closed, at {last[:60]!r}.")


def _tidy(header: list[str], columns: list[pa.Array], path: Path, notes: Notes) -> pd.DataFrame:
    """Name the columns, and leave out the rows and unnamed columns that hold nothing."""
    limits.require_rows(len(columns[0]), path.name)
    kept, titles = [], []
    any_filled = pa.scalar(False)
    for position, (title, column) in enumerate(zip(header, columns, strict=True), start=1):
        filled = pc.not_equal(pc.utf8_trim_whitespace(column), "")
        if title.strip() or pc.any(filled).as_py():
            titles.append(title.strip() or f"column_{position}")
            kept.append(column)
            any_filled = pc.or_(any_filled, filled)
    names.require_distinct(titles, path.name, _HEADER_ELSEWHERE)
    table = pa.table(kept, names=titles)
    if n_empty := table.num_rows - (pc.sum(any_filled).as_py() or 0):
        table = table.filter(any_filled)
        notes.show(f"Skipped {count(n_empty, 'empty row')} in {path.name}.")
    if not table.num_rows:
        raise DataError(f"{path.name} has a header, but no trials.")
    frame = table.to_pandas()
    _refuse_other_rows(frame, path)
    return frame


def _refuse_other_rows(frame: pd.DataFrame, path: Path) -> None:
    """Rows that have the table's width, but would pass as one more participant's trials."""
    titles = list(frame.columns[-2:])
    if (frame[titles] == titles).all(axis=1).any():
        raise DataError(
            f"{path.name} repeats its header among the trials, as when files are pasted together. "
            "Remove the repeats, or put the separate files in a folder and read that."
        )
    name, text = next((name, text) for name, text in frame.iloc[-1].items() if text.strip())
    if text.strip(": ").casefold() in _SUMMARIES and (frame[name] == text).sum() == 1:
        raise DataError(f"The last row of {path.name}, {text!r}, is not a trial. Remove it.")
