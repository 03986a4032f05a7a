"""Class models hold their level, and their verdicts, p-values and distances agree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mixreg
from mixreg import SIMCA, InputError, Mahalanobis

RULES = ["data-driven", "robust", "jackson-mudholkar", "f-test"]


def members(rng, n, p):
    """Three components and noise."""
    axes = np.linalg.qr(rng.normal(size=(p, 3)))[0].T
    return rng.normal(size=(n, 3)) * [5, 3, 2] @ axes + 0.3 * rng.normal(size=(n, p))


def rejection_rate(model, n, p, repeats=60):
    rng = np.random.default_rng(2024)
    rates = []
    for _ in range(repeats):
        rows = members(rng, n + 200, p)
        fit = model.fit(rows[:n], np.zeros(n))
        rates.append((fit.verdicts(rows[n:]) == "outlier").mean())
    return np.mean(rates)


@pytest.mark.parametrize(("n", "p"), [(200, 10), (30, 60), (20, 200)])
def test_default_simca_rejects_about_5_percent_of_new_members(n, p):
    assert rejection_rate(SIMCA(), n, p) == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("limits", RULES[1:])
def test_other_limits_hold_their_level(limits):
    assert rejection_rate(SIMCA(3, limits=limits), 30, 60, 40) == pytest.approx(0.05, abs=0.03)


def test_training_limits_do_not():
    assert rejection_rate(SIMCA(3, calibration="training"), 30, 60, 20) > 0.35


@pytest.mark.parametrize("covariance", ["own", "pooled", "euclidean"])
def test_mahalanobis_holds_its_level_in_a_small_class(covariance):
    rate = rejection_rate(Mahalanobis(covariance=covariance), 15, 6, 150)
    assert rate == pytest.approx(0.05, abs=0.025)


def test_replicates_do_not_tighten_the_limits():
    rng = np.random.default_rng(1)
    rates = {"grouped": [], "parted": []}
    for _ in range(15):
        rows = members(rng, 220, 60)
        triplicates = rows[:20].repeat(3, axis=0) + 0.02 * rng.normal(size=(60, 60))
        for name, groups in (("grouped", np.arange(60) // 3), ("parted", None)):
            fit = SIMCA(3).fit(triplicates, groups=groups)
            rates[name].append((fit.verdicts(rows[20:]) == "outlier").mean())
    assert np.mean(rates["grouped"]) < 0.1 < 0.4 < np.mean(rates["parted"])


def test_cross_validation_finds_the_true_components():
    assert list(SIMCA().fit(members(np.random.default_rng(0), 40, 60)).n_components_) == [3]


def test_data_driven_limits_equal_those_of_mdatools(iris, species):
    fit = SIMCA(2, target="versicolor", r_compat=True).fit(iris, species)
    [test] = fit.tests_[0]
    assert_allclose(test["weights"], [3 / 1.96, 1 / 0.06327512082], 1e-9)
    assert test["limit"] == pytest.approx(9.487729)
    accepted = fit.verdicts(iris) == "member"
    assert (accepted.sum(), accepted[50:100].sum()) == (55, 49)


@pytest.mark.parametrize(
    "model",
    [
        *(
            SIMCA(2, limits=r, calibration=c)
            for r in RULES
            for c in ("training", "cross-validation")
        ),
        *(Mahalanobis(covariance=kind) for kind in ("own", "pooled", "euclidean")),
    ],
)
def test_verdicts_follow_from_the_p_values(model, iris, species):
    fit = model.set_params(alpha=[0.01, 0.05, 0.2]).fit(iris, species)
    accepted = fit.p_values(iris) >= [0.01, 0.05, 0.2]
    verdicts = accepted.sum(axis=1).map({0: "outlier", 1: "member"}).fillna("ambiguous")
    table = fit.predictions(iris)
    assert list(fit.verdicts(iris)) == list(table["verdict"]) == list(verdicts)
    assert list(table["member_of"].dropna()) == list(accepted[verdicts == "member"].idxmax(axis=1))


@pytest.mark.parametrize("model", [SIMCA(), Mahalanobis()])
def test_a_new_class_is_an_outlier(model, iris, species):
    assert set(model.fit(iris[50:], species[50:]).verdicts(iris[:50])) == {"outlier"}


def test_powers_equal_a_hand_calculation():
    # Class a spreads along x and class b along y, each with residuals of ±1 across.
    a = np.array([[-4.0, 1], [-4, -1], [4, 1], [4, -1]])
    fit = SIMCA(1, calibration="training").fit(np.vstack([a, a[:, ::-1]]), list("aaaabbbb"))
    across = 1 - np.sqrt((4 / 2) / (4 / 3))
    assert_allclose(fit.modelling_power(), [[1, across], [across, 1]])
    assert_allclose(fit.discriminatory_power("a", "b"), np.sqrt(16 / 2))
    assert fit.model_distance("a", "b") == pytest.approx(np.sqrt(32 / 4))


def test_a_class_in_a_plane_rejects_what_leaves_it(iris):
    flat = iris.iloc[:, :2].assign(total=lambda table: table.sum(axis=1))
    fit = SIMCA(2).fit(flat)
    assert (fit.verdicts(flat) == "member").mean() > 0.9
    assert set(fit.verdicts(flat + np.array([0, 0, 0.01]))) == {"outlier"}


def test_one_class_validation_scores_acceptance(iris, species):
    result = mixreg.cross_validate(SIMCA(target="setosa"), iris, species)
    assert list(result.confusion.index) == ["setosa", "not setosa"]
    assert list(result.confusion.loc["not setosa"]) == [0, 100]
    assert 0 < result.n_errors < 8
    assert f"rejected {result.n_errors} of 50 members" in result.summary().headline


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SIMCA(5), "Class 'setosa': n_components is 5.*at most 4"),
        (SIMCA([1, 2]), "2 values for 3 classes"),
        (SIMCA(4, limits="f-test"), "no residuals"),
        (SIMCA(alpha=0.95), "share of members to reject"),
        (SIMCA(target="rose"), "among the classes setosa, versicolor, virginica"),
    ],
)
def test_bad_settings_are_named(model, message, iris, species):
    with pytest.raises(InputError, match=message):
        model.fit(iris, species)


def test_standardize_equals_a_fit_to_z_scores(iris, species):
    z_scores = (iris - iris.mean()) / iris.std()
    ours, by_hand = SIMCA(2, standardize=True).fit(iris, species), SIMCA(2).fit(z_scores, species)
    assert_allclose(ours.class_distances(iris), by_hand.class_distances(z_scores))
    assert_allclose(ours.modelling_power(), by_hand.modelling_power())
