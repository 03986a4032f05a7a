import numpy as np
import pandas as pd
import pytest

from mixreg import InputError
from mixreg.tables import Source
from mixreg.tables.columns import choose_columns, find_columns

N = 30
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N)


def chosen(table, **options):
    return choose_columns(Source(pd.DataFrame(table)), **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(N) + 1),
        ("shuffled", RANDOM.permutation(N) + 101),
        ("thinned", np.sort(RANDOM.choice(40, N, replace=False))),
        ("PatientID", RANDOM.integers(10**6, size=N)),
        ("sample_id", np.arange(N) // 3),
        ("town", [f"t{i}" for i in range(N)]),
    ],
)
def test_names_and_numberings_are_never_clustered(name, values):
    selection = chosen({name: values, "x": X})
    assert selection.data.columns.tolist() == ["x"]
    assert selection.names[name].tolist() == list(values)
    assert f"{name} (names the rows)" in selection.notes()[1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lipid", RANDOM.integers(500, size=N)),
        ("population", np.sort(RANDOM.choice(10**6, N, replace=False))),
        ("child_number", RANDOM.integers(4, size=N)),
        ("ID", X),
    ],
)
def test_measurements_are_not_mistaken_for_them(name, values):
    assert chosen({name: values, "x": X}).data.columns.tolist() == [name, "x"]


def test_the_reason_for_each_unused_column_is_given():
    table = {"x": X, "sex": ["f", "m"] * 15, "seen": "2024-01-31", "blank": np.nan}
    assert chosen(table).unused == {"sex": "text", "seen": "dates", "blank": "empty"}
    assert chosen(table, text=True).data.columns.tolist() == ["x", "sex"]


def test_named_columns_overrule_the_guesses():
    assert chosen({"id": range(N), "x": X}, columns=["id"]).data.columns.tolist() == ["id"]


def test_a_mistyped_cell_is_an_error_unless_its_column_is_not_wanted():
    table = {"town": ["a", "b", "c"], "x": [1.5, "2.O", 3], "y": [4.5, 1.0, 2.0]}
    with pytest.raises(InputError, match=r"'x' holds numbers, but '2\.O' in row 2 \(b\)"):
        chosen(table)
    assert chosen(table, columns=["y"]).data.shape == (3, 1)


def test_answers_that_mix_numbers_and_text_are_categories():
    assert chosen({"kids": [1, 2, "3+", 1]}, categorical=True).data["kids"].tolist() == [
        "1",
        "2",
        "3+",
        "1",
    ]


def test_shared_names_are_told_apart():
    index = chosen({"who": ["a", "b", "a"], "x": X[:3]}, names="who").data.index
    assert index.tolist() == ["a (row 1)", "b", "a (row 3)"]


def test_finding_columns():
    table = pd.DataFrame(columns=["Height", "a,b", "c", "d", "e"])
    assert find_columns(table, ["height", "a,b", "e,c:d"]) == ["Height", "a,b", "e", "c", "d"]
    with pytest.raises(InputError, match="Did you mean 'Height'"):
        find_columns(table, ["Hieght"])


def test_an_unnamed_first_column_of_long_numbers_names_the_rows():
    codes = RANDOM.integers(10**6, 10**7, N)
    codes[5] = codes[4]
    assert chosen({"V1": codes, "V2": X}).unused == {"V1": "names the rows"}
    assert chosen({"Sample code number": codes, "x": X}).data.columns.tolist() == ["x"]
    assert not chosen({"V1": codes, "V2": codes[::-1]}).unused
    assert not chosen({"income": codes, "x": X}).unused


@pytest.mark.parametrize("name", ["labels", "Label", "class", "Target", "cluster"])
def test_a_few_whole_numbers_under_the_name_of_groups_are_set_aside(name):
    assert chosen({name: [1, 6] * 15, "x": X}).unused == {name: "known groups, for --labels"}
    assert not chosen({name: X[::-1], "x": X}).unused


def test_the_paperwork_that_opens_a_survey_is_set_aside():
    seconds, ratings = RANDOM.integers(60, 900, N), RANDOM.integers(1, 6, N)
    opening = {"Start Date": "2026-01-05", "Progress": 100, "duration_seconds": seconds}
    export = {**opening, "LocationLatitude": X, "Q1": ratings, "Response time": seconds}
    assert chosen(export).data.columns.tolist() == ["Q1", "Response time"]
    assert chosen({"panel": X, **export}).data.columns.tolist() == ["panel", "Q1", "Response time"]
    trials = {"time": X, "response": ratings, "duration": seconds, "response_2": ratings}
    assert not chosen(trials).unused
    quakes = {"date": "2026-01-05", "latitude": X, "longitude": -X, "duration": seconds}
    assert chosen(quakes).unused == {"date": "dates"}
