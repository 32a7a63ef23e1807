import datetime
import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from boundkit.cli.files import grid, sources
from boundkit.cli.files.dataset import read_dataset
from boundkit.cli.files.grid import ReadOptions

SIZES = [1200.5, -0.25, 3.0, 25300.75, 7.125, 0.5]
AGES = [34, 51, 28, 45, 39, 62]
LABELS = ["yes", "no", "très", "no", "yes", "no"]
FRAME = pd.DataFrame({"Größe": SIZES, "âge": AGES, "label": LABELS})
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
EUROPEAN = FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", labels="classes", like=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, ReadOptions(**{"target": "label", **options}), labels, like)

    return read


def assert_is_the_table(data):
    assert data.X["Größe"].tolist() == SIZES
    assert data.X["âge"].tolist() == AGES
    assert data.X.shape == (6, 2)
    assert data.y.tolist() == LABELS


SAME_TABLE = {
    "plain": TEXT,
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("25300", "25.300"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u00a0200"),
    "thousands commas": TEXT.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "spaces": TEXT.replace(",", "  "),
    "space after separator": TEXT.replace(",", ", "),
    "byte-order mark": ('"Größe"' + TEXT[5:]).encode("utf-8-sig"),
    "windows": EUROPEAN.encode("cp1252"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "empty rows": "\n" + TEXT.replace("no\n", "no\n\n,,\n  \n"),
    "title": "Survey, spring; 2024\n\n" + TEXT,
    "padded title": "Survey 2024;;\n;;\n" + EUROPEAN,
    "settings above": "Target,label\nRows,6\n" + TEXT,
    "group names above": "body,body,result\n" + TEXT,
    "separator at the end": TEXT.replace("\n", ",\n"),
    "separator at the end of data": TEXT.replace("\n", ",\n").replace("label,", "label"),
    "totals": TEXT + "Total,259,\n",
    "label first in capitals": FRAME[["label", "âge", "Größe"]].to_csv(index=False).replace("label", "LABEL "),
    "typographic minus": TEXT.replace("-", "\u2212"),
    "currency": FRAME.assign(Größe=[f"€ {size}" for size in SIZES]).to_csv(index=False),
    "identifier": FRAME.assign(patient_id=["7", "8", "x9", "10", "11", "12"]).to_csv(index=False),
    "pandas index": FRAME.set_axis([9, 400, 17, 3, 88, 5]).to_csv(),
    "unlabelled row": TEXT + "1,2,?\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(read, form):
    assert_is_the_table(read(SAME_TABLE[form]))


@pytest.mark.parametrize("form", ["title", "padded title", "settings above", "decimal commas"])
def test_header_is_found_without_knowing_the_target(read, form):
    assert_is_the_table(read(SAME_TABLE[form], target=None))


@pytest.mark.parametrize("text", [TEXT, EUROPEAN])
@pytest.mark.parametrize("target", ["3", "last", "-1", "column3"])
@pytest.mark.parametrize("title", ["", "Survey\n"])
def test_no_header_loses_no_row(read, text, target, title):
    data = read(title + text.split("\n", 1)[1], target=target)
    assert data.X.to_numpy().T.tolist() == [SIZES, AGES]
    assert data.y.tolist() == LABELS
    assert any("no header" in note for note in data.notes)


def test_header_of_numbers_and_tables_of_text(read):
    assert read("0,1,2\n5,6,1\n7,8,0\n", target="2").X.shape == (2, 2)
    assert read("400,410,label\n5,6,a\n7,8,b\n").X.shape == (2, 2)
    assert len(read("x,s,p\nx,y,e\nb,s,e\n", target="last").y) == 3
    assert len(read("cap,stem,kind\nx,y,e\nb,s,p\n", target="last").y) == 2
    assert len(read("5,7,9\n5,6,1\n7,8,0\n", target="last", header_row=1).y) == 2


def test_other_formats_and_awkward_paths(read, tmp_path):
    assert_is_the_table(read(gzip.compress(TEXT.encode()), "it's [a]*?.csv.gz"))
    assert_is_the_table(read(FRAME.astype({"label": "category"}).set_index(pd.Index([*"abcdef"])).to_parquet(), "d.pq"))
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["a survey"]}).to_excel(book, sheet_name="Cover")
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B1"] = "Survey"
        FRAME.assign(âge=[1, 2, 3, "#DIV/0!", 5, 6]).to_excel(book, sheet_name="Old", index=False, startrow=2)
    assert_is_the_table(read_dataset(path, ReadOptions()))
    with pytest.raises(ValueError, match=r"row 7, column 2 \('âge'\): '#DIV/0!'"):
        read_dataset(path, ReadOptions(sheet="old"))


def test_values_keep_their_meaning(read):
    data = read("x,flag,label\n" + "1,true,yes\n2,FALSE,no\n" * 15_000 + "1.5,?,no\nNA,,yes\n")
    np.testing.assert_array_equal(data.X["x"][-3:], [2, 1.5, np.nan])
    np.testing.assert_array_equal(data.X["flag"][-4:], [1, 0, np.nan, np.nan])
    assert set(data.y) == {"yes", "no"}
    assert read("x,label\n1,+1\n2,-1.0\n").y.tolist() == [1, -1]
    assert read("x,label\n1,None\n2,-\n").y.tolist() == ["None", "-"]
    assert read("x,label\n1,0.5\n2,.50\n3,2\n").y.tolist() == ["0.5", "0.5", "2"]
    assert read("x,label\n-999,a\n2,b\n", missing=["-999"]).X["x"].isna().tolist() == [True, False]
    assert read("day,label\n31.01.2024,a\n01.02.2024,b\n").X["day"].tolist() == ["31.01.2024", "01.02.2024"]
    typed = pd.DataFrame({"day": [datetime.date(2024, 1, 31)] * 2, "x": [True, None], "label": [2.0, 1.0]})
    data = read(typed.to_parquet())
    assert (data.X["day"][0], data.X["x"][0], data.y.tolist()) == ("2024-01-31", 1, [2, 1])


def test_ambiguous_numbers_are_settled_by_the_file_or_the_user(read):
    text = "x;label\n1.234;a\n5.678;b\n"
    assert read(text, decimal=".").X["x"][0] == 1.234
    assert read(text, decimal=",").X["x"][0] == 1234
    assert read(text.replace(";", ",")).X["x"][0] == 1.234
    assert read("x;z;label\n1.234;0,5;a\n5.678;2;b\n").X["x"][0] == 1234
    assert read("x;z;label\n1.234;0.5;a\n5.678;2;b\n").X["x"][0] == 1.234
    assert read("x;label\n" + "1,234;a\n" * 1500 + "0,5;b\n").X["x"][0] == 1.234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\n" + TEXT.replace("45", "old"), r"row 7, column 2 \('âge'\): 'old' is not a number"),
        (TEXT.replace("34", "old"), r"row 2, column 2 \('âge'\): 'old'"),
        ('a,b,label\n1,"two\nlines",x\n2,b,\n4,c,x\noops,c,y\n', r"row 6, column 1 \('a'\): 'oops'"),
        (TEXT.replace("45", "inf"), "row 5, column 2 .*'inf' is beyond"),
        (TEXT.replace("45,", ""), "row 5 has 2 cells where the table has 3: column 'label' is missing"),
        (TEXT.replace("45,", "45,7,"), "row 5 has 4 cells where the table has 3: column 4 holds 'no'"),
        ("a,label\n1,5,x\n2,5,y\n", "header in row 1 has 2 names"),
        (TEXT.replace("très", '"très'), "row 4, column 3: a quote"),
        (EUROPEAN.replace("\n0,5", "\n0.5"), "row 7, column 1 .*'0.5' is not a number with ','"),
        ("x;label\n12;a\n1.234;b\n", "row 3, column 1 .*'1.234' could have .* --decimal"),
        ("x\tlabel\n1,234\ta\n2\tb\n", "row 2, column 1 .*'1,234' could have"),
        ("x,Label,LABEL\n1,a,b\n2,b,a\n", "'label' could be any of 'Label', 'LABEL'"),
        ("x,x,label\n1,2,a\n2,3,b\n", "columns 1 and 2 are both called 'x'"),
        ("x,label\n1,yes\n2,no\n3,Yes\n", "row 4, column 2 .* differ only in their spelling"),
        ("x,label\n1,0\n2,1\n3,maybe\n", "row 4, column 2 .*'maybe'"),
        ("x,label\n" + "".join(f"1,{i / 7}\n" for i in range(40)), "too many to be classes.*--threshold"),
        ("x,label\n1,a\n2,a\n", "two classes"),
        ("x,kind\n1,a\n2,b\n", "--target 'label' is not a column. The columns are 'x', 'kind'"),
        ("x,label\n", "no rows of data"),
        ("", "no data"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not UTF-8"),
        (b"PK\x03\x04 broken", "workbook"),
        (b"PAR1\x15 broken", "Parquet"),
        ("1 1:2\n\n-1 1:3\n1 1:x\n-1 2:1\n", "row 4 is not LIBSVM"),
        ("1 1:2\n-1 1:nan\n", "row 2 is not LIBSVM.*not finite"),
        ("1 1:2\n-1 2000000000:1\n", "row 2 .* over the limit"),
    ],
)
def test_faults_are_reported_with_their_place(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 17)
    for content in (TEXT, FRAME.to_parquet()):
        with pytest.raises(ValueError, match="more than 17 cells"):
            read(content)
    monkeypatch.setattr(sources, "MAX_BYTES", 500)
    for content, name in ((TEXT * 9, "d.csv"), (gzip.compress(TEXT.encode() * 9), "d.csv.gz")):
        with pytest.raises(ValueError, match="over the limit"):
            read(content, name)


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files_line_up(read, tmp_path, zero_based):
    def written(X, y):
        dump_svmlight_file(X, y, str(path := tmp_path / "rows"), zero_based=zero_based)
        return path.read_bytes()

    X = np.array([[0, 0, 0], [1, 0, 2.5], [0, 3, 0]])
    first = read(written(X, [1, -1, 1]))
    assert (first.X.to_numpy() == X).all()
    assert first.y.tolist() == [1, -1, 1]
    assert read(written(X[2:], [1]), like=first.schema).X.to_numpy().tolist() == [[0, 3, 0]]
    assert sparse.issparse(read("1 1:1 90000:2\n-1 7:1\n").X)


