"""Labels survive in the tables that the command writes."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from command_lines import SIMULATE

import zoo
from zoo.cli import exports

AWKWARD = ["<script>", "=1+1", "007", "Zoë", "#N/A", "_a"]


def test_a_workbook_keeps_labels_as_text_and_reads_back(run, data):
    design = data.assign(participant=np.array(AWKWARD)[data["participant"] - 1])
    design.to_parquet("design.parquet")
    run(f"{SIMULATE} --design design.parquet --seed 1 -o out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert {(cell.value, cell.data_type) for cell in cells} == {(x, "s") for x in AWKWARD}
    run(f"{SIMULATE} --design design.parquet --seed 1 -o out.parquet")
    exact = zoo.read("out.parquet").astype({"condition": "str"})
    assert exact["participant"].tolist() == design["participant"].tolist()
    pd.testing.assert_frame_equal(zoo.read("out.xlsx"), exact, check_dtype=False, rtol=1e-15)
    assert "'=1+1'" in run(f"{SIMULATE} --design design.parquet -o out.csv", 3).err
    assert not Path("out.csv").exists()


def test_a_text_file_keeps_labels_unchanged(tmp_path):
    table = pd.DataFrame({"participant": ["007", "Zoë", "<script>", "-"], "outcome": -1.5})
    with pytest.warns(zoo.DataWarning, match="'007'"):
        exports.export(table, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    pd.testing.assert_frame_equal(zoo.read(tmp_path / "out.csv"), table)
