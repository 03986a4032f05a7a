"""LDA's formulas, applied by hand to the table's own columns."""

import numpy as np
import pytest
from scipy.special import softmax

import mixreg


def applied(formulas, X):
    return X.to_numpy() @ formulas.loc[X.columns].to_numpy() + formulas.loc["(constant)"].to_numpy()


@pytest.mark.parametrize(
    "settings", [{}, {"standardize": True, "pca": 3}, {"priors": [0.7, 0.2, 0.1]}]
)
def test_the_formulas_give_the_coordinates_and_the_probabilities(iris, settings):
    X = iris
    fit = mixreg.LDA(**settings).fit(X, np.arange(150) // 50)
    tables = fit.summary().tables
    coefficients = tables.get("Coefficients of the original columns", tables["Coefficients"])
    np.testing.assert_allclose(applied(coefficients, X), fit.transform(X), atol=1e-9)
    scores = applied(tables["Classification functions (the highest wins)"], X)
    np.testing.assert_allclose(softmax(scores, axis=1), fit.predict_proba(X), atol=1e-9)


def test_the_constants_are_those_of_mass(iris):
    # R: f <- MASS::lda(Species ~ ., iris); abs(colMeans(iris[1:4]) %*% f$scaling)
    fit = mixreg.LDA().fit(iris, np.arange(150) // 50)
    np.testing.assert_allclose(abs(fit.constants_), [2.105106, 6.661473], rtol=1e-6)
