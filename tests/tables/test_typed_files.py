import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from mixreg import InputError, read_table
from mixreg.tables import Format, read_source
from mixreg.tables.columns import choose_columns

HERE = Path(__file__).parent


def test_a_workbook_with_notes_a_title_and_numbers_stored_as_text(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    day = datetime.date(2024, 1, 31)
    for row in (["Survey"], [], [None, "name", "x", 2020, "day"], [None, "a", 1.725, 3, day]):
        sheet.append(row)
    sheet.append([None, "b", "2,5", "n/a", day])
    sheet.append([None, "c", 0.125, 5, day])
    book.save(path := tmp_path / "book.xlsx")
    table = read_table(path)
    assert table.columns.tolist() == ["name", "x", "2020", "day"]
    np.testing.assert_array_equal(table[["x", "2020"]], [[1.725, 3], [2.5, np.nan], [0.125, 5]])
    assert read_table(path, sheet=2).equals(table)
    with pytest.raises(InputError, match="Choose from: Sheet, Data"):
        read_table(path, sheet="data2")


@pytest.fixture(params=["sav", "dta"])
def survey(request, tmp_path):
    frame = pd.DataFrame({"likes": [1, 5, 9, 1], "region": [1, 2, 3, 3], "age": [20, 30, 40, 35]})
    labels = {"likes": {1: "disagree", 5: "agree"}, "region": {1: "Kent", 2: "Fife", 3: "Powys"}}
    path = tmp_path / f"survey.{request.param}"
    if request.param == "sav":
        pyreadstat.write_sav(
            frame, path, variable_value_labels=labels, missing_ranges={"likes": [9]}
        )
    else:
        frame["likes"] = pd.Series([1.0, 5.0, "a", 1.0], dtype=object)
        pyreadstat.write_dta(
            frame, path, variable_value_labels=labels, missing_user_values={"likes": ["a"]}
        )
    return path


def test_value_labels_and_declared_missing_codes(survey):
    likes = read_table(survey)["likes"]
    assert likes.cat.categories.tolist() == ["disagree", "agree"]
    assert likes.cat.codes.tolist() == [0, 1, -1, 0]
    np.testing.assert_array_equal(
        read_table(survey, value_labels=False)["likes"], [1, 5, np.nan, 1]
    )


def test_a_labelled_scale_is_numbers_and_a_labelled_region_is_not(survey):
    source = read_source(survey, Format())
    numeric = choose_columns(source)
    np.testing.assert_array_equal(numeric.data["likes"], [1, 5, np.nan, 1])
    assert numeric.unused == {"region": "labelled categories"}
    items = choose_columns(source, categorical=True).data
    assert items["region"].tolist() == ["Kent", "Fife", "Powys", "Powys"]


def test_an_r_data_frame():
    table = read_table(HERE / "frame.rds")
    assert table.index.tolist() == ["a", "b", "c"]
    assert table.loc["c"].tolist() == [0.125, 3, "東京", "low", pd.Timestamp("2024-02-02"), False]
    assert table.loc["b"].isna().tolist() == [True, True, True, False, True, True]
    assert table["grade"].cat.categories.tolist() == ["low", "high"]
    assert read_table(HERE / "plain.rds").to_dict() == {"x": {0: 2, 1: 4, 2: 8}}


def test_an_rdata_file_of_several_tables_needs_a_choice():
    with pytest.raises(InputError, match="several tables: frame, numbers"):
        read_table(HERE / "two.RData")
    expected = {"x": {"a": 0.5, "b": 1, "c": 1.5}, "y": {"a": 2, "b": 2.5, "c": 3}}
    assert read_table(HERE / "two.RData", sheet="numbers").to_dict() == expected
    assert read_table(HERE / "write_table.txt").to_dict() == expected


def test_parquet_is_known_by_its_content(tmp_path):
    frame = pd.DataFrame({"x": [0.1, 0.2], "n": pd.array([1, None], "Int64")}, ["a", "b"])
    frame.to_parquet(path := tmp_path / "no_suffix")
    table = read_table(path)
    assert table.index.tolist() == ["a", "b"]
    np.testing.assert_array_equal(table, [[0.1, 1], [0.2, np.nan]])


@pytest.mark.parametrize("suffix", ["sav", "dta", "rds", "parquet", "xlsx"])
def test_a_damaged_file_is_bad_input(suffix, tmp_path):
    (path := tmp_path / f"broken.{suffix}").write_bytes(
        b"$FL2" * (suffix == "sav") + bytes(range(256))
    )
    with pytest.raises(InputError, match=f"Cannot read broken.{suffix}"):
        read_table(path)


def test_r_distances_are_a_square_table():
    table = read_table(HERE / "dist.rds")
    assert table.to_numpy().tolist() == [[0, 1, 5], [1, 0, 4], [5, 4, 0]]
    assert list(table.index) == list(table.columns) == ["a", "b", "c"]


def test_missing_codes_that_r_kept_from_spss_are_gaps():
    np.testing.assert_equal(read_table(HERE / "haven.rds")["score"].values, [1, np.nan, np.nan, 4])


def test_havens_value_labels_are_read_as_those_of_spss_are(tmp_path):
    codes = {"region": [3, 1, None, 3], "trust": [1, 2, 5, None], "vote": [1, 2, 9, 1]}
    labels = {
        "region": {1: "England", 3: "Wales"},
        "trust": {1: "none", 5: "complete"},
        "vote": {1: "Yes", 2: "No", 9: "Unsure"},
        "sex": {"f": "Female", "m": "Male"},
    }
    frame = pd.DataFrame(codes, dtype=float).assign(sex=["f", "m", "", "f"])
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"vote": [9]})
    table = read_table(HERE / "haven.rds")
    pd.testing.assert_frame_equal(table[list(labels)], read_table(path)[list(labels)])
    assert table.iloc[1][list(labels)].tolist() == ["England", 2, "No", "Male"]
    assert read_table(HERE / "haven.rds", value_labels=False)["region"][0] == 3
    assert read_table(HERE / "haven_column.rds")["V1"][0] == "Wales"
    chosen = choose_columns(read_source(HERE / "haven.rds", Format()))
    assert chosen.unused["region"] == "labelled categories"
    assert "trust" in chosen.data


