import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import chi2_contingency

from mixreg import InputError, LatentClass
from mixreg.datasets import load
from mixreg.mixture import starts
from mixreg.mixture.errors import information
from mixreg_lca import items
from mixreg_lca.class_model import PackedClasses
from mixreg_lca.patterns import Patterns


def joint_by_hand(fit, table):
    joint = np.tile(fit.weights_, (len(table), 1))
    for item, chances in fit.item_probabilities_.items():
        joint *= chances.T.reindex(table[item]).fillna(1).to_numpy()
    return joint


def test_parameters_by_hand():
    table = pd.DataFrame(itertools.product(range(2), range(3), range(5)))
    assert LatentClass(2, n_init=1).fit(table).n_parameters_ == 15


@given(
    st.lists(st.integers(2, 20), min_size=1, max_size=9),
    st.integers(1, 5),
    st.sampled_from([40, 70, 300, 1100]),
    st.integers(0, 99),
)
def test_any_table_ends_at_a_fixed_point_of_em(sizes, n_classes, n, seed):
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.integers(sizes, size=(n, len(sizes))))
    table = table.mask(generator.random(table.shape) < 0.15).dropna(how="all")
    weights = generator.integers(1, 4, len(table))
    fit = LatentClass(n_classes, n_init=1, categorical=[*table]).fit(table, sample_weight=weights)
    joint = joint_by_hand(fit, table)
    assert fit.loglik_ == pytest.approx(weights @ np.log(joint.sum(axis=1)), abs=1e-6)
    assert fit.score_samples(table) == pytest.approx(np.log(joint.sum(axis=1)), abs=1e-4)
    assert fit.posteriors_ == pytest.approx(joint / joint.sum(axis=1, keepdims=True), abs=1e-4)
    for item, chances in fit.item_probabilities_.items():
        counts = (
            pd.DataFrame(fit.posteriors_ * weights[:, None]).groupby(table[item].to_numpy()).sum()
        )
        assert (counts - chances.T.to_numpy() * counts.sum().to_numpy()).abs().max().max() < 1e-3


@pytest.mark.parametrize(
    "recode",
    [
        lambda t: t - 1,
        lambda t: t == 2,
        lambda t: t * 10.5,
        lambda t: t.to_numpy(),
        lambda t: t.astype("Int8"),
        lambda t: t.set_axis(pd.MultiIndex.from_product([["a", "b"], [1, 2]]), axis=1),
        lambda t: t.map({1: "no", 2: "yes"}.get),
        lambda t: t.map({1: "no", 2: "yes"}.get).apply(lambda c: c + np.tile(["", " "], 108)),
        lambda t: t.astype(pd.CategoricalDtype([2, 7, 1])),
    ],
)
def test_any_coding_gives_the_published_fit(values, recode):
    fit = LatentClass(2).fit(recode(values))
    assert fit.loglik_ == pytest.approx(-504.4677, abs=5e-5)
    assert fit.weights_ == pytest.approx([0.7208, 0.2792], abs=5e-5)
    assert fit.summary().facts["Parameters"] == 9
    assert len(fit.item_intervals()) == 16
    assert (fit.predict(recode(values)) == fit.labels_).all()


def test_the_table_has_the_manuals_numbers_and_bic_chooses(carcinoma):
    fit = LatentClass().fit(carcinoma)
    assert fit.n_classes_ == 3
    assert fit.criteria_.index.tolist() == [1, 2, 3, 4, 5]
    row = fit.criteria_.loc[3, ["parameters", "AIC", "BIC", "G2", "X2", "smallest"]]
    assert row.tolist() == pytest.approx(
        [23, 633.41, 697.1357, 15.26171, 20.50336, 0.1817], abs=1e-4
    )
    assert fit.loglik_ == LatentClass(3).fit(carcinoma).loglik_


