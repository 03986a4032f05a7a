"""Numbers that expected.R wrote, and the twins themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mixreg import KNN, LDA, QDA, Mahalanobis, MclustDA, MclustSSC

MLE = {"priors": [0.2, 0.3, 0.5], "method": "mle"}


@pytest.mark.parametrize(
    ("name", "model"),
    [("LDA", LDA()), ("QDA", QDA()), ("LDA_mle", LDA(**MLE)), ("QDA_mle", QDA(**MLE))],
)
def test_posteriors_equal_those_of_mass(expected, iris, species, name, model):
    fit, rows = model.fit(iris, species), expected["rows"]
    assert_allclose(fit.predict_proba(iris)[rows], expected[name]["posteriors"], 1e-8)
    assert_allclose(fit.leave_one_out().iloc[rows, 1:], expected[name]["held_out"], 1e-8)


@pytest.mark.parametrize(
    ("name", "model"),
    [("MclustDA", MclustDA()), ("EDDA", MclustDA(model_type="EDDA")), ("MclustSSC", MclustSSC())],
)
def test_posteriors_equal_those_of_mclust(expected, iris, species, name, model):
    if name == "MclustSSC":
        species[1::2] = None
    fit = model.set_params(r_compat=True).fit(iris, species)
    assert_allclose(
        fit.predict_proba(iris)[expected["rows"]], expected[name]["posteriors"], 0, 1e-8
    )
    assert_allclose(fit.bic_, expected[name]["bic"], 1e-10)


@pytest.mark.parametrize("k", [1, 2, 4, 10])
def test_votes_and_random_ties_equal_those_of_class(expected, iris, species, k):
    votes = KNN(k, r_compat=True).fit(iris, species).leave_one_out()
    assert list(votes["predicted"]) == expected["KNN"][str(k)]["classes"]
    assert list(votes.iloc[:, 1:].max(axis=1)) == expected["KNN"][str(k)]["shares"]


def test_class_distances_equal_rs(expected, iris, species):
    distances = Mahalanobis().fit(iris, species).class_distances(iris).iloc[expected["rows"]]
    assert_allclose(np.square(distances), expected["own_distances"], 1e-10)


def test_stepwise_selection_follows_wilks_lambda(expected, iris, species):
    assert LDA(stepwise=True).fit(iris, species).variables_ == expected["wilks_order"]
    fit = QDA(stepwise=True, max_variables=2).fit(iris, species)
    assert fit.variables_ == expected["wilks_order"][:2]
