"""A file as people save it gives the clean file's table, or a message that names the cause."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mixreg import InputError, read_table

ROWS = ["name,x,y", "Köln,0.125,12500", "Zoë,-1.5,980", "Ann,1065.25,7"]
CLEAN = "\n".join(ROWS) + "\n"
BODY = "\n".join(ROWS[1:]) + "\n"
EXPECTED = {"name": ["Köln", "Zoë", "Ann"], "x": [0.125, -1.5, 1065.25], "y": [12500, 980, 7]}


def read(text, **options):
    return read_table(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", ").replace("0.125", '"0.125"'),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'name,x,y\nKöln,"0,125",12500\nZoë,"-1,5",980\nAnn,"1065,25",7',
    "thousands commas": 'name,x,y\nKöln,0.125,"12,500"\nZoë,-1.5,980\nAnn,"1,065.25",7',
    "thousands points": "name;x;y\nKöln;0,125;12.500\nZoë;-1,5;980\nAnn;1.065,25;7",
    "quoted commas, bare points": 'name,x,y\nKöln,"0,125",12.500\nZoë,"-1,5",980\nAnn,"1065,25",7',
    "thousands spaces": "name;x;y\nKöln;0,125;12\u202f500\nZoë;-1,5;980\nAnn;1\xa0065,25;7",
    "minus sign": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-1.5", "(1.5)"),
    "currency": "name,x,y\nKöln,0.125,$12500\nZoë,-1.5,$980\nAnn,1065.25,$7",
    "title": "Towns, by size\n\n" + CLEAN,
    "padded title": "Towns,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-01\nRows,3\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "who,measures,measures\n" + CLEAN,
    "units": "name,x,y\n,m,kg\n" + BODY,
    "empty rows": CLEAN.replace("Zoë", "\n,,\n  \nZoë") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "total": CLEAN + "Total,1063.875,13487\n",
    "footnote": CLEAN + "\nSource: a survey\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_every_way_of_saving_gives_the_clean_table(how):
    assert read(SAVED[how]).to_dict("list") == EXPECTED


@pytest.mark.parametrize("how", ["title", "units", "total", "footnote"])
def test_a_skipped_line_is_mentioned(how, capsys):
    read(SAVED[how])
    assert "skipped: line" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "name", ["Guë Fülô-Luçdüsô", "Århus", "São Paulo", "°C", "µg/m³", "€5", "½", "ÄÖÜ"]
)
def test_encodings(name, encoding):
    assert read(f"town;x\n{name};1,5\nAbc;2\n".encode(encoding))["town"][0] == name


def test_a_guessed_encoding_is_mentioned(capsys):
    read("town,x\nKöln,1\nAbc,2".encode("cp1252"))
    assert "read as cp1252. If names look wrong (Köln)" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "encoding"), [("Łódź", "cp1250"), ("東京", "shift_jis")])
def test_a_named_encoding_is_used(name, encoding):
    assert read(f"town,x\n{name},1\nAbc,2".encode(encoding), encoding=encoding)["town"][0] == name


@pytest.mark.parametrize(
    "text", ["x\n0,125\n0,250\n", 'x,y\n"0,125",1\n"0,250",2\n', "x;y\n0,125;1\n0,250;2"]
)
def test_a_leading_zero_is_never_a_digit_group(text):
    assert read(text)["x"].tolist() == [0.125, 0.25]


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ("x;y\n1,234;1\n5,678;2\n", 1234, 1.234),
        ("x;y\n1.234;1\n980;2\n", 1.234, 1234),
        ('x,y\n"1,234",1\n980,2\n', 1234, 1.234),
    ],
)
def test_an_ambiguous_number_is_never_guessed(text, point, comma):
    with pytest.raises(InputError, match=r"column 'x', line 2, may be 1\.234 or 1234.*--decimal"):
        read(text)
    assert [read(text, decimal=mark)["x"][0] for mark in ".,"] == [point, comma]


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "#N/A", "NaN", "null", ".", "-", "?", "missing"])
def test_missing_numbers(gap):
    np.testing.assert_array_equal(read(f"x,y\n1.5,1\n{gap},2\n3,3\n")["x"], [1.5, np.nan, 3])


def test_words_that_only_look_missing_stay():
    table = read("country,pain,x\nNA,None,1\nDE,Some,2\nFR,None,3\n")
    assert table.iloc[0].tolist() == ["NA", "None", 1]


def test_a_mistyped_cell_stays_among_the_numbers_and_is_named(capsys):
    assert read("x;y\n1,5;1\n2,O;2\n3,25;3\n")["x"].tolist() == [1.5, "2,O", 3.25]
    assert "'2,O' in row 2" in capsys.readouterr().err


def test_a_mistyped_first_row_is_not_taken_for_units():
    assert read("name,x\na,abc\nb,2\nc,3\nd,4\n")["x"].tolist() == ["abc", 2, 3, 4]


def test_identifiers_keep_every_digit():
    table = read("a,b,x\n007,12345678901234567891,1\n012,12345678901234567892,2\n")
    assert table.iloc[1].tolist() == ["012", "12345678901234567892", 2]


def test_without_a_header_no_row_is_lost():
    table = read("5.1,3.5,setosa\n4.9,3.0,setosa\n6.2,2.9,other\n")
    assert table.columns.tolist() == ["V1", "V2", "V3"]
    assert table["V1"].tolist() == [5.1, 4.9, 6.2]


@pytest.mark.parametrize("header", ["2019,2020,2021", "0,1,2", "400.5,402.5,404.5"])
def test_numbers_can_be_column_names(header):
    table = read(f"{header}\n0.5,1.5,0.25\n3.5,0.75,2.5\n1.25,2.5,0.5\n")
    assert table.columns.tolist() == header.split(",")


def test_a_first_row_that_may_be_either_needs_the_header_option():
    text = "1,2,3\n3,1,2\n1,3,3\n2,2,1\n"
    with pytest.raises(InputError, match="may be column names or data"):
        read(text)
    assert [len(read(text, header=line)) for line in (0, 1)] == [4, 3]


def test_an_unnamed_first_column_names_the_rows():
    assert read(",x\na,1\nb,2\n").to_dict() == {"x": {"a": 1, "b": 2}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,x\n1,2\n3,4\n", "Two columns are named 'x'"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "Line 3 .* has 2 fields"),
        ("name,x\na,1,5\nb,2,5\n", "fields"),
        ('a,x,y\np,1,2\n"q,3,4\nr,5,6\n', "Line 3"),
        ("x,y\n1,2\n".encode("utf-16-le"), "name its --encoding"),
        ("x\n東京\n、\n".encode("shift_jis"), "name its --encoding"),
        (b"PK\x03\x04 cut short", "Cannot read"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_fault_far_down_a_long_file_is_found():
    lines = ["Title", "", "x,y", *(f"{i}.5,{i % 7}" for i in range(500))]
    assert read("\n".join(lines))["x"].tolist() == [i + 0.5 for i in range(500)]
    with pytest.raises(InputError, match="Line 401"):
        read("\n".join([*lines[:400], "1,5,3", *lines[400:]]))


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=8),
    st.sampled_from([1, 60]),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
)
def test_floats_come_back_to_the_last_bit(values, copies, marks):
    separator, decimal = marks
    frame = pd.DataFrame({"x": [0.5, *values] * copies, "note": 'a "b",\nc; d'})
    table = read(frame.to_csv(sep=separator, decimal=decimal, index=False))
    assert table.to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize("n_before", [1, 300])
@pytest.mark.parametrize("rest", ['2,3,"b\n3,7,c\n', '2,3,"b\n3,7,c', '2,3,"b\n3,7,"c\n4,4,d\n'])
def test_a_stray_quotation_mark_swallows_no_rows(n_before, rest):
    with pytest.raises(InputError, match=f"Line {n_before + 2} .* never closes"):
        read("x,y,name\n" + "1,2,a\n" * n_before + rest)


def test_a_quoted_cell_may_span_lines():
    table = read('x,remark\n1,"good, but\nslow, too"\n2,"so" so\n3,5" nail\n')
    assert table["remark"].tolist() == ["good, but\nslow, too", "so so", '5" nail']


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a,1,2 b,2,3 c,3,7 Mean,2,4 SD,1,2.6", "a b c"),
        ("a,1,2 b,2,3 c,3,7 Min,1,2 Max,3,7 Mean,2,4", "a b c"),
        ("a,1,2 b,2,3 Max,3,7 Mean,2,4", "a b Max"),
        ("ND,1,2 NE,2,3 SC,3,7 SD,1,1", "ND NE SC SD"),
        ("Total,6,12 a,1,2 b,2,3 c,3,7", "a b c"),
        ("a,1,2 b,2,3 Subtotal,3,5 c,3,7 d,1,1 Subtotal,4,8 Total,7,13", "a b c d"),
        ("Shell,1,2 Total,2,3 BP,3,7 Eni,1,1", "Shell Total BP Eni"),
    ],
)
def test_rows_that_sum_up_the_others_are_not_data(rows, kept):
    assert read("name,x,y\n" + rows.replace(" ", "\n"))["name"].tolist() == kept.split()


def test_spaces_around_cells_go_in_any_part_of_a_long_file():
    table = read("name,x\n" + "a,1\n" * 300 + "b\xa0,2 \n")
    assert table.iloc[-1].tolist() == ["b", 2]
