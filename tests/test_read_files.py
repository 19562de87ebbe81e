"""The same trials, saved in many ways, give the same table or a message that names the cause."""

import bz2
import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import zoo
from zoo import limits
from zoo.reading.labels import require_factor

PLAIN = """participant,trial,valence,choice,rt,outcome,theta
007,1,reward,1,1.245,0,-0.5
007,2,loss,0,0.528,-1,1.25
007,3,reward,,,,0
Zoë,1,loss,1,2.02,0.5,3
"""
EXPECTED = pd.DataFrame(
    {
        "participant": ["007", "007", "007", "Zoë"],
        "trial": [1, 2, 3, 1],
        "valence": ["reward", "loss", "reward", "loss"],
        "choice": [1, 0, np.nan, 1],
        "rt": [1.245, 0.528, np.nan, 2.02],
        "outcome": [0, -1, np.nan, 0.5],
        "theta": [-0.5, 1.25, 0, 3],
    }
)
HEADER, BODY = PLAIN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="trials.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return zoo.read(tmp_path / name, **options)

    return write_and_read


def assert_expected(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_exact=True)


SAME = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "tabs and decimal commas": PLAIN.replace(",", "\t").replace(".", ","),
    "bars": PLAIN.replace(",", "|"),
    "BOM": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no final newline": PLAIN.strip(),
    "letter case": PLAIN.replace("participant,trial", " Participant ,TRIAL").replace("rt,", "RT,"),
    "empty rows": f"\n{HEADER}\n\n,,,,,,\n  \n{BODY},,\n",
    "empty columns": PLAIN.replace("\n", ",,\n"),
    "title": "Study 1, exported on Monday\n\n" + PLAIN,
    "padded title": "Study 1,,,,,,\r\n,,,,,,\r\n" + PLAIN,
    "Excel's separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "R's NA": PLAIN.replace(",,,,", ",NA,NA,NA,"),
    "JavaScript's null": PLAIN.replace(",,,,", ",null,null,null,"),
    "typeset minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "signs and exponents": PLAIN.replace(",1.25", ",+1.25").replace("0.528", "5.28E-1"),
}


@pytest.mark.parametrize("form", SAME)
def test_forms_that_give_the_same_table(form, read):
    assert_expected(read(SAME[form]))


REFUSED = {
    "is empty": "",
    "no trials": HEADER + "\n",
    "should name the columns": BODY,
    "not UTF-8": PLAIN.encode("cp1252"),
    "encoding='utf-16'": PLAIN.encode("utf-16"),
    "Row 5 .* has 4 cells": PLAIN[:-12],
    "has 8 cells": PLAIN.replace("1.245", "1,245"),
    "never closed": PLAIN.replace(",1.25", ',"1.25'),
    "stray quote that joins rows": PLAIN.replace("1,reward", '1,"reward').replace(
        "2,loss", '2,loss"'
    ),
    "repeats its header": PLAIN + PLAIN,
    "'Total', is not a trial": PLAIN + "Total,7,,2,3.8,-0.5,3.75\n",
    "more than one column named 'rt'": PLAIN.replace("theta", "rt"),
    "could each be 'rt'": PLAIN.replace("rt,", "RT,").replace("theta", "Rt"),
    "one column.*separator=": PLAIN.replace(",", " "),
    "'rt' is not a number .*'007', row 1, value '528 ms'": PLAIN.replace("0.528", "528 ms"),
    "'outcome' is not a number": PLAIN.replace(",-1,", ",(1),"),
    "decimal mark": PLAIN.replace(",", ";").replace("1.245", "1,245"),
    "decimals or thousands.*decimal=','": "choice\trt\n1\t1,245\n0\t896\n",
    r"decimals or thousands.*decimal='\.'": "choice;rt\n1;1.245\n0;896\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_forms_that_are_refused_with_their_cause(cause, read):
    with pytest.raises(zoo.DataError, match=cause):
        read(REFUSED[cause])


def test_options_settle_what_the_file_does_not(read):
    assert_expected(read(PLAIN.encode("cp1252"), encoding="cp1252"))
    assert_expected(read(PLAIN.encode("utf-16"), encoding="utf-16"))
    assert_expected(read(PLAIN.replace(",", " "), "trials.log", separator=" "))
    assert_expected(read("a,b,c,d,e,f,g\n" + PLAIN, header_row=2))
    assert_expected(read(PLAIN.replace(",,,,", ",-,-,-99,"), missing=["-", -99]))
    assert read("choice;rt\n1;1,245\n", decimal=",")["rt"].tolist() == [1.245]


def test_options_that_cannot_apply_are_refused(read):
    with pytest.raises(zoo.DataError, match="sheet= does not apply"):
        read(PLAIN, sheet="trials")
    with pytest.raises(zoo.DataError, match="the formats are"):
        read(PLAIN, "trials.sav")
    for option in ({"encoding": "utf-8"}, {"decimal": ","}, {"missing": ["NA"]}):
        with pytest.raises(zoo.DataError, match="files"):
            zoo.read(EXPECTED, **option)


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "7", "NA", "=1+1", "<script>", "Zoë", "None", 'say "a", b'],
        ["007", "008"],
        ["1", "NA"],
        ["1.1", "1.10"],
        ["1e3", "2e3"],
        ["true", "false"],
        ["12345678901234567890", "12345678901234567891"],
    ],
)
def test_participant_labels_survive_as_text(labels, read):
    text = pd.DataFrame({"participant": labels, "choice": 1}).to_csv(index=False)
    assert read(text)["participant"].tolist() == labels


