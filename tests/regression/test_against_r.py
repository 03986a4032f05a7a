"""Fits against flexmix, mixtools, glm and MASS."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mixreg import RegressionMixture, datasets

CURVES = "yn ~ x + I(x^2)"
DEATHS = "cbind(Deaths, Total - Deaths) ~ Treatment"


def test_the_default_is_the_maximum_that_mixtools_finds(npreg):
    fit = RegressionMixture(formula=CURVES).fit(npreg)
    assert (fit.n_components_, fit.n_parameters_) == (2, 9)
    assert fit.loglik_ == pytest.approx(-642.53201374, abs=1e-7)
    assert "r_compat=True" in str(fit.summary())


@pytest.mark.parametrize(
    ("name", "data", "settings", "arguments"),
    [
        ("normal", "NPreg", {"formula": CURVES}, {}),
        ("people", "NPreg", {"formula": CURVES}, {"id": "id2"}),
        ("poisson", "NPreg", {"formula": "yp ~ x", "family": "poisson"}, {}),
        (
            "shared",
            "betablocker",
            {"formula": DEATHS, "family": "binomial", "shared": "Treatment"},
            {"id": "Center"},
        ),
    ],
)
def test_errors_are_those_of_refit(name, data, settings, arguments, from_r):
    fit = RegressionMixture(2 + (name == "shared"), **settings)
    fit.fit(datasets.load(data), **arguments)
    order = (
        fit.coef_["Intercept"].sort_values().index,
        sorted(fit.coef_, key=lambda term: term.replace("Int", " ")),
    )
    errors = from_r[name]["se"]
    assert_allclose(fit.coef_errors_.loc[order].to_numpy().ravel(), errors, 1e-3)
    # refit's optimiser stops within a hundredth of an error.
    assert (
        abs(fit.coef_.loc[order].to_numpy().ravel() - from_r[name]["coef"]) < errors / 100
    ).all()


@pytest.mark.parametrize(
    ("name", "data", "formula", "family"),
    [
        ("offset", "betablocker", "Deaths ~ Treatment + offset(log(Total))", "poisson"),
        ("logistic", "NPreg", "yb ~ x * C(class)", "binomial"),
        ("spread", "patent", "Patents ~ lgRD", "negative-binomial"),
    ],
)
def test_one_class_is_a_glm(name, data, formula, family, from_r):
    fit = RegressionMixture(1, formula=formula, family=family).fit(datasets.load(data))
    assert fit.loglik_ == pytest.approx(from_r[name]["loglik"], abs=1e-8)
    assert_allclose(fit.coef_.loc[1], from_r[name]["coef"], 1e-5)
    if name == "spread":  # glm.nb's errors come from the expected information.
        assert fit.dispersion_[1] == pytest.approx(from_r[name]["dispersion"], 1e-5)
    else:
        assert_allclose(fit.coef_errors_.loc[1], from_r[name]["se"], 1e-5)


def test_two_negative_binomials(npreg, from_r):
    table = npreg.assign(y=npreg["yp"] * npreg["class"].astype(int))
    fit = RegressionMixture(2, formula="y ~ x", family="negative-binomial").fit(table)
    assert fit.loglik_ == pytest.approx(from_r["two"]["loglik"], abs=1e-3)


def test_a_class_of_zeros(npreg, from_r):
    table = npreg.assign(yp=npreg["yp"] * (npreg["id1"].cat.codes % 3 < 2))
    fit = RegressionMixture(2, formula="yp ~ x", family="poisson", zero_class=True).fit(table)
    assert fit.loglik_ == pytest.approx(from_r["inflated"]["loglik"], abs=1e-8)
    assert fit.n_parameters_ == from_r["inflated"]["df"]
    assert fit.weights_[0] == pytest.approx(from_r["inflated"]["zeros"], 1e-5)
    assert fit.coef_.loc[1].isna().all()
    assert not fit.posteriors_[table["yp"] > 0, 0].any()
    assert not fit.predict_by_class(table)[:, 0].any()


def test_r_compat_takes_flexmix_s_steps(npreg, from_r):
    start = np.eye(2)[npreg["class"].cat.codes]
    for n_steps, loglik in enumerate(from_r["steps"]["loglik"], 1):
        fit = RegressionMixture(formula=CURVES, init=start, max_iter=n_steps, r_compat=True)
        assert fit.fit(npreg).loglik_ == pytest.approx(loglik, abs=1e-9)


def test_only_r_compat_drops_a_small_class_and_it_says_so(npreg, from_r):
    start = np.eye(3)[np.where(np.arange(200) < 8, 2, npreg["class"].cat.codes)]
    fit = RegressionMixture(formula=CURVES, init=start, r_compat=True).fit(npreg)
    assert (fit.n_components_, fit.n_iter_) == (from_r["dropped"]["k"], from_r["dropped"]["iter"])
    assert fit.loglik_ == pytest.approx(from_r["dropped"]["loglik"], abs=1e-8)
    assert "2 of 3 are left" in str(fit.summary())

    npreg.loc[:7, "yn"] += 100
    fit = RegressionMixture(3, formula=CURVES).fit(npreg)
    assert fit.weights_[2] == pytest.approx(0.04)


def test_bic_counts_people_and_r_compat_rows(npreg):
    for r_compat, n in ((False, 50), (True, 200)):
        fit = RegressionMixture(2, formula=CURVES, r_compat=r_compat).fit(npreg, id="id2")
        assert fit.bic_ == pytest.approx(9 * np.log(n) - 2 * fit.loglik_)
    assert round(fit.bic_, 3) == 1170.815  # Leisch's vignette.
