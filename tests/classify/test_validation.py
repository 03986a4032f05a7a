import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline

import mixreg
from mixreg import KNN, LDA, QDA, InputError, MclustSSC, cross_validate, validate_on_test
from mixreg.classification.folds import assign_folds


class Threshold(mixreg.Classifier):
    """The least that a plugin's classifier needs."""

    def fit(self, X, y=None):
        self.read_training(X)
        self.read_labels(X, y)
        return self

    def predict(self, X):
        return self.classes_[(self.read_new(X)[:, 0] > 0).astype(int)]


def test_tables_equal_a_hand_count():
    x = np.array([[-4.0], [-3], [-2], [1], [-1], [-5], [2], [3], [4], [5]])
    result = cross_validate(Threshold(), x, list("aaaabbbbbb"))
    assert result.confusion.to_numpy().tolist() == [[3, 1], [2, 4]]
    assert_allclose(result.by_class, [[4, 3 / 4, 4 / 6], [6, 4 / 6, 3 / 4]])
    assert "3 errors in 10 rows (30%)" in result.summary().headline
    assert list(np.flatnonzero(~result.row_results()["validated_correct"])) == [3, 4, 5]


@pytest.mark.parametrize("options", [{"stepwise": True}, {"pca": 20, "stepwise": True}])
def test_selection_is_repeated_inside_each_fold(options):
    noise, labels = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    table = cross_validate(LDA(**options), noise, labels, folds=3).predictions
    for fold, held_out in table.groupby("fold"):
        rest = (table["fold"] != fold).to_numpy()
        fit = LDA(**options).fit(noise[rest], labels[rest])
        assert_allclose(held_out["probability_1"], fit.predict_proba(noise[~rest])[:, 1])


def test_replicates_stay_together_and_folds_keep_every_class(mayonnaise):
    spectra, oil, sample = mayonnaise
    folds = cross_validate(KNN(), spectra, oil, groups=sample, folds=4).predictions["fold"]
    assert set(folds.groupby(sample, observed=True).nunique()) == {1}
    assert set(folds.groupby(oil, observed=True).nunique()) == {4}


def test_the_pca_option_equals_a_pipeline(mayonnaise):
    spectra, oil, sample = mayonnaise
    ours, piped = (
        cross_validate(model, spectra, oil, groups=sample, folds=GroupKFold(3)).predictions
        for model in (QDA(pca=6), make_pipeline(PCA(6, svd_solver="full"), QDA()))
    )
    pd.testing.assert_frame_equal(ours, piped, atol=1e-8, rtol=0)


@pytest.mark.filterwarnings("ignore:The least populated class", "ignore:The number of unique")
@given(
    classes=st.lists(st.integers(0, 6), min_size=8, max_size=60).map(np.array),
    n_folds=st.integers(2, 7),
    seed=st.integers(1, 1000),
)
def test_folds_are_those_of_scikit_learn(classes, n_folds, seed):
    folds = assign_folds(classes, np.arange(len(classes)), n_folds, seed)
    splitter = StratifiedKFold if np.bincount(classes).max() >= n_folds else KFold
    state = int(mixreg.RRandom(seed).generator().integers(2**32))
    splits = splitter(n_folds, shuffle=True, random_state=state).split(classes, classes)
    for fold, (_, held_out) in enumerate(splits):
        assert np.flatnonzero(folds == fold).tolist() == held_out.tolist()