def test_labels_survive_in_other_columns(read):
    table = read('region,code,pair,rt\nNA,007,"1,2",0.5\nEU,010,2v3,0.6\n')
    assert table.to_numpy().tolist() == [["NA", "007", "1,2", 0.5], ["EU", "010", "2v3", 0.6]]


def test_a_choice_stays_equal_to_its_option(read):
    table = read("option_1,option_2,choice\n1,A,1\n2,007,2\n")
    assert table["choice"].tolist() == table["option_1"].tolist() == ["1", "2"]


def test_na_as_a_choice_or_option_depends_on_its_row(read):
    assert read("choice,rt\nleft,0.5\nNA,NA\n")["choice"].isna().tolist() == [False, True]
    with pytest.raises(zoo.DataError, match=r"missed_choice=\['NA'\]"):
        read("choice,rt\nEU,0.6\nNA,0.5\n")
    with pytest.warns(zoo.DataWarning, match="no option"):
        forced = read("option_1,option_2,choice\nA,NA,A\nA,B,B\n")
    assert forced["option_2"].isna().tolist() == [True, False]


@pytest.mark.parametrize("cell", ["#DIV/0!", "1 250", '"1,250"'])
def test_a_covariate_does_not_silently_become_a_factor(cell, read):
    with pytest.raises(zoo.DataError, match="'theta' would be a factor"):
        require_factor(read(PLAIN.replace("1.25", cell))["theta"])


def test_which_text_may_be_a_factor():
    for levels in (["1", "2", "catch"], ["25%", "50%"], [f"{item:03}" for item in range(40)]):
        require_factor(pd.Series(levels, name="kind"))
    ages = pd.Series([*map(str, range(18, 40)), "unknown"], name="age")
    with pytest.raises(zoo.DataError, match=r"missing=\['unknown'\]"):
        require_factor(ages)
    require_factor(ages.astype("category"))
    with pytest.raises(zoo.DataError, match="'drug' has the labels 'on' and 'ON'"):
        require_factor(pd.Series(["on", "ON", "off"], name="drug"))


def test_na_is_no_factor_level_where_it_also_marks_missing_numbers(read):
    with pytest.warns(zoo.DataWarning, match="'NA' in 'drug' as empty"):
        assert read("drug,rt\non,0.5\nNA,NA\n")["drug"].isna().tolist() == [False, True]
    assert read("dose,rt\nLow,None\nNone,0.5\n")["dose"].tolist() == ["Low", "None"]


def test_spaces_around_labels_are_removed_with_a_warning(read):
    with pytest.warns(zoo.DataWarning, match="spaces around labels in column 'valence'"):
        assert_expected(read(PLAIN.replace(",", ", ")))


def test_workbooks(tmp_path, read):
    path = tmp_path / "trials.xlsx"
    EXPECTED.to_excel(path, index=False, startrow=2, startcol=1, sheet_name="trials")
    workbook = openpyxl.load_workbook(path)
    workbook["trials"]["A1"] = "Study 1"
    workbook.create_sheet("notes")
    workbook.save(path)
    assert_expected(zoo.read(path))
    workbook["notes"]["A1"] = "Piloted in May"
    workbook.save(path)
    with pytest.raises(zoo.DataError, match="'trials', 'notes'"):
        zoo.read(path)
    assert_expected(zoo.read(path, sheet="trials"))
    with pytest.raises(zoo.DataError, match="damaged"):
        read(path.read_bytes()[:2000], "cut.xlsx")