def test_a_second_file_is_read_to_fit_the_first(read):
    like = read(TEXT).schema
    shuffled = FRAME[["label", "âge", "Größe"]].assign(extra="a").rename(columns=str.upper)
    assert_is_the_table(read(shuffled.to_csv(index=False), like=like))
    assert_is_the_table(read(TEXT.split("\n", 1)[1], like=like, target="last"))
    for unlabelled in (TEXT, FRAME.drop(columns="label").to_csv(index=False)):
        assert read(unlabelled, labels="none", like=like).X.to_numpy().T.tolist() == [SIZES, AGES]
    with pytest.raises(ValueError, match="needs the columns 'âge'"):
        read(FRAME.drop(columns="âge").to_csv(index=False), like=like)


@pytest.mark.parametrize("word", ["✓", "Ж", "é"])
def test_valid_utf8_is_never_taken_for_windows_text(read, word):
    assert read("a,label\n" + f"1,x\n2,{word}\n" * 15).y[1] == word


def test_a_class_may_be_spelled_like_a_missing_value(read):
    assert read("a,label\n0,0\n1,1\n2,2\n", missing=["0"]).y.tolist() == [0, 1, 2]
    regions = "a,label\n1,NA\n2,EU\n3,AS\n4,\n"
    assert "(written 'NA')" in read(regions).notes[0]
    assert read(regions, categorical=["label"]).y.tolist() == ["NA", "EU", "AS"]


def test_a_repeated_identifier_is_pointed_out(read):
    notes = read(FRAME.assign(patient_id=[1, 1, 2, 2, 3, 3]).to_csv(index=False)).notes
    assert any("'patient_id' has only 3 values in 6 rows" in note for note in notes)


def test_a_header_of_numbers_is_found_by_its_usual_target(read):
    assert list(read("400,410,class\n1.5,2,a\n3,4,b\n", target=None).X) == ["400", "410"]