def test_dates_written_as_eight_digits_are_not_clustered(tmp_path):
    pd.DataFrame({"date": [20240107, 20231130], "x": [1.5, 2]}).to_parquet(tmp_path / "a.parquet")
    assert choose_columns(read_source(tmp_path / "a.parquet", Format())).unused == {"date": "dates"}


@pytest.mark.parametrize(("last", "name"), [(1007, "1007"), (np.nan, "row 2")])
def test_spss_identifiers_are_whole_numbers(tmp_path, last, name):
    pyreadstat.write_sav(pd.DataFrame({"id": [1000.0, last], "x": [1.5, 2]}), tmp_path / "a.sav")
    rows = choose_columns(read_source(tmp_path / "a.sav", Format())).data.index
    assert list(map(str, rows)) == ["1000", name]


def test_a_column_of_lists_is_set_aside(tmp_path):
    table = pd.DataFrame({"tags": [[1, 2], [3, 4], []], "x": [1.5, 2, 4], "none": None})
    table.to_parquet(tmp_path / "a.parquet")
    unused = choose_columns(read_source(tmp_path / "a.parquet", Format())).unused
    assert unused == {"tags": "lists", "none": "empty"}
    with pytest.raises(InputError, match="'tags' holds lists"):
        choose_columns(read_source(tmp_path / "a.parquet", Format()), columns=["tags"])


def test_functions_and_formulas_in_a_workspace_are_passed_over():
    assert read_table(HERE / "workspace.RData").to_dict("list") == {
        "a": [1, 2, 6],
        "b": [0.5, 0.25, 4],
    }


def test_every_kind_of_column_that_r_makes():
    table = read_table(HERE / "odd_columns.rds")
    assert table.astype(object).where(table.notna(), "gap").to_dict("list") == {
        "a": [1, 2, 6],
        "b": [0.5, 0.25, 4],
        "z": [-1, 0, 1],
        "nir.400": [1, 2, 3],
        "nir.402": [4, 5, 6],
        "text": ["1.5", "gap", "1e+05"],
        "whole": ["1", "gap", "3"],
        "level": ["x", "<NA>", "y"],
        "big": [10, "gap", 2**32 + 7],
    }


def test_two_r_columns_of_one_name_are_an_error():
    with pytest.raises(InputError, match="Two columns are named 'a'"):
        read_table(HERE / "same_names.rds")


def test_r_time_series_and_tables_of_counts():
    assert read_table(HERE / "series.rds").to_dict() == {"V1": {1990: 5, 1991: 7, 1992: 6}}
    assert read_table(HERE / "quarters.rds")["a"].to_dict() == {2000.25: 1, 2000.5: 2, 2000.75: 6}
    counts = {"u": {"p": 1, "q": 0, "r": 1}, "v": {"p": 1, "q": 1, "r": 0}}
    assert read_table(HERE / "counts.rds").to_dict() == counts


SPSS_SECONDS = (datetime.date(2020, 4, 1) - datetime.date(1582, 10, 14)).days * 86_400


@pytest.mark.parametrize(
    ("suffix", "shown_as", "count", "date"),
    [
        ("dta", "%tdnn/dd/CCYY", 366, "1961-01-01"),
        ("dta", "%tcDDmonCCYY_HH:MM", 90_000_000, "1960-01-02 01:00"),
        ("dta", "%tw", 53, "1961-01-08"),
        ("dta", "%tm", 723, "2020-04-01"),
        ("dta", "%tq", 241, "2020-04-01"),
        ("dta", "%th", 3, "1961-07-01"),
        ("dta", "%ty", 2020, "2020-01-01"),
        ("sav", "MOYR8", SPSS_SECONDS, "2020-04-01"),
        ("sav", "QYR8", SPSS_SECONDS, "2020-04-01"),
        ("sav", "WKYR10", SPSS_SECONDS, "2020-04-01"),
    ],
)
def test_dates_in_any_format_are_set_aside(suffix, shown_as, count, date, tmp_path):
    frame, path = pd.DataFrame({"x": [0.5, 2], "visit": [count, np.nan]}), tmp_path / f"a.{suffix}"
    write = pyreadstat.write_dta if suffix == "dta" else pyreadstat.write_sav
    write(frame, path, variable_format={"visit": shown_as})
    assert read_table(path)["visit"].tolist() == [pd.Timestamp(date), pd.NaT]
    assert choose_columns(read_source(path, Format())).unused == {"visit": "dates"}


def test_codes_for_gaps_count_in_typed_files_too(tmp_path):
    frame = pd.DataFrame({"x": [1, -99, 3, -99], "y": [-8, 1, 2, 3], "z": list("ab?a")})
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert read_table(path).isna().sum().tolist() == [2, 0, 0]
    assert read_table(path, missing=[-8, "?"]).isna().sum().tolist() == [0, 1, 1]
