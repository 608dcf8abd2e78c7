"""Reading a study's tables, as winnow wrote them and as a spreadsheet saves them again."""

import shutil

import pandas as pd
import pytest
from released import TABLES

from winnow.errors import NOT_UTF8, WinnowError
from winnow.results.tables.io import Tables

COLUMNS = {"pass_at_1": float, "episodes": int}
HEADER = "seed,lineage,generation,pass_at_1,episodes\n"


@pytest.fixture
def tables(tmp_path):
    return shutil.copytree(TABLES, tmp_path / "copy")


@pytest.mark.parametrize(
    "saved",
    [
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"sep": ";", "decimal": ","},
        {"sep": "\t"},
    ],
)
def test_a_table_saved_by_a_spreadsheet_reads_alike(tables, saved):
    clean = Tables(tables).read("generations", COLUMNS)
    pd.read_csv(TABLES / "generations.csv").to_csv(tables / "generations.csv", index=False, **saved)
    pd.testing.assert_frame_equal(Tables(tables).read("generations", COLUMNS), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed,lineage,generation\n0,a,1", "has no column `pass_at_1`"),
        (f"{HEADER}0,a,1,0.5\n", "line 2: 4 cells under 5"),
        (f"{HEADER}0,a,1,0.5", "is cut short"),
        (f"{HEADER}\n0,a,1,high,9", "line 3: `pass_at_1` is"),
        (f"{HEADER}0,,1,0.5,9", "line 2: `lineage` is empty"),
        (HEADER, "has no rows"),
        ("", "has no rows"),
        (f"{HEADER}0,a,1,0,5,9", "Expected 5 fields in line 2, saw 6"),
        (f'{HEADER}0,"a,1,0.5,9', "Mend the row's quotes"),
        (f'Title\n\n{HEADER}0,"a\nb",1,0.5,9\n0,a,2,x,9', "line 6: `pass_at_1` is 'x'"),
        (f'{HEADER}0,a,1,0.5,"1,234"', "line 2: `episodes` is '1,234'"),
        (f"Seed,{HEADER}0,0,a,1,0.5,9", "two columns are headed `seed`"),
    ],
)
def test_a_broken_table_is_explained(tables, text, message):
    (tables / "generations.csv").write_text(text)
    with pytest.raises(WinnowError, match=rf"generations\.csv.* {message}"):
        Tables(tables).read("generations", COLUMNS)


@pytest.mark.parametrize("title", ["Results, by seed\n\n", '"Two\nlines";;\n', '"Draft\n'])
def test_title_rows_empty_rows_and_a_repeated_header_are_skipped(tables, title):
    header = "Seed;Lineage;Generation;pass_at_1;episodes\n"
    text = f"{title}{header}0;a;1;0,125;9\n;;;;\n{header}0;a;2;#N/A;8\n"
    (tables / "generations.csv").write_text(text)
    table = Tables(tables).read("generations", COLUMNS)
    assert table.fillna(-1).to_numpy().tolist() == [[0, "a", 1, 0.125, 9], [0, "a", 2, -1, 8]]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "gbk"])
def test_a_table_that_is_not_utf8_is_refused_with_the_cure(tables, encoding):
    file = tables / "generations.csv"
    file.write_text(f"{HEADER}0,café,1,0.5,9\n", encoding=encoding)
    with pytest.raises(WinnowError) as refusal:
        Tables(tables).read("generations", COLUMNS)
    assert str(refusal.value) == f"{file}: {NOT_UTF8}"
