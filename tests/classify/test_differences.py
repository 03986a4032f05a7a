"""Where a result is not R's, an input that shows why; and what must follow R."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mixreg import LDA, QDA, SIMCA, InputError, MclustDA, MclustSSC, cross_validate


@pytest.fixture
def backwards(species):
    return species.cat.reorder_categories(species.cat.categories[::-1])


@pytest.fixture
def unseen(species):
    """No setosa has a label, and half of the other rows have none."""
    return species.where((species != "setosa") & (species.index % 2 == 0))


def test_a_list_of_priors_follows_the_levels_as_in_r(expected, iris, backwards):
    for r_compat, step in ((True, 1), (False, -1)):
        fit = LDA(priors=[0.2, 0.3, 0.5], r_compat=r_compat).fit(iris, backwards)
        assert list(fit.classes_[::step]) == ["virginica", "versicolor", "setosa"]
        ours = fit.predict_proba(iris)[expected["rows"], ::step]
        assert_allclose(ours, expected["by_level"], 1e-8)


def test_folds_keep_the_order_of_the_levels(iris, backwards):
    by_name = {"virginica": 0.9, "versicolor": 0.01, "setosa": 0.09}
    listed, named = (
        cross_validate(LDA(priors=priors), iris, backwards, folds=3).predictions
        for priors in (list(by_name.values()), by_name)
    )
    assert listed.equals(named)
    fit = SIMCA([1, 2, 3], alpha=[0.01, 0.02, 0.03]).fit(iris, backwards)
    assert (list(fit.n_components_), list(fit.alphas_)) == ([3, 2, 1], [0.03, 0.02, 0.01])


@pytest.mark.parametrize("slip", ["Setosa", "setosa "])
def test_a_label_or_group_in_two_spellings_is_refused(iris, species, slip):
    typed = species.astype(str).mask(species.index < 2, slip)
    with pytest.raises(InputError, match="'Species' holds both"):
        LDA().fit(iris, typed)
    with pytest.raises(InputError, match="groups holds both"):
        cross_validate(LDA(), iris, species, groups=list(typed))
    assert len(cross_validate(LDA(), iris, typed.astype("category"), folds=2).confusion) == 4


def test_rs_lda_on_too_many_columns_depends_on_their_coding():
    """A discriminant is the same after any invertible recoding, such as running sums."""
    X, new = np.random.default_rng(0).normal(size=(2, 40, 60))
    y = np.arange(40) % 2

    def changed(d):
        plain, summed = (
            LDA(r_compat=True).fit(code(X[:, :d]), y).predict(code(new[:, :d]))
            for code in (np.asarray, lambda rows: rows.cumsum(axis=1))
        )
        return (plain != summed).sum()

    assert changed(20) == 0
    assert changed(60) >= 10
    with pytest.raises(InputError, match="singular"):
        LDA().fit(X, y)


def test_leaving_out_a_far_row_gives_rs_refit_where_its_closed_form_fails(expected, iris, species):
    iris.iloc[0, 0] += 30
    assert expected["far_row"]["closed_form_failed"]
    ours = QDA().fit(iris, species).leave_one_out().iloc[0, 1:].astype(float)
    assert_allclose(ours, expected["far_row"]["refit"], 0, 1e-8)


def test_one_population_has_no_discriminatory_power_whatever_the_sizes():
    X = np.random.default_rng(0).normal(size=(4200, 5)) * [9, 1, 1, 1, 1]
    y = np.arange(4200) < 200
    ours, rs = (SIMCA(1, r_compat=r).fit(X, y).model_distance(True, False) for r in (False, True))
    assert ours == pytest.approx(1, abs=0.03)
    assert rs == pytest.approx(np.sqrt((20 + 1 / 20) / 2), rel=0.05)


def test_a_model_that_has_no_fit_is_not_replaced_by_another(expected, iris, species):
    assert expected["swapped"] == ["EVI", "VVI", "VVI"]
    with pytest.raises(InputError, match=r"class 'setosa'.*singular"):
        MclustDA(2, "VVI", r_compat=True).fit(iris, species)


@pytest.mark.parametrize("count", [3, 4])
def test_new_classes_equal_those_of_mclust(expected, iris, unseen, count):
    r = expected["new_classes"][str(count)]
    fit = MclustSSC(n_classes=count, r_compat=True).fit(iris, unseen)
    assert_allclose(fit.predict_proba(iris)[expected["rows"]], r["posteriors"], 0, 1e-8)
    assert_allclose(fit.bic_table_.loc[count], r["bic_table"], 1e-8)
    assert fit.n_parameters_ == r["df"]


def test_new_classes_are_counted_in_full_and_start_apart(expected, iris, species, unseen):
    fit, r = MclustSSC(n_classes=range(2, 6)).fit(iris, unseen), expected["new_classes"]["3"]
    assert list(fit.classes_) == ["versicolor", "virginica", "class3"]
    assert list(fit.transduction_ == "class3") == list(species == "setosa")
    assert fit.loglik_ == pytest.approx(r["loglik"], abs=1e-3)
    # VEV: 2 shares, 12 means, 3 volumes, 3 shapes and 18 angles.
    assert (fit.model_name_, fit.n_parameters_, r["df"]) == ("VEV", 38, 27)
    assert "found among the unlabelled rows: 1" in str(fit.summary())

    truth = np.arange(400) % 4
    X = np.random.default_rng(0).normal(size=(400, 4)) + 8 * np.eye(4)[truth]
    y = np.where((truth < 2) & (np.arange(400) < 80), truth, np.nan)
    ours, rs = (MclustSSC("EII", n_classes=4, r_compat=r).fit(X, y) for r in (False, True))
    assert len(set(zip(truth, ours.transduction_, strict=True))) == 4 == len({*ours.transduction_})
    assert_allclose(rs.means_[2], rs.means_[3], 1e-6)
    assert cross_validate(ours, X, y, folds=2).n_errors == 0


@pytest.mark.parametrize("r_compat", [False, True])
def test_a_new_class_cannot_win_by_collapsing(iris, species, r_compat):
    """R's winner here is VVV, with a new class of four rows in four dimensions."""
    fit = MclustSSC(n_classes=4, r_compat=r_compat).fit(iris, species.where(iris.index % 2 == 0))
    assert np.linalg.eigvalsh(fit.covariances_).min() > 1e-5


def test_impossible_numbers_of_classes(iris, species):
    with pytest.raises(InputError, match="labels name 3"):
        MclustSSC(n_classes=2).fit(iris, species)
    with pytest.raises(InputError, match="0 unlabelled rows"):
        MclustSSC(n_classes=4).fit(iris, species)
