"""Long, wide and messy text files are split into the right cells, on the right lines."""

import csv
import io
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixreg import InputError, read_table
from mixreg.tables import delimited

COLUMNS = [
    lambda draw, row: f"{draw.gauss(0, 50):.{draw.choice([1, 2, 5])}f}",
    lambda draw, row: f"{draw.gauss(0, 1):.17g}",
    lambda draw, row: f"{draw.uniform(1, 900):.3f}",
    lambda draw, row: f"{draw.uniform(0, 9000):,.0f}",
    lambda draw, row: str(draw.randint(-5, 5)),
    lambda draw, row: f"{row:04}",
    lambda draw, row: str(10**18 + row),
    lambda draw, row: f"p{row}",
    lambda draw, row: draw.choice(["a", "b c", "Köln", "NA", "TRUE"]),
    lambda draw, row: "",
]
ODD_CELLS = [
    *("", "NA", ".", "-", "Missing", "nan", "inf", "abc", " 3 ", "1,234", "1.234", "1.000", "0x10"),
    *("+5", "5.", "007", "−2", "1e3", "a\nb", '5" x', "Total", "1 234", "5%", "\xa07"),
]
ODD_LINES = [[], ["  "], ["Title"], ["Source: a survey"], ["Total", "1"], ["1"] * 9]


def messy_file(draw):
    n_rows, separator = draw.choice([8, 30, 150]), draw.choice(",,;\t")
    makers = draw.choices(COLUMNS, k=draw.randint(1, 5))
    marks = str.maketrans(".,", draw.choice([".,", ",."]))
    rows = [[make(draw, row).translate(marks) for make in makers] for row in range(n_rows)]
    for _ in range(draw.choice([0, 1, 4])):
        draw.choice(rows)[draw.randrange(len(makers))] = draw.choice(ODD_CELLS)
    rows.insert(0, [f"c{j}" for j in range(len(makers))])
    for _ in range(draw.choice([0, 0, 1, 2])):
        rows.insert(draw.choice([0, len(rows), draw.randrange(n_rows)]), draw.choice(ODD_LINES))
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    return file.getvalue(), separator


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_cells_and_lines_are_those_of_pythons_csv_module(seed):
    text, separator = messy_file(random.Random(seed))
    reader, expected, line = csv.reader(io.StringIO(text), delimiter=separator), {}, 1
    for row in reader:
        expected[line], line = [cell.strip() for cell in row], reader.line_num + 1
    grid = delimited._grid(text, separator, width=3)
    assert grid.lines.tolist() == list(expected)
    for position, row in enumerate(expected.values()):
        assert grid.row(position) == row + [""] * (grid.table.num_columns - len(row))


@settings(max_examples=100)
@given(st.integers(0, 2**32))
def test_a_messy_file_gets_a_table_or_a_message_of_our_own(seed):
    try:
        read_table(io.StringIO(messy_file(random.Random(seed))[0]))
    except InputError as error:
        cause = error.__cause__
    else:
        return
    assert isinstance(cause, InputError)


def test_oddities_in_a_later_block_of_a_long_file(tmp_path):
    filler = "y" * 90
    lines = [f"{row:06};{row},5;{row % 7};{filler}" for row in range(100_000)]
    lines[-5] = f'999999;n/a;2,25;"two\nlines;{filler}"'
    lines[-4] = "999998; 1.000,5 ;3;Köln"
    (path := tmp_path / "long.csv").write_text("id;x;n;note\n" + "\n".join(lines), "cp1252")
    table = read_table(path)
    assert len(table) == 100_000
    assert table.iloc[7].tolist() == ["000007", 7.5, 0, filler]
    assert table.iloc[-5].fillna("gap").tolist() == ["999999", "gap", 2.25, f"two\nlines;{filler}"]
    assert table.iloc[-4].tolist() == ["999998", 1000.5, 3, "Köln"]


def test_a_line_is_named_rightly_after_cells_that_span_lines():
    text = "x;note\n" + '1;"a\nb"\n' * 1500 + "1,234;c\n"
    with pytest.raises(InputError, match="line 3002, may be"):
        read_table(io.StringIO(text))


def test_lines_may_be_longer_than_the_csv_modules_longest_field():
    wide = pd.DataFrame([[0.5] * 14_000, [1.5] * 14_000]).add_prefix("wavelength ")
    text = wide.to_csv(index=False, sep=";", decimal=",", quoting=csv.QUOTE_NONE)
    assert read_table(io.StringIO(text)).equals(wide)


def test_each_column_of_a_wide_table_keeps_its_place_and_type():
    kinds = [[0.5, 1.25, -2.0], [4, 1, 1], ["a", "b", "a"], [1.5, None, 2.0], [True, False, True]]
    wide = pd.DataFrame({f"c{j}": kinds[j % 5] for j in range(120)})
    for marks in ({}, {"sep": ";", "decimal": ","}):
        table = read_table(io.StringIO(wide.to_csv(index=False, **marks)))
        pd.testing.assert_frame_equal(table, wide, check_exact=True)


def test_notes_below_a_long_table_are_named_by_their_lines(capsys):
    text = "x,y,z\n" + '1,2,"a\nb"\n' * 800 + '3,4,c\n\n"Source: me, you"\n* and them\n'
    assert read_table(io.StringIO(text))["x"].tolist() == [1] * 800 + [3]
    assert "line 1604 ('Source: me, you'), line 1605 ('* and them')" in capsys.readouterr().err


def test_the_last_cell_of_a_long_file_may_span_lines():
    text = "x,y,z\n" + "1,2,a\n" * 800 + '3,4,"b\nc\nd"\n'
    assert read_table(io.StringIO(text))["z"].tolist() == ["a"] * 800 + ["b\nc\nd"]


@pytest.mark.parametrize("late", ['3 4 "b c"', '3  4 "b c"', ' 3 4 "b c" '])
def test_more_spaces_late_in_a_long_file_add_no_cells(late):
    table = read_table(io.StringIO("x y z\n" + "1 2 a\n" * 800 + f"{late}\n1 2 a\n"))
    assert table.iloc[800].tolist() == [3, 4, "b c"]


def test_two_spaces_are_never_a_gap():
    with pytest.raises(InputError, match=r"Line 802 .* has 2 fields"):
        read_table(io.StringIO("x y z\n" + "1 2 3\n" * 800 + "1  3\n1 2 3\n"))