@pytest.mark.parametrize("cell", ["#DIV/0!", "=1/2"])
def test_a_workbook_cell_without_a_value_is_no_missed_trial(cell, tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as workbook:
        EXPECTED.to_excel(workbook, sheet_name="good", index=False)
        failed = pd.DataFrame({"choice": 1, "rt": [0.5, cell]})
        failed.to_excel(workbook, sheet_name="failed", index=False, startrow=1, startcol=2)
    assert_expected(zoo.read(path, sheet="good"))
    with pytest.raises(zoo.DataError, match=r"'rt' holds a formula's error \(row 1"):
        zoo.read(path, sheet="failed")
    table = zoo.read(path, sheet="failed", missing=["#DIV/0!", "#UNCALCULATED!"])
    np.testing.assert_array_equal(table["rt"], [0.5, np.nan])


def test_points_beside_decimal_commas_are_not_read_as_decimals(read):
    stake = read("rt;stake\n0,5;1.200\n0,6;2.500\n0,7;0,5\n")["stake"]
    assert stake.tolist() == ["1.200", "2.500", "0,5"]
    with pytest.raises(zoo.DataError, match="'stake' would be a factor"):
        require_factor(stake)


def test_compressed_text(read, tmp_path):
    packed = gzip.compress(PLAIN.encode())
    assert_expected(read(packed, "p1.csv.gz"))
    assert set(zoo.read(tmp_path)["file"]) == {"p1"}
    assert_expected(read(bz2.compress(PLAIN.encode()), "trials.tsv.bz2"))
    with pytest.raises(zoo.DataError, match=r"Cannot read cut\.csv\.gz"):
        read(packed[:-20], "cut.csv.gz")


@pytest.mark.parametrize(("quote", "separator"), [('"', ","), ('"', "\t"), ("", "\t")])
def test_row_names_from_r(quote, separator, read):
    rows = [f"{quote}{3 * at + 1}{quote},{row}" for at, row in enumerate(BODY.splitlines())]
    table = read("\n".join([HEADER, *rows]).replace(",", separator))
    assert_expected(table.drop(columns="row_name"))


def test_a_stray_separator_in_every_row_is_not_taken_for_row_names(read):
    for text in ("item,rt\n1,0,5\n2,0,6\n", "item\trt\n1\t0.5\t\n2\t0.6\t\n"):
        with pytest.raises(zoo.DataError, match="has 3 cells"):
            read(text)


def test_an_e_prime_export_is_told_where_its_header_is(read):
    text = "STRING\tSTRING\tINTEGER\nEXPNAME\tVARIABLE\tVARIABLE\n1\t2\t2\n"
    text += "ExperimentName\tchoice\trt\ndemo\t1\t0.431\n"
    with pytest.raises(zoo.DataError, match="row 4 of an E-Prime export, pass header_row="):
        read(text)
    assert read(text, header_row=4)["rt"].tolist() == [0.431]


@pytest.mark.parametrize(
    ("form", "people"),
    [
        ("sub-0{}_task-bets_run-0{}_events", ["sub-01", "sub-02"]),
        ("sub-0{}_ses-{}_beh", ["sub-01", "sub-02"]),
        ("p{}_Session{}", ["p1", "p2"]),
    ],
)
def test_one_persons_runs_are_one_participant(form, people, tmp_path):
    for person, run in [(1, 1), (1, 2), (2, 1)]:
        (tmp_path / f"{form.format(person, run)}.tsv").write_text("choice\trt\n1\t0.5\n")
    with pytest.raises(zoo.DataError, match="'session': 'file'"):
        zoo.read(tmp_path)
    table = zoo.read(tmp_path, columns={"session": "file"})
    assert table["participant"].tolist() == [people[0], *people]
    assert table["session"].nunique() == 3


@pytest.mark.parametrize(
    ("stems", "cause"),
    [
        (["run1", "run2"], "nothing says whose"),
        (["monday", "friday"], "nothing says whose"),
        (["sub-1_task-a_beh", "sub-1_task-b_beh"], "tasks 'a', 'b'"),
    ],
)
def test_sessions_do_not_become_people(stems, cause, tmp_path):
    for stem in stems:
        (tmp_path / f"{stem}.csv").write_text("choice,rt\n1,0.5\n")
    with pytest.raises(zoo.DataError, match=cause):
        zoo.read(tmp_path, columns={"session": "file"})


def test_parquet_and_polars(tmp_path, read):
    path = tmp_path / "trials.parquet"
    EXPECTED.to_parquet(path)
    for source in (path, pl.read_parquet(path), pl.scan_parquet(path)):
        assert_expected(zoo.read(source))
    with pytest.raises(zoo.DataError, match="damaged"):
        read(path.read_bytes()[:-9], "cut.parquet")


def test_only_a_declared_polars_order_decides_the_boundary():
    def order(dtype):
        frame = pl.DataFrame({"choice": pl.Series(["right", "left"], dtype=dtype)})
        return zoo.read(frame)["choice"].cat.categories.tolist()

    assert order(pl.Categorical) == ["left", "right"]
    assert order(pl.Enum(["right", "left"])) == ["right", "left"]


def test_a_folder_with_one_file_per_participant(tmp_path):
    for person, trials in EXPECTED.groupby("participant"):
        own = trials.drop(columns="participant")
        if person == "Zoë":
            own = own.rename(columns=str.upper).iloc[:, ::-1]
        own.to_csv(tmp_path / f"{person}.csv", index=False)
    (tmp_path / "007.log").write_text("started")
    (tmp_path / "._007.csv").write_bytes(b"\0")
    table = zoo.read(tmp_path)
    assert_expected(table.drop(columns="file"))
    assert "007.log" in " ".join(table.attrs["notes"])


def test_folders_that_would_mislead_are_refused(tmp_path):
    with pytest.raises(zoo.DataError, match="holds no"):
        zoo.read(tmp_path)
    for name in ("first.csv", "second.csv"):
        (tmp_path / name).write_text("participant,choice,rt\np1,1,0.5\n")
    with pytest.raises(zoo.DataError, match="'p1' is in more than one file"):
        zoo.read(tmp_path)
    assert zoo.read(tmp_path, columns={"session": "file"})["session"].tolist() == [
        "first",
        "second",
    ]
    (tmp_path / "ages.csv").write_text("participant,age\np1,30\n")
    with pytest.raises(zoo.DataError, match=r"ages\.csv lacks 'choice', 'rt'"):
        zoo.read(tmp_path)
    (tmp_path / "first.xlsx").touch()
    with pytest.raises(zoo.DataError, match="mixes formats"):
        zoo.read(tmp_path)


def test_input_beyond_the_limits_is_refused_unread(tmp_path, monkeypatch, read):
    assert limits.MAX_ROWS >= 100_000_000
    with pytest.raises(zoo.DataError, match="the limit is 100,000,000"):
        zoo.read(pd.DataFrame(index=range(limits.MAX_ROWS + 1)))
    with pytest.raises(MemoryError, match=r"This needs about 1,000,000\.0 GB .* Ask for less\."):
        limits.require_memory(1e15, "This", "Ask for less.")
    EXPECTED.to_parquet(tmp_path / "trials.parquet")
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    with pytest.raises(zoo.DataError, match=r"trials\.parquet has 4 rows"):
        zoo.read(tmp_path / "trials.parquet")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(zoo.DataError, match="the limit is"):
        read(b"\xff" * 11)


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_come_back_exactly_in_any_dialect(seed, read):
    rng = np.random.default_rng(seed)
    size = rng.integers(3, 150)
    table = pd.DataFrame(
        {
            "participant": rng.choice(["007", "NA", "=1+1", "a;b,c|d", 'Zoë "Z"', "x\ny"], size),
            "rt": rng.lognormal(size=size),
            "outcome": rng.normal(size=size) * 10.0 ** rng.integers(-8, 8),
            "stake": rng.integers(-5000, 5000, size),
        }
    ).iloc[:, rng.permutation(4)]
    table.loc[1:, "outcome"] = table["outcome"].mask(rng.random(size) < 0.2)
    text = io.StringIO(newline="")
    text.write(rng.choice(["", "\ufeff", "Results\n\n"]))
    table.to_csv(
        text,
        index=False,
        sep=str(rng.choice([",", ";", "\t"])),
        decimal=str(rng.choice([".", ","])),
        na_rep=str(rng.choice(["", "NA", "NaN"])),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    pd.testing.assert_frame_equal(read(text.getvalue()), table, check_exact=True)


def test_the_notes_of_a_subset_say_that_their_counts_are_of_the_whole():
    raw = pd.DataFrame({"participant": np.repeat([1, 2], 30), "choice": np.arange(60) % 2})
    with pytest.warns(zoo.DataWarning, match="Treated 2 trials"):
        whole = zoo.read(raw.assign(rt=np.r_[np.linspace(0.4, 1, 58), 0, 0]))
    assert zoo.read(whole).attrs == whole.attrs
    part = zoo.read(whole.query("participant == 1"))
    assert part.attrs["notes"][-1] == "The notes so far are of 60 rows, which then became 30."
    assert zoo.read(part).attrs == part.attrs


def test_tables_that_were_read_alike_keep_their_notes_when_joined():
    raw = pd.DataFrame({"participant": np.repeat([1, 2], [20, 30]), "choice": ["a", "b"] * 25})
    parts = [zoo.read(own, upper="b") for _, own in raw.groupby("participant")]
    assert zoo.read(pd.concat(parts)).attrs == parts[0].attrs != {}
