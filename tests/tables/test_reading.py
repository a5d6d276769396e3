"""Files as people save them give the clean file's result, or a message that names the cause."""

import csv
import gzip
import io
import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import forehedge as fh
from forehedge._core.tables import Cells, Splitter
from forehedge.tables import Layout, csv_text, open_table, read_pairs, read_per_label

CLEAN = "job,Zoë,NA,007\nyes,0.9,0.4,1234.5\nNone,0.5,0,2\n"
VALUES = [[0.9, 0.4, 1234.5], [0.5, 0, 2]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **layout):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        pairs = read_pairs(tmp_path / name, Layout(**layout), absent=0.0)
        values = pairs.values if isinstance(pairs.values, np.ndarray) else pairs.values.toarray()
        return values.tolist(), pairs.rows, pairs.cols

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode()),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,,\n")),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("job", ""),
        unicodedata.normalize("NFD", CLEAN),
        "".join(", ".join(f'"{cell}"' for cell in row.split(",")) + "\n" for row in CLEAN.split()),
        "yes,Zoë,0.9\nyes,NA,0.4\nyes,007,1234.5\nNone,Zoe\u0308,0.5\nNone,007,2\nTotal,,1238.3\n",
        CLEAN.replace("job,", ""),
        CLEAN.replace(",0,", ",,"),
        "Affinities, spring\n\n" + CLEAN,
        "Affinities,,,\nRows:,2,,\n" + CLEAN,
        CLEAN + "Total,1.4,0.4,1236.5\n",
        "from,to,weight\nyes,Zoë,0.9\nyes,NA,0.4\nyes,007,1234.5\nNone,Zoë,0.5\nNone,007,2\n",
        "yes,Zoë,0.9\nyes,NA,0.4\nyes,007,1234.5\nNone,Zoë,0.5\nNone,007,2\n",
        "Score;Resource;Arrival\n0,9;Zoë;yes\n0,4;NA;yes\n1234,5;007;yes\n0,5;Zoë;None\n2;007;None\n",
    ],
)
def test_the_same_table_saved_in_other_ways(read, content):
    assert read(content) == (VALUES, ["yes", "None"], ["Zoë", "NA", "007"])