def test_an_unidentified_model_is_never_chosen(values):
    # With this many rows three classes have a far better BIC than two, and df to spare.
    weights = np.full(len(values), 1000)
    fit = LatentClass(range(1, 5), sampling_weights=False).fit(values, sample_weight=weights)
    assert fit.criteria_["identified"].tolist() == [True, True, False, False]
    assert fit.criteria_.loc[3, "BIC"] < fit.criteria_.loc[2, "BIC"]
    assert fit.criteria_.loc[3, "df"] == 1
    rising = LatentClass(sampling_weights=False).fit(values, sample_weight=weights)
    assert fit.n_classes_ == rising.n_classes_ == 2
    assert "cannot identify 3" in str(LatentClass(3).fit(values).summary())
    assert LatentClass([4]).fit(load("gss82")).criteria_["identified"].item()
    with pytest.raises(InputError, match="cannot identify 3 or more"):
        LatentClass([3, 4]).fit(values)


def test_weights_are_repeated_rows(cheating):
    counted = cheating.dropna().value_counts().reset_index()
    weighted = LatentClass(2).fit(counted, sample_weight="count", covariates="GPA")
    repeated = LatentClass(2).fit(cheating, covariates="GPA")
    pd.testing.assert_frame_equal(weighted.criteria_, repeated.criteria_, atol=1e-4)
    pd.testing.assert_frame_equal(weighted.coefficients_, repeated.coefficients_, atol=1e-4)


def test_sampling_weights_have_no_scale(values):
    plain = LatentClass(2).fit(values)
    scaled = LatentClass(2, sampling_weights=True).fit(values, sample_weight=np.full(216, 1e5))
    assert scaled.bic_ == pytest.approx(plain.bic_)

    def row_logliks(odds):
        share, chances = expit(odds[0]), expit(odds[1:]).reshape(2, 1, 4)
        return np.log([share, 1 - share] @ np.where(values == 1, chances, 1 - chances).prod(axis=2))

    def slopes(function, at):
        return np.array([function(at + h) - function(at - h) for h in 1e-4 * np.eye(9)]) / 2e-4

    # The sandwich by hand, whose bread is the observed information.
    chances = np.transpose([table[1] for table in plain.item_probabilities_.values()])
    best = logit(np.append(plain.weights_[0], chances))
    bread = np.linalg.inv(slopes(lambda at: slopes(row_logliks, at).sum(axis=1), best))
    error = np.linalg.norm(bread[0] @ slopes(row_logliks, best)) * plain.weights_.prod()
    assert scaled.weight_errors_ == pytest.approx(error, rel=1e-4)
    fractions = LatentClass(2).fit(values, sample_weight=np.full(216, 0.3))
    assert fractions.weight_errors_ == pytest.approx(error, rel=1e-4)


def test_every_row_gets_a_result_and_the_input_is_untouched(cheating):
    cheating.index = [f"s{i}" for i in range(len(cheating))]
    cheating.iloc[10, :4] = np.nan
    cheating["same"] = 1
    before = cheating.copy()
    fit = LatentClass(2).fit(cheating, covariates="GPA")
    assert cheating.equals(before)
    assert fit.row_results().index.equals(cheating.index)
    assert fit.row_results().drop(index="s10").notna().all(axis=None)
    assert (fit.n_used_, fit.constant_columns_) == (314, ["same"])
    assert "lack a covariate were not fitted: 4" in str(fit.summary())
    joint = joint_by_hand(fit, cheating.head(1))  # The first row lacks its GPA.
    assert fit.posteriors_[0] == pytest.approx(joint[0] / joint.sum())
    assert fit.predict_proba(cheating.iloc[::-1, ::-1])[::-1] == pytest.approx(fit.posteriors_)
    with pytest.raises(InputError, match="has the covariate 'GPA'"):
        fit.predict(cheating.iloc[:, :4])


def test_covariates_in_any_units_or_as_categories(cheating):
    items, gpa = cheating.iloc[:, :4], cheating["GPA"]
    plain, huge = (LatentClass(2).fit(items, covariates=x) for x in (gpa, gpa * 1e9 + 1e12))
    assert huge.loglik_ == pytest.approx(plain.loglik_, abs=1e-7)
    assert huge.covariate_tests_["Wald"].item() == pytest.approx(
        plain.covariate_tests_["Wald"].item(), rel=1e-3
    )
    grouped = gpa.clip(upper=3)
    coded = LatentClass(2, categorical="GPA").fit(items, covariates=grouped)
    dummies = pd.DataFrame({"two": grouped == 2, "three": grouped == 3}).mul(gpa / gpa, axis=0)
    by_hand = LatentClass(2).fit(items, covariates=dummies)
    assert coded.coefficients_.to_numpy() == pytest.approx(by_hand.coefficients_.to_numpy(), 1e-4)
    assert coded.covariate_tests_["df"].item() == 2


