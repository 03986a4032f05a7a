"""Published results, and reruns of published recipes in R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mixreg
from mixreg import LDA, QDA, SIMCA, Mahalanobis, MclustDA


def wrong_rows(predicted, truth):
    return list(np.flatnonzero(np.asarray(predicted) != np.asarray(truth)) + 1)


def assert_equal_up_to_sign(found, published):
    assert_allclose(found * np.sign(found[0] * published[0]), published, atol=1e-6)


def test_fishers_iris(iris, species):
    lda, qda = LDA().fit(iris, species), QDA().fit(iris, species)
    assert_equal_up_to_sign(lda.scaling_[:, 0], [-0.8293776, -1.5344731, 2.2012117, 2.8104603])
    assert_allclose(lda.trace_shares_, [0.9912, 0.0088], atol=5e-5)
    assert wrong_rows(lda.predict(iris), species) == [71, 84, 134]
    assert wrong_rows(qda.predict(iris), species) == [71, 84, 134]
    assert wrong_rows(lda.leave_one_out()["predicted"], species) == [71, 84, 134]
    assert wrong_rows(qda.leave_one_out()["predicted"], species) == [69, 71, 84, 134]
    weights = lda.discriminant_function("versicolor", "virginica").weights
    assert_allclose(weights, [3.252360, 3.387230, -7.555094, -14.644884], atol=1e-6)


@pytest.mark.parametrize(
    "model", [Mahalanobis(), SIMCA(4, limits="jackson-mudholkar", calibration="training")]
)
def test_nearest_class_of_iris(model, iris, species):
    assert wrong_rows(model.fit(iris, species).predict(iris), species) == [71, 73, 84]


def test_crabs_and_log_iris(iris, species):
    crabs = mixreg.datasets.load("crabs")
    logs = np.log(crabs[["FL", "RW", "CL", "CW"]])
    by_sex = LDA().fit(logs, crabs["sex"])
    assert_equal_up_to_sign(by_sex.scaling_[:, 0], [-2.889616, -25.517644, 36.316854, -11.827981])
    assert sorted(crabs["sex"][by_sex.predict(logs) != crabs["sex"]]) == list("FFFMMM")
    four = crabs["sp"].astype(str) + crabs["sex"].astype(str)
    fit = LDA().fit(logs, four)
    assert_allclose(fit.trace_shares_, [0.6422, 0.3491, 0.0087], atol=5e-5)
    assert len(wrong_rows(fit.predict(logs), four)) == 8
    assert_allclose(LDA().fit(np.log(iris), species).trace_shares_, [0.9965, 0.0035], atol=5e-5)


@pytest.mark.parametrize("r_compat", [True, False])
def test_edda_of_iris(iris, species, r_compat):
    fit = MclustDA(model_type="EDDA", r_compat=r_compat).fit(iris, species)
    assert (fit.model_names_[0], fit.n_parameters_) == ("VEV", 38)
    assert_allclose([fit.loglik_, fit.bic_], [-187.7097, -565.8236], atol=5e-5)
    assert len(wrong_rows(fit.predict(iris), species)) == 3


def test_mixtures_of_banknotes():
    notes = mixreg.datasets.load("banknote")
    status = notes.pop("Status")
    fit = MclustDA(r_compat=True).fit(notes, status)
    assert (fit.model_names_, list(fit.n_components_)) == (["EVE", "XXX"], [2, 1])
    assert (round(fit.loglik_, 4), round(fit.bic_, 3)) == (-646.0801, -1647.147)
    assert fit.n_parameters_ == 67
    assert not wrong_rows(fit.predict(notes), status)


@pytest.mark.parametrize(
    ("split", "options", "models", "counts", "loglik", "errors"),
    [
        ("book", {"model_type": "EDDA"}, ["VVI", "VVI"], [1, 1], "-2934.1", [19, 8]),
        ("book", {}, ["EEI", "EVI"], [3, 2], "-2893.6", [11, 8]),
        ("paper", {"model_type": "EDDA"}, ["VVI", "VVI"], [1, 1], "-2989.967", [20, 8]),
        # The paper printed -2937.586 with an older mclust; this is mclust 6.1's value.
        ("paper", {"init": "VARS"}, ["EEV", "VVI"], [2, 2], "-2937.569", [9, 7]),
    ],
)
def test_breast_cancer(expected, split, options, models, counts, loglik, errors):
    table = mixreg.datasets.load("wdbc")
    columns = ["Texture_mean", "Area_extreme", "Smoothness_extreme"]
    train = table.iloc[expected["cancer_rows"][split]]
    fit = MclustDA(r_compat=True, **options).fit(train[columns], train["Diagnosis"])
    assert (fit.model_names_, list(fit.n_components_)) == (models, counts)
    assert f"{fit.loglik_:.{len(loglik) - 6}f}" == loglik
    parts = train, table.drop(train.index)
    assert [len(wrong_rows(fit.predict(part), part["Diagnosis"])) for part in parts] == errors


def test_simca_of_iris(iris, species):
    fit = SIMCA([1, 1, 2], alpha=[0.01, 0.05, 0.05], r_compat=True).fit(iris[::2], species[::2])
    accepted = (fit.class_distances(iris[::2]) <= 1).groupby(species[::2].to_numpy()).sum()
    assert list(np.diag(accepted)) == [25, 25, 22]
    assert list(accepted.sum() - np.diag(accepted)) == [0, 3, 3]
    test = mixreg.validate_on_test(fit, iris[1::2], species[1::2]).acceptance
    assert test.iloc[:, :4].to_numpy().tolist() == [[23, 0, 0, 2], [0, 25, 1, 0], [0, 4, 21, 4]]


@pytest.mark.parametrize(
    ("model", "errors"), [(LDA(pca=8), 35), (LDA(pca=15), 5), (LDA(pca=20), 1), (QDA(pca=7), 10)]
)
def test_mayonnaise_leaving_out_each_triplicate(mayonnaise, model, errors):
    spectra, oil, sample = mayonnaise
    assert mixreg.cross_validate(model, spectra, oil, groups=sample).n_errors == errors


def test_mayonnaise_leaks_if_replicates_are_parted(mayonnaise):
    spectra, oil, _ = mayonnaise
    assert mixreg.cross_validate(LDA(pca=8), spectra, oil, folds="loo").n_errors == 25


@pytest.mark.parametrize(
    ("model", "also"),
    [(SIMCA(2, r_compat=True), []), (SIMCA(3, r_compat=True), [3, 34]), (SIMCA(), [])],
)
def test_octane_with_alcohol_is_rejected(model, also):
    spectra = mixreg.datasets.load("octane").drop(columns="y")
    alcohol = [25, 26, 36, 37, 38, 39]
    fit = model.fit(spectra.drop(spectra.index[np.subtract(alcohol, 1)]))
    assert wrong_rows(fit.verdicts(spectra), "member") == sorted(alcohol + also)