@pytest.mark.parametrize(
    ("content", "layout", "expected"),
    [
        ("0,1\n2,3\n", {}, ([[0, 1], [2, 3]], None, None)),
        ("0,1\n2,3\n", {"header": True}, ([[2, 3]], None, ["0", "1"])),
        ("7,1\n8,3\n", {"row_labels": True}, ([[1], [3]], ["7", "8"], None)),
        (",0,1\n0,5,6\n1,7,8\n", {}, ([[5, 6], [7, 8]], ["0", "1"], ["0", "1"])),
        ("a,b\n1,2\n3,4\n", {}, ([[1, 2], [3, 4]], None, ["a", "b"])),
        ("id,a\n11,2\n13,4\n", {}, ([[2], [4]], ["11", "13"], ["a"])),
        ("p,1,2\nq,3,4\n", {}, ([[1, 2], [3, 4]], ["p", "q"], None)),
        (",1.5\n2,\n", {}, ([[0, 1.5], [2, 0]], None, None)),
        ("1.5e+00 2.0e+00\n3.0e+00 4.0e+00\n", {}, ([[1.5, 2], [3, 4]], None, None)),
        ("Offers\n\noffer\n3\n4\n", {}, ([[3], [4]], None, ["offer"])),
        ("offer\n12,5\n13\n", {"decimal": ","}, ([[12.5], [13]], None, ["offer"])),
        ("Offers\n12,5\n13,2\n", {"decimal": "."}, ([[12, 5], [13, 2]], None, None)),
        ("a\tb\n1\t2\n", {"separator": r"\t"}, ([[1, 2]], None, ["a", "b"])),
        ("a,b,cost,notes\n1,1,5,x\n1,2,6,\n", {}, ([[5, 6]], ["1"], ["1", "2"])),
        ("a,b,c\np,x,1\n", {"columns": "value=c,row=b,column=a"}, ([[1]], ["x"], ["p"])),
        ("p,1\nq,2\nTotal,9\n", {}, ([[1], [2], [9]], ["p", "q", "Total"], None)),
        ("0.5\n0.25\n", {}, ([[0.5], [0.25]], None, None)),
        (
            "0,0,.5\n0,1,.6\n1,0,.7\n1,1,.8\n",
            {},
            ([[0.5, 0.6], [0.7, 0.8]], ["0", "1"], ["0", "1"]),
        ),
        ("a,b,c,d\np,x,1,2\np,y,3,4\n", {"columns": "b,A,d"}, ([[2], [4]], ["x", "y"], ["p"])),
        ("1,234;5\n6;7\n", {"decimal": ",", "separator": ";"}, ([[1.234, 5], [6, 7]], None, None)),
        (f"{2**53 + 1},1\n2,3\n", {}, ([[2**53 + 1, 1], [2, 3]], None, None)),
    ],
)
def test_headers_and_labels(read, content, layout, expected):
    assert read(content, **layout) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n", "no rows"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2: .* has 2 cells, but the table has 3"),
        ("1,2\n4,5,6\n6,7,8\n", "line 1: .* has 2 cells"),
        ("1,2\n3,4\n5,6,7\n", "line 3: .* has 3 cells"),
        ("a,b\n1,2\n3,NaN\n", r"line 3, column 2 \(b\): 'NaN'"),
        ("1,inf\n2,3\n", "line 1, column 2: 'inf'"),
        ("n/a,0.5\n0.2,0.3\n0.1,0.4\n", "line 1, column 1: 'n/a'"),
        ("job,a,b\np,$1,2\nq,$3,4\n", r"line 2, column 2 \(a\): '\$1'"),
        ("a,a\n1,2\n", "'a' is used 2 times"),
        ("job,a,b\n,kg,kg\np,1,2\nq,3,4\n", "lines 1 and 2 both look like"),
        ("a;b\n1,234;5\n6;7\n", "decimal or a number in thousands"),
        ("p,x,1\nq,x,2\np,x,3\n", "line 3: this pair is also on line 1"),
        ("0,0,5\n0,1,6\n1,0,7\n1,1,8\n", "--shape"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot read"),
        ("7,3,5\n7,4,6\n9,3,7\n9,4,8\n", "--shape"),
        ("task,worker,cost,hours\n1,1,5,2\n1,2,6,2\n2,1,3,1\n", "which three columns"),
        ("job,to,cost\np,x,5 kg\np,y,6 kg\n", r"line 2, column 3 \(cost\): '5 kg'"),
        ('job,a,note\nx,1,"5 inch\ny,3,ok\n', "line 2 has a quote that is never closed"),
        ("job,1,2,3\nx,5,2,9\ny,3,4,2\n", "--header or --no-header"),
        ("job,7,2,9\nx,.5,2,9\ny,3,4,.2\n", "--header or --no-header"),
        ("offer\n12,5\n13,25\n", "one column with decimal commas"),
        (b"PK\x03\x04 not a workbook", "as a workbook"),
        ("a,b\n1,\0\n", "NUL|not a CSV"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(fh.InputError, match=message):
        read(content)


def test_rows_far_down_tell_the_decimal_mark_and_have_their_lines(read, tmp_path):
    whole = "a;b\n\n" + "1;2\n" * 40_000
    assert read(whole + "1,500;2,5\n")[0][-1] == [1.5, 2.5]
    with pytest.raises(fh.InputError, match="decimal or a number in thousands"):
        read(whole + "1,500;2\n")
    with pytest.raises(fh.InputError, match=r"line 40003: .* has 1 cells"):
        read(whole + "1\n")
    (tmp_path / "long.csv").write_text(whole)
    assert [line for line, _ in open_table(tmp_path / "long.csv")] == list(range(3, 40_003))


def test_names_that_look_alike_are_reported(tmp_path):
    (tmp_path / "pairs.csv").write_text("job,to,cost\np,ann,1\nq,Ann.,2\n")
    guesses = read_pairs(tmp_path / "pairs.csv", absent=0).guesses
    assert "'ann' and 'Ann.' are taken as different names" in guesses


@given(st.lists(st.lists(st.text(' ",;\néa', max_size=4), min_size=1, max_size=3), max_size=5))
def test_cells_are_split_as_the_standard_library_wrote_them(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    splitter, cells = Splitter(ord(",")), Cells()
    for line in text.getvalue().splitlines(keepends=True):
        splitter.feed(line, cells)
    splitter.finish()
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert [cells.row(at) for at in range(len(cells))] == list(filter(any, stripped))


def test_workbooks_and_npy(read, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("weights")
    for row in (
        ["Spring"],
        [],
        ["job", "ann", "bo", "cy"],
        [1, *VALUES[0]],
        [2, *VALUES[1]],
        [3, 1.5, 1.5, 1.5],
    ):
        sheet.append(row)
    workbook.save(tmp_path / "book.xlsx")
    assert read((tmp_path / "book.xlsx").read_bytes(), "book.xlsx") == (
        [*VALUES, [1.5] * 3],
        ["1", "2", "3"],
        ["ann", "bo", "cy"],
    )
    np.save(tmp_path / "array.npy", np.asfortranarray(VALUES))
    saved = (tmp_path / "array.npy").read_bytes()
    assert read(saved, "array.npy")[0] == VALUES
    with pytest.raises(fh.InputError, match=r"not a whole \.npy"):
        read(saved[:-8], "array.npy")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1\n2\n", [1, 2]),
        ("1,2\n", [1, 2]),
        ("prediction\n1\n2\n", [1, 2]),
        ("ann,1\nbo,2\n", {"ann": 1, "bo": 2}),
        ("units,resource\n1,ann\n2,bo\n", {"ann": 1, "bo": 2}),
        ("# Exported\nprediction\n1\n2\n", [1, 2]),
        ("ann,bo\n1,2\n", {"ann": 1, "bo": 2}),
        ("resource,units\nann,1\nbo,2\n", {"ann": 1, "bo": 2}),
        ("resource,units\n5,1\n3,2\n", {"5": 1, "3": 2}),
    ],
)
def test_one_number_for_each_label(tmp_path, content, expected):
    (tmp_path / "one.csv").write_text(content)
    found = read_per_label(tmp_path / "one.csv")
    assert (found if isinstance(found, dict) else found.tolist()) == expected


def test_written_text_cannot_become_a_formula():
    assert csv_text([["=1+1", "@x", "-5", -5, "ann"]]) == "'=1+1,'@x,-5,-5,ann\r\n"


def test_an_accent_far_down_a_plain_file_is_not_garbled(read):
    rows = "".join(f"FALSE NORMAL HIGH {number},1,2\n" for number in range(9000))
    assert read(f"job,ann,bo\n{rows}Zoë,3,4\n")[1][-1] == "Zoë"