def test_a_covariate_that_separates_classes_is_flagged():
    second = np.arange(400) >= 300
    items = (np.random.default_rng(0).random((400, 30)) < 0.1 + 0.8 * second[:, None]).astype(int)
    fit = LatentClass(2, n_init=5).fit(items, covariates={"early": np.arange(400) < 100})
    assert fit.coefficients_["se"].isna().tolist() == [False, True]
    assert fit.coefficients_["estimate"].isna().tolist() == [False, True]
    assert fit.odds_ratios().isna().all(axis=None)
    assert "do not bound" in str(fit.summary())


def test_bivariate_residuals(survey):
    gss = load("gss82")
    found = LatentClass(1).fit(gss).bivariate_residuals().loc["PURPOSE", "COOPERAT"]
    pearson = chi2_contingency(pd.crosstab(gss["PURPOSE"], gss["COOPERAT"]))
    assert found.tolist() == pytest.approx([pearson.statistic, 4, pearson.statistic / 4])
    items = survey(3000)[0]
    items = items.mask(np.random.default_rng(1).random(items.shape) < 0.2)
    assert LatentClass(2).fit(items).bivariate_residuals()["residual"].max() < 4
    items.loc[:900, "E"] = items.loc[:900, "B"]
    residuals = LatentClass(2).fit(items).bivariate_residuals()["residual"]
    assert residuals.index[0] == ("B", "E")
    assert residuals.iloc[0] > 10


def test_hundreds_of_items_do_not_underflow():
    generator = np.random.default_rng(0)
    classes = (np.arange(200) >= 120).astype(int)
    chances = generator.dirichlet(np.full(5, 5), (2, 900)).cumsum(axis=2)
    items = (generator.random((200, 900, 1)) > chances[classes]).sum(axis=2)
    for fit in (LatentClass(2, n_init=3), LatentClass(2, r_compat=True)):
        fit.fit(items)
        assert -1500 < fit.loglik_ / 200 < -1000  # exp(-745) is already zero.
        assert fit.posteriors_.sum(axis=1) == pytest.approx(1)
        assert fit.r_compat or (fit.labels_ == classes).all()


@pytest.mark.parametrize("least", [0.2, 0])
def test_a_wide_tables_errors_are_those_of_the_whole_outer_product(least):
    """Some rows' classes are certain, and some probabilities are at 0 or 1 if ``least`` is 0."""
    generator = np.random.default_rng(0)
    chances = generator.uniform(0.2, 0.8, (2, 170))
    chances[0, :3] = least, least, 1 - least
    x = (generator.random((900, 170)) < chances[np.arange(900) % 2]).astype(int)
    fit = LatentClass(2, n_init=3).fit(x)
    assert 0 < (fit.posteriors_.min(axis=1) < 1e-17).mean() < 1
    p, z = np.hstack(list(fit.item_probabilities_.values()))[:, 1::2], fit.posteriors_
    scores = np.hstack([z[:, :1] * (x - p[0]), z[:, 1:] * (x - p[1]), z[:, 1:] - fit.weights_[1]])
    variances = np.linalg.pinv(scores.T @ scores, rtol=2.0**-26).diagonal()
    expected = p * (1 - p) * np.sqrt(abs(variances[:-1])).reshape(2, -1)
    assert np.hstack(list(fit.item_errors_.values()))[:, 1::2] == pytest.approx(expected, abs=1e-12)


def test_another_fit_has_its_own_tables(values):
    fit = LatentClass(1).fit(values)
    for count in (1, 2):
        fit.set_params(n_classes=count).fit(values)
        assert len(fit.item_probabilities_["A"]) == len(fit.item_errors_["A"]) == count