def test_folds_depend_on_the_seed_alone(iris, species):
    first, again, other = (
        cross_validate(QDA(), iris, species, folds=5, random_state=seed, n_jobs=n_jobs).predictions
        for seed, n_jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert first.equals(again)
    assert not first["fold"].equals(other["fold"])


def test_unlabelled_rows_are_not_scored(iris, species):
    species[1::2] = None
    result = cross_validate(MclustSSC("VEV"), iris, species, folds=3)
    assert result.n_rows == 75
    assert list(result.row_results()["validated_correct"].isna()) == list(species.isna())


@pytest.mark.parametrize("folds", [None, 5])
def test_a_class_of_one_row_counts_as_an_error(iris, species, folds):
    result = cross_validate(LDA(), iris[:101], species[:101], folds=folds)
    assert (result.n_errors, result.by_class.loc["virginica", "sensitivity"]) == (1, 0)


def test_a_test_set_may_hold_a_new_class_and_labels_of_another_type(iris):
    numbers = np.repeat([1, 2, 3], 50)
    fit = LDA().fit(iris[:100:2], numbers[:100:2])
    result = validate_on_test(fit, iris[1::2], numbers[1::2].astype(float))
    assert list(result.confusion.index) == ["1", "2", "3"]
    assert list(result.by_class["sensitivity"]) == [1, 1, 0]


@pytest.mark.parametrize(
    "classes",
    [
        [3, 1, 2],
        [1.0, 2.0, 3.0],
        [1, "a", 2.5],
        ["rows", "(none)", "predicted"],
        pd.date_range("2020-01-01", periods=3),
    ],
)
def test_the_type_of_the_labels_changes_nothing(iris, species, classes):
    labels = pd.Series(classes).repeat(50).reset_index(drop=True)
    found, plain = (
        cross_validate(mixreg.Mahalanobis(), iris, y, folds=KFold(3, shuffle=True, random_state=0))
        for y in (labels, species)
    )
    assert found.row_results()["validated_correct"].equals(plain.row_results()["validated_correct"])
    assert sorted(found.membership["sensitivity"]) == sorted(plain.membership["sensitivity"])


def test_a_model_without_its_rows_can_be_tested(iris, species, tmp_path):
    fit = LDA().fit(iris[::2], species[::2])
    fit.save(tmp_path / "lda.mixreg")
    expected = validate_on_test(fit, iris[1::2], species[1::2]).confusion
    for copy in (mixreg.load(tmp_path / "lda.mixreg"), mixreg.from_r(fit.to_r())):
        result = validate_on_test(copy, iris[1::2], species[1::2])
        assert result.confusion.equals(expected)
        assert "not checked" in result.notes[0]


def test_the_training_rows_are_no_test_set(iris, species):
    with pytest.raises(InputError, match="training error"):
        validate_on_test(LDA().fit(iris, species), iris[::-1], species[::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 151}, "150 rows or groups"),
        ({"folds": "all"}, "whole number or 'loo'"),
        ({"folds": ShuffleSplit(3, random_state=0)}, "every row once"),
        ({"folds": KFold(4), "groups": np.arange(150) // 3}, "parts replicates"),
        ({"groups": [1] * 150}, "different groups"),
        ({"groups": [None] + [1] * 149}, "missing value in row 1"),
        ({"groups": [1, 2]}, "2 entries for 150 rows"),
    ],
)
def test_bad_schemes_are_refused(iris, species, options, message):
    with pytest.raises(InputError, match=message):
        cross_validate(LDA(), iris, species, **options)


def test_the_command_reports_the_validated_error(cli, tmp_path):
    words = [
        "fit",
        "lda",
        "mayonnaise",
        "--labels",
        "oil.type",
        "--groups",
        "sample",
        "--pca",
        "20",
    ]
    status, out, _ = cli(*words, "--out", tmp_path)
    assert status == 0
    assert "1 error in 162 rows" in out
    assert "1 error in 162 rows" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "clusters.csv")["validated_correct"].sum() == 161


def test_the_command_never_leads_with_the_training_error(cli):
    _, out, _ = cli("fit", "knn", "iris", "--labels", "Species", "--json")
    assert json.loads(out)["n_errors"] == 6  # As class::knn.cv. Each row would vote for itself.


def test_the_command_takes_a_test_file_without_shared_replicates(cli, tmp_path):
    table = mixreg.datasets.load("iris").assign(plant=np.arange(150) // 2)
    table[::2].to_csv(tmp_path / "train.csv", index=False)
    table[1::2].to_csv(tmp_path / "test.csv", index=False)
    words = (
        "fit",
        "lda",
        tmp_path / "train.csv",
        "--labels",
        "Species",
        "--test",
        tmp_path / "test.csv",
    )
    status, _, error = cli(*words, "--groups", "plant")
    assert (status, "both the training and the test set" in error) == (2, True)
    result = json.loads(cli(*words, "--exclude", "plant", "--json")[1])
    assert (result["validation"], result["n_validated"]) == ("a test set", 75)
