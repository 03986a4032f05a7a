"""One column's units never decide a result in silence."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import mixreg
from mixreg.data.units import dominant_column

TRUTH = np.arange(200) % 2
DRAW = np.random.default_rng(5)
PEOPLE = pd.DataFrame(DRAW.normal(size=(200, 3)) + 5 * TRUTH[:, None], columns=list("abc")).assign(
    pay=DRAW.normal(40_000, 9_000, 200)
)


@pytest.fixture
def fit(cli, tmp_path):
    PEOPLE.assign(truth=TRUTH).to_csv(tmp_path / "a.csv", index=False)

    def run(*words):
        status, output, errors = cli(*words, tmp_path / "a.csv", "--json", "--labels", "truth")
        assert status == 0, errors
        return json.loads(output)

    return run


@pytest.mark.parametrize(
    "method", ["kmeans -k 2", "hclust -k 2 --linkage ward", "diana -k 2", "hdbscan"]
)
def test_commands_standardise_and_say_so(fit, method):
    result = fit("fit", *method.split())
    assert result["adjusted_rand"] > 0.95
    assert any(note.startswith("pay varies") and "--no-stand" in note for note in result["notes"])


@pytest.mark.parametrize(
    "words", ["kmeans -k 2 --no-standardize", "kmeans -k 2 --r-compat", "hclust --height 20000"]
)
def test_raw_values_stay_on_request_or_with_a_setting_in_their_units(fit, words):
    assert fit("fit", *words.split())["adjusted_rand"] < 0.1


def test_a_classifier_by_distances_is_standardised_too(fit):
    assert any(note.startswith("pay varies") for note in fit("fit", "knn")["notes"])
    assert not any(note.startswith("pay varies") for note in fit("fit", "lda")["notes"])


def test_a_folder_of_rows_is_standardised_as_a_file_is(cli, tmp_path):
    PEOPLE.to_parquet(tmp_path / "part.parquet")
    assert json.loads(cli("fit", "kmeans", tmp_path, "-k", 2, "--json")[1])["sizes"] == [100, 100]


def test_a_record_replays_with_the_units_that_it_used(fit, cli, tmp_path):
    for folder, options in (("auto", []), ("raw", ["--no-standardize"])):
        fit("fit", "kmeans", "-k", 2, "--out", tmp_path / folder, *options)
        record = json.loads((path := tmp_path / folder / "run.json").read_text())
        assert record["settings"]["standardize"] == (folder == "auto")
        # As an earlier release wrote it.
        record["command"] = [word for word in record["command"] if word not in options]
        path.write_text(json.dumps(record))
        assert cli("replay", path)[0] == 0


def test_compare_standardises_unless_told_not_to():
    settings = {"k": [2, 3], "methods": ["kmeans", "hclust"], "n_resamples": 5}
    result = mixreg.compare(PEOPLE, **settings)
    assert mixreg.adjusted_rand(result.estimator.fit(PEOPLE).labels_, TRUTH) > 0.95
    assert result.notes[0].startswith("pay varies")
    assert mixreg.compare(PEOPLE, standardize=False, **settings).method is None


@pytest.mark.parametrize("estimator", [mixreg.KMeans(2), mixreg.HClust(2), mixreg.DBSCAN()])
def test_an_estimator_fits_what_it_is_given_and_its_summary_opens_with_the_column(estimator):
    assert mixreg.adjusted_rand(estimator.fit(PEOPLE).labels_, TRUTH) < 0.1
    headline = estimator.summary().headline
    assert headline.startswith("pay varies")
    assert headline.count("pay varies") == 1
    assert "pay varies" not in str(estimator.set_params(standardize=True).fit(PEOPLE).summary())


def test_methods_that_allow_for_units_say_nothing():
    for estimator in (mixreg.Mclust(2, models="VVV"), mixreg.HClust(2, metric="gower")):
        assert "pay varies" not in str(estimator.fit(PEOPLE).summary())


def test_spectra_pixels_embeddings_and_far_groups_stay_raw():
    peak = DRAW.normal(size=(50, 12)) * np.where(np.arange(12) == 5, 100, 1)
    scores = PCA(3).fit_transform(mixreg.datasets.load("USArrests"))
    far = DRAW.normal(size=(200, 3)) + np.outer(TRUTH, [40, 0, 0])
    tables = [
        pd.DataFrame(peak, columns=[f"{400 + 2 * j} nm" for j in range(12)]),
        mixreg.datasets.load("mayonnaise").select_dtypes("number"),
        pd.DataFrame(load_digits().data),
        pd.DataFrame(scores),
        pd.DataFrame(scores[:20], columns=["PC1", "PC2", "PC3"]),
        pd.DataFrame(far),
        mixreg.datasets.load("iris").iloc[:, :4],
    ]
    assert [dominant_column(table) for table in tables] == [None] * len(tables)
    assert dominant_column(pd.DataFrame(peak).add_prefix("V")).name == "V5"


def test_numbered_questions_and_several_sums_of_money_are_no_series():
    for names in (["Q101", "Q102", "Q103", "Q104"], [f"company{j}" for j in range(4)]):
        assert dominant_column(PEOPLE.set_axis(names, axis=1)).name == names[-1]
    money = {name: DRAW.normal(0, 5000, 200) for name in ("rent", "debt", "tax", "bonus")}
    assert dominant_column(PEOPLE.assign(**money)).name == "pay"


@pytest.mark.parametrize(
    ("name", "column"),
    [("wine", "Proline"), ("wdbc", "Area_extreme"), ("USairpollution", "popul")],
)
def test_textbook_tables_in_mixed_units(name, column):
    assert dominant_column(mixreg.datasets.load(name).select_dtypes("number")).name == column


@given(st.floats(1e-6, 1e6), st.permutations(list(PEOPLE)))
def test_a_common_unit_and_the_order_of_columns_change_nothing(factor, order):
    assert dominant_column(PEOPLE[order] * factor).name == "pay"