def test_threads_and_pauses_change_no_bit(monkeypatch):
    table = load("election").iloc[:, :12]
    one, two = (LatentClass(4, n_init=20, n_jobs=n).fit(table) for n in (1, 2))
    monkeypatch.setattr(starts, "_NANOSECONDS_A_CALL", 3e5)
    paused = LatentClass(4, n_init=20).fit(table)
    for other in (two, paused):
        assert (one.posteriors_ == other.posteriors_).all()
        assert (one.start_logliks_ == other.start_logliks_).all()


def test_short_runs_on_a_sample_find_the_published_maximum(monkeypatch):
    table = load("election").iloc[:, :12].dropna()
    sizes = []

    def a_third(model):
        sizes.append(len(model.rows))
        return model.on(model.rows.take(np.arange(0, sizes[0], 3)))

    monkeypatch.setattr(starts, "_on_a_sample", a_third)
    assert LatentClass(3).fit(table).loglik_ == pytest.approx(-16714.66, abs=0.005)
    assert sizes


def test_a_failed_start_does_not_end_the_run(values):
    answers = (values.to_numpy().T[None] - 1).astype(np.int8)
    model = PackedClasses(Patterns(np.ones(216), np.empty((216, 0)), answers, np.full(4, 2)), 2)
    points = model.random_starts(np.random.default_rng(0), 3)
    points[0] = np.nan
    best = starts.maximise(model, points, 1000, 1e-10)
    assert (round(best.loglik, 4), best.n_recurred) == (-504.4677, 2)
    with pytest.raises(InputError, match="not finite"):
        starts.maximise(model, points[:1], 1000, 1e-10)


def test_stopping_early_is_reported(carcinoma):
    fit = LatentClass(3, max_iter=3).fit(carcinoma)
    assert not fit.converged_
    assert "had not converged after 3 steps" in str(fit.summary())


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.arange(216), "216 different values"),
        (np.arange(216) % 20 / 7, "like a measurement"),
        (["Yes", "yes", "no"] * 72, "both 'Yes' and 'yes'"),
        ([1, 2, np.inf] * 72, "holds inf"),
    ],
)
def test_a_column_that_is_no_item_is_named(values, column, message):
    with pytest.raises(InputError, match=f"'odd'.*{message}"):
        LatentClass(2).fit(values.assign(odd=column))


def test_other_bad_input(values):
    with pytest.raises(InputError, match="'B' holds 3 in row 1, which the fit never saw"):
        LatentClass(2).fit(values).predict(values.assign(B=3))
    with pytest.raises(InputError, match="covariates names 'age'"):
        LatentClass(2).fit(values, covariates="age")
    with pytest.raises(InputError, match="by name"):
        LatentClass(2).fit(values, values[["A"]])
    with pytest.raises(InputError, match="No row is left"):
        LatentClass(2, gaps="drop").fit(values.assign(E=np.nan))
    with pytest.raises(InputError, match="sample_weight is nan in row 1"):
        LatentClass(2).fit(values, sample_weight=np.full(216, np.nan))
    with pytest.raises(InputError, match="simple random sample"):
        LatentClass(2, bootstrap=9, sampling_weights=True).fit(values)
    with pytest.raises(InputError, match="Simulating"):
        LatentClass(2, bootstrap=9, sampling_weights=False).fit(values, None, np.full(216, 1e10))


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float32])
def test_a_table_read_at_once_gives_what_its_columns_give_one_by_one(dtype):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers([0, 1, 0, 3], [2, 4, 12, 5], (200, 4))).astype(dtype)
    table = table.mask(rng.random(table.shape) < 0.1) if dtype is np.float32 else table
    rows = np.arange(200) < 12
    at_once, singly = (items.all_categories(t, rows, False) for t in (table, table.astype(object)))
    assert repr(at_once) == repr(singly)
    for found in (at_once, items.all_categories(table, ~rows, False)):
        answers = [items.coded(t, [*found.values()], False) for t in (table, table.astype(object))]
        assert (answers[0] == answers[1]).all()


@pytest.mark.parametrize("least", [1, 1e-10, 0])
def test_a_large_inverse_has_the_cut_off_of_a_small_one(least):
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(120, 120)))[0]
    values = np.append(np.linspace(1, 50, 119), least)
    expected = axes * np.append(1 / values[:-1], least == 1) @ axes.T
    assert information.pseudo_inverse(axes * values @ axes.T) == pytest.approx(expected, abs=1e-10)
