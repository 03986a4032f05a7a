"""What holds for every classifier."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from mixreg import KNN, LDA, QDA, SIMCA, InputError, Mahalanobis, MclustDA, MclustSSC

EDDA = MclustDA(model_type="EDDA")
ALL = [LDA(), QDA(), Mahalanobis(), KNN(), SIMCA(), MclustDA([1, 2], "VII"), EDDA, MclustSSC()]


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def fitted(model, X, y):
    return clone(model).fit(X, y)


@each([*ALL[:5], MclustDA(1), MclustSSC()])
def test_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


@each([*ALL[:5], EDDA, MclustSSC()])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(model, unit, iris, species):
    plain, scaled = (fitted(model, iris * u, species).predict(iris * u) for u in (1, unit))
    assert_array_equal(plain, scaled)


def test_small_units_are_refused_as_in_r_only_on_request(iris, species):
    assert "R would refuse" in str(LDA().fit(iris * 1e-4, species).summary())
    with pytest.raises(InputError, match="absolute test of R"):
        LDA(r_compat=True).fit(iris * 1e-4, species)


@each(ALL)
def test_a_constant_column_is_left_out_of_an_array_too(model, iris, species):
    padded = np.insert(iris.to_numpy(), 1, 7.0, axis=1)
    fit = fitted(model, padded, species)
    pd.testing.assert_frame_equal(fit.row_results(), fitted(model, iris, species).row_results())
    assert "one value in every row: V2" in str(fit.summary())


@each(ALL)
def test_a_fit_is_plain_data(model, iris, species):
    def is_plain(value):
        if isinstance(value, dict | list | tuple):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return value is None or np.isscalar(value) or isinstance(value, np.ndarray | pd.DataFrame)

    assert is_plain(vars(fitted(model, iris, species)))


@each(ALL[:5])
def test_threads_change_no_bit(model):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(14_000, 10)), rng.integers(3, size=14_000)
    one, two = (clone(model).set_params(n_jobs=n).fit(X, y).predictions(X[:900]) for n in (1, 2))
    assert one.equals(two)


@each([LDA(), Mahalanobis(), SIMCA(), MclustDA(2), EDDA, KNN(pca=1)])
def test_every_plot_draws_users_text(model, iris, species):
    names = species.cat.rename_categories(lambda name: rf"$\bad{{{name}$")
    fit = fitted(model, iris.iloc[:, 1:3].add_prefix(r"$\bad$"), names)
    for kind in fit.plot_kinds():
        figure = fit.plot(kind, figure=Figure())
        figure.savefig(io.BytesIO(), format="raw", dpi=20)
        assert all(axes.has_data() for axes in figure.axes)


@each([LDA(), QDA(), Mahalanobis(), Mahalanobis(covariance="pooled")])
def test_more_columns_than_rows_names_the_remedies(model, mayonnaise):
    spectra, oil, _ = mayonnaise
    with pytest.raises(InputError, match=r"singular.*--pca.*--stepwise"):
        fitted(model, spectra, oil)
    for option in ({"pca": 8}, {"stepwise": True}):
        assert clone(model).set_params(**option).fit(spectra, oil).score(spectra, oil) > 0.8


def test_a_class_of_one_row_needs_a_pooled_covariance(iris, species):
    with pytest.raises(InputError, match=r"'virginica' has one row.*LDA"):
        QDA(pca=1).fit(iris[:101], species[:101])
    assert LDA().fit(iris[:101], species[:101]).class_sizes_[-1] == 1


def test_collinear_columns(iris, species):
    collinear = iris.assign(total=iris.sum(axis=1))
    fit = LDA().fit(collinear, species)
    assert_allclose(fit.predict_proba(collinear), LDA().fit(iris, species).predict_proba(iris))
    assert "collinear" in str(fit.summary())
    with pytest.raises(InputError, match="'total' is constant or follows from"):
        QDA().fit(collinear, species)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "--labels"),
        (["a"] * 150, "1 class"),
        (["a", "b"], "2 entries for 150 rows"),
        (["a", "b", np.nan] * 50, "missing.*row 3.*MclustSSC"),
        (np.linspace(0, 1, 150), "continuous"),
        (pd.Series([0, 1] * 75)[::-1], "different orders"),
    ],
)
def test_bad_labels_are_named(iris, labels, message):
    with pytest.raises(InputError, match=message):
        LDA().fit(iris, labels)


def test_priors_by_name_and_in_sorted_order(iris, species):
    backwards = species.cat.reorder_categories(species.cat.categories[::-1])
    fit = LDA(priors={"virginica": 0.5, "setosa": 0.2, "versicolor": 0.3}).fit(iris, backwards)
    assert (list(fit.classes_), list(fit.priors_)) == (sorted(set(species)), [0.2, 0.3, 0.5])
    with pytest.raises(InputError, match="sum to 1"):
        LDA(priors=[1, 1, 1]).fit(iris, species)


@pytest.mark.parametrize(
    "options", [{}, {"pca": 3, "standardize": True}, {"stepwise": True, "max_variables": 2}]
)
def test_the_discriminant_function_is_the_log_odds(iris, species, options):
    fit = LDA(priors=[0.2, 0.3, 0.5], **options).fit(iris, species)
    function, chances = (
        fit.discriminant_function("virginica", "versicolor"),
        fit.predict_proba(iris),
    )
    assert_allclose(function.scores - function.threshold, np.log(chances[:, 2] / chances[:, 1]))


def test_a_mixture_classifier_uses_rows_with_gaps(iris, species):
    # With diagonal covariances, each mean is that of the column's observed values.
    gappy = iris.mask(
        np.eye(4, dtype=bool)[np.arange(150) % 4] & (np.arange(150) % 3 == 0)[:, None]
    )
    for model in (MclustDA(1, "VVI"), MclustDA(None, "VVI", model_type="EDDA"), MclustSSC("VVI")):
        fit = model.fit(gappy, species)
        assert_allclose(fit.means_, gappy.groupby(species, observed=True).mean(), atol=1e-3)
        assert fit.score(gappy, species) > 0.93


@given(st.integers(0, 2**32 - 1), st.sampled_from([LDA, QDA]), st.sampled_from(["moment", "mle"]))
def test_leave_one_out_equals_a_refit(seed, method, divisor):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(30, 3)), np.repeat([0, 1, 2], [7, 10, 13])
    fit, row = method(method=divisor).fit(X, y), rng.integers(30)
    refit = method(method=divisor, priors=fit.priors_).fit(np.delete(X, row, 0), np.delete(y, row))
    assert_allclose(fit.leave_one_out().iloc[[row], 1:], refit.predict_proba(X[[row]]), 0, 1e-10)


@given(st.integers(0, 2**32 - 1), st.sampled_from([LDA, QDA]))
def test_posteriors_survive_an_affine_map(seed, method):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 3)), np.arange(40) % 2
    moved = X @ np.linalg.qr(rng.normal(size=(3, 3)))[0] * [1e-4, 1, 1e6] + [0, 1e5, 0]
    before, after = (method().fit(rows, y).predict_proba(rows) for rows in (X, moved))
    assert_allclose(after, before, 0, 1e-8)
