"""What stands for a missing value, in a file and in a table that is handed to an estimator."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixreg
from mixreg import InputError, read_table
from mixreg.kit.trials import trial_for


def column(cells, **options):
    text = "n,x\n" + "".join(f"{i}.5,{cell}\n" for i, cell in enumerate(cells))
    return read_table(io.StringIO(text), **options)["x"].astype(object).fillna("gap").tolist()


def scores(code, n=120):
    """Two groups of people on four scales, with ``code`` in 15 cells."""
    draw = np.random.default_rng(3)
    values = draw.normal(2, 0.5, (n, 4)).round(2) + 3 * (np.arange(n) % 2)[:, None]
    table = pd.DataFrame(values, columns=list("abcd")).astype(object if code == "*" else float)
    for row in range(15):
        table.iloc[7 * row, 1 + row % 3] = code
    return table


@pytest.mark.parametrize("code", ["*", ":", ": c", "#DIV/0!", "#VALUE!", "#NAME?", "..", "-999"])
def test_placeholders_among_numbers_are_gaps_and_are_counted(code, capsys):
    assert column([1, code, 3, code, 2]) == [1, "gap", 3, "gap", 2]
    assert f"Read as gaps: {code!r} (2 in x)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rest", "code", "is_gap"),
    [
        ([1, 2, 5], -9, True),
        ([18, 45, 90], -9, True),
        ([18, 45, 90], 999, True),
        ([1, 2, 5], 99, True),
        ([0, 52_000, 130_000], -99, True),
        ([-20.5, 3, 35], -999.9, True),
        ([-20.5, 3, 35], 9999, True),
        ([18, 45, 90], 99, False),
        ([250, 480, 720], 999, False),
        ([9.99, 19.99, 49], 999, False),
        ([-7, 0, 12], -9, False),
        ([1, 2, 3], 9, False),
    ],
)
def test_repeated_nines_are_gaps_only_far_from_the_rest(rest, code, is_gap):
    cell = "gap" if is_gap else code
    assert column([*rest, code, code]) == [*rest, cell, cell]
    assert column([*rest, code]) == [*rest, code]


def test_a_code_that_one_column_shows_counts_in_the_others():
    table = read_table(io.StringIO("age,sugar\n20,80\n999,999\n70,400\n999,95\n35,120\n"))
    assert table.isna().sum().tolist() == [2, 1]


def test_listed_codes_replace_the_usual_ones():
    assert column([1, "-8.0", -99, -99, "ND"], missing=[-8, "ND"]) == [1, "gap", -99, -99, "gap"]
    regions = ["EU", "NA", "EU", "", "NA", "AS"]
    assert column(regions) == ["EU", "gap", "EU", "gap", "gap", "AS"]
    for none in ([], "none"):
        assert column(regions, missing=none) == ["EU", "NA", "EU", "gap", "NA", "AS"]


@pytest.mark.parametrize("answers", [["None", 1, 2, "3 or more"], ["None", 1, 2, 3]])
def test_none_among_answers_is_an_answer(answers):
    assert list(map(str, column(answers * 5))) == list(map(str, answers * 5))


def test_none_among_measurements_is_a_gap():
    assert column([1.5, "None", 2.25]) == [1.5, "gap", 2.25]


def test_grades_of_plus_and_minus_are_no_gaps():
    assert column(["+", "-", "++", "-"]) == ["+", "-", "++", "-"]


def test_footnote_marks_are_left_off_with_a_note(capsys):
    text = "area;2001 ;2002 ;2003 \nA;3.5 ;3.75 e;4.5 p\nB;: ;6.5 ;7.5 bp\nC;1.5 ;2.5*;1.25\n"
    table = read_table(io.StringIO(text)).fillna(0)
    assert table.iloc[:, 1:].to_dict("list") == {
        "2001": [3.5, 0, 1.5],
        "2002": [3.75, 6.5, 2.5],
        "2003": [4.5, 7.5, 1.25],
    }
    assert "'3.75 e'" in capsys.readouterr().err
    assert column([1.5, "2 k", 3]) == [1.5, "2 k", 3]


@pytest.mark.parametrize("code", [-999, "*"])
def test_the_command_fits_a_file_with_codes_as_it_fits_one_with_gaps(code, cli, tmp_path):
    results = []
    for each in (code, np.nan):
        scores(each).to_csv(tmp_path / "a.dat", sep=" ", na_rep="NA", index=False, header=False)
        results.append(json.loads(cli("fit", "mclust", tmp_path / "a.dat", "--json")[1]))
    assert results[0]["sizes"] == [60, 60]
    assert results[0]["bic"] == results[1]["bic"]


def test_a_star_is_no_category(cli, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (120, 4))).astype(object)
    table.iloc[5::9, 1:] = "*"
    table.to_csv(tmp_path / "a.dat", sep=" ", index=False, header=False)
    words = ["fit", "latentclass", tmp_path / "a.dat", "-k", "2", "--json"]
    assert json.loads(cli(*words)[1])["n_parameters"] == 1 + 2 * 4 * 4
    assert json.loads(cli(*words, "--missing", "none")[1])["n_parameters"] == 1 + 2 * (4 + 3 * 5)


@pytest.mark.parametrize(
    ("options", "status"),
    [([], 2), (["--missing", "none"], 0), (["--r-compat"], 0), (["--missing", "-8,-999"], 2)],
)
def test_the_command_can_take_codes_as_given(options, status, cli, tmp_path):
    scores(-999).to_csv(tmp_path / "a.csv", index=False)
    found, _, errors = cli("fit", "kmeans", tmp_path / "a.csv", "-k", 2, "--stability", 2, *options)
    assert found == status
    assert ("--drop-incomplete" in errors) == bool(status)


@pytest.mark.parametrize("method", list(mixreg.registry.methods), ids=lambda method: method.name)
def test_every_estimator_refuses_a_code_and_names_its_column(method):
    trial = trial_for(method)
    name = trial.X.columns[-1]
    for each in trial.X.select_dtypes(exclude="number"):
        trial.X[each] = pd.factorize(trial.X[each])[0]
    trial.X.loc[trial.X.index[:2], name] = -999
    with pytest.raises(InputError, match=f"Column {name!r} holds -999.*keep_missing_codes"):
        trial.fitted()


def test_rs_integer_na_is_refused_even_once():
    table = np.array([[1, 2], [3, -(2**31)], [5, 4], [2, 2]], np.int32)
    with pytest.raises(InputError, match=r"'V2' holds -2147483648.*R's integer NA"):
        mixreg.KMeans(2).fit(table)


def test_r_compat_and_the_switch_take_codes_as_given():
    table = scores(-999)[["a", "b"]]
    apart = (table["b"] == -999).tolist()
    assert mixreg.adjusted_rand(mixreg.HClust(2, r_compat=True).fit(table).labels_, apart) == 1
    with mixreg.keep_missing_codes():
        assert mixreg.adjusted_rand(mixreg.KMeans(2).fit(table).labels_, apart) == 1
        assert column([1, 2, -999, -999]) == [1, 2, -999, -999]
    for refusing in (mixreg.KMeans(2).fit, mixreg.compare):
        with pytest.raises(InputError, match="'b' holds -999"):
            refusing(table)


def test_new_rows_are_judged_beside_the_training_rows(tmp_path):
    fit = mixreg.KMeans(2).fit(pd.DataFrame({"change": np.arange(-12.0, 30)}))
    assert len(fit.predict(pd.DataFrame({"change": [-9, -9, 1, 2]}))) == 4
    fit.save(tmp_path / "a.mixreg")
    for model in (fit, mixreg.load(tmp_path / "a.mixreg")):
        with pytest.raises(InputError, match="'change' holds -999"):
            model.predict(pd.DataFrame({"change": [-999, -999, 1, 2]}))


@given(st.integers(3, 300), st.data())
def test_a_code_is_found_in_any_row_of_a_table_of_any_length(n, data):
    values = np.random.default_rng(n).normal(size=(n + 2, 3))
    rows = data.draw(st.lists(st.integers(0, n + 1), min_size=2, max_size=2, unique=True))
    values[rows, 1] = 9999
    with pytest.raises(InputError, match="'V2' holds 9999"):
        mixreg.KMeans(2).fit(values)


@pytest.mark.parametrize("codes", [[-999, -999, -888], [99, 99, 98], [-9, -9, -8], [99, 99, 77]])
def test_the_kin_of_a_code_are_gaps_too(codes):
    assert column([1, 2, 5, *codes]) == [1, 2, 5, "gap", "gap", "gap"]


def test_small_differences_and_high_prices_are_numbers():
    assert "gap" not in column([30, 22, 15, 9, 4, 0, -9, -9])
    prices = pd.DataFrame({"price": [25, 50, 75, 80, 120, 150, 999, 999]})
    assert read_table(io.StringIO(prices.to_csv(index=False))).equals(prices)
    assert np.bincount(mixreg.KMeans(2).fit(prices).labels_).tolist() == [6, 2]


def test_a_lone_code_is_pointed_out(capsys):
    assert column([1, 2, 5, -999])[-1] == -999
    assert "One -999 in x" in capsys.readouterr().err


def test_durations_hold_no_codes(tmp_path):
    table = pd.DataFrame({"wait": pd.to_timedelta([1, 2, 3], unit="s"), "x": [0.5, 2, 3]})
    table.to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").equals(table)


def survey():
    draw, keen = np.random.default_rng(0), np.arange(80) % 2
    ticks = draw.random((80, 3)) < 0.2 + 0.6 * keen[:, None]
    table = pd.DataFrame(np.where(ticks, "x", ""), columns=["tea", "milk", "soda"])
    return table.assign(region=np.where(keen, "NA", "EU"))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (scores(999), "mclust -k 2"),
        (scores(-8), "mclust -k 2 --missing -8"),
        (scores(-999), "kmeans -k 2 --r-compat"),
        (survey(), "latentclass -k 2"),
        (survey(), "latentclass -k 2 --missing none"),
        (survey().iloc[:, :3].replace("x", 1).assign(age=[1.5, 3] * 40), "kmeans -k 2"),
    ],
)
def test_new_rows_are_read_as_the_fits_own_were(table, words, cli, tmp_path):
    method, *options = words.split()
    table.to_csv(every := tmp_path / "all.csv", index=False)
    table.iloc[:3].to_csv(few := tmp_path / "few.csv", index=False)
    assert cli("fit", method, every, *options, "--out", tmp_path / "fit")[0] == 0
    expected = pd.read_csv(tmp_path / "fit" / "clusters.csv").iloc[:3]
    found = pd.read_csv(io.StringIO(cli("predict", tmp_path / "fit", few)[1]))
    shared = expected.columns.intersection(["cluster", "uncertainty"])
    np.testing.assert_allclose(found[shared], expected[shared], atol=1e-9)
