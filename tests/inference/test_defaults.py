"""What every mixture gets right unasked: weights, gaps, empty rows, and rising likelihoods."""

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import InputError, LatentClass, LatentTransition, Mclust, Mixture, ModalClust
from mixreg.mixture.choosing import Choice


def answers(n, seed=0, n_items=6):
    generator = np.random.default_rng(seed)
    chances = np.where(generator.random((n, 1)) < 0.4, 0.8, 0.2)
    names = [f"{'abcd'[j // 2]}_{1 + j % 2}" for j in range(n_items)]
    return pd.DataFrame(1.0 * (generator.random((n, n_items)) < chances), columns=names)


def clouds(n, seed=0, gap=5.0):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=n)
    values = generator.normal(size=(n, 2))
    values[:, 0] += gap * (generator.logistic(size=n) < x - 0.7)
    return pd.DataFrame(values, columns=["a", "b"]), x


EVERY = pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (LatentClass(2, n_init=3), answers(200)),
        (LatentTransition(2, n_init=3), answers(200)),
        (Mixture(2, n_init=2), clouds(200)[0]),
        (Mclust(2, "EII"), clouds(200)[0]),
        (Mclust(2, "EII", noise=True), clouds(200)[0]),
        (ModalClust(2, "EII"), clouds(200)[0]),
    ],
    ids=["classes", "transitions", "mixture", "mclust", "noise", "modes"],
)


@EVERY
def test_a_row_with_no_data_is_in_no_cluster(estimator, table, tmp_path):
    table = table.copy()
    table.iloc[7], table.iloc[8, 0] = np.nan, np.nan
    fit = estimator.fit(table)
    assert fit.labels_[7] == fit.predict(table)[7] == -1
    assert np.flatnonzero(fit.clusters_.isna()).tolist() == [7]
    assert np.flatnonzero(fit.row_results()["uncertainty"].isna()).tolist() == [7]
    assert (0 in fit.clusters_.cat.categories) == (fit.labels_[8:] < 0).any()
    assert "no data are in no cluster: 1" in str(fit.summary())
    fit.save(tmp_path / "model", rows=True)
    assert mixreg.load(tmp_path / "model").clusters_.equals(fit.clusters_)


@pytest.mark.parametrize(
    ("method", "table"), [("latentclass", answers(90)), ("mclust", clouds(90)[0])]
)
def test_the_commands_leave_an_empty_rows_cluster_empty(method, table, cli, tmp_path):
    table = table.assign(name=[f"p{i}" for i in range(90)])
    table.iloc[7, :-1] = np.nan
    table.to_csv(data := tmp_path / "data.csv", index=False)
    cli("fit", method, data, "-k", "2", "--out", tmp_path / "fit")
    cli("predict", tmp_path / "fit" / "model.mixreg", data, "--out", tmp_path / "new")
    for folder in ("fit", "new"):
        found = pd.read_csv(next((tmp_path / folder).glob("*.csv")))
        assert np.flatnonzero(found["cluster"].isna()).tolist() == [7]


def test_a_measurement_among_items_is_refused():
    table = answers(400).assign(age=np.random.default_rng(0).integers(18, 65, 400))
    with pytest.raises(InputError, match=r"'age' has 47 different values.*Mixture"):
        LatentClass().fit(table)
    panel = table.rename(columns={"age": "age_1"}).assign(age_2=table["age"][::-1].to_numpy())
    assert LatentTransition(1).fit(panel).families_["age"] != "categorical"
    assert len(LatentClass(1, categorical="age").fit(table).categories_["age"]) == 47


@pytest.mark.parametrize("estimator", [Mclust(models="EII"), Mixture(n_init=2)])
def test_survey_weights_do_not_make_clusters(estimator):
    table, weights = clouds(300, gap=0)[0], np.random.default_rng(1).integers(500, 1500, 300)
    with pytest.raises(InputError, match="sampling_weights=True"):
        estimator.fit(table, sample_weight=weights)
    assert estimator.fit(table, sample_weight=weights + 0.5).n_components_ == 1


def test_bivariate_residuals_allow_for_sampling_weights():
    alarms = []
    for seed in range(30):
        weights = np.random.default_rng([seed, 1]).lognormal(0, 1, 1500)
        fit = LatentClass(2, n_init=1).fit(answers(1500, seed, 8), sample_weight=weights)
        alarms.append(fit.bivariate_residuals()["residual"].max() > 4)
    assert np.mean(alarms) < 0.15
    table = answers(1500, 0, 8)
    table.loc[:700, "a_1"] = table.loc[:700, "d_2"]
    residuals = LatentClass(2).fit(table, sample_weight=weights).bivariate_residuals()["residual"]
    assert (residuals.index[0], residuals.iloc[0] > 4) == (("a_1", "d_2"), True)
    equal = LatentClass(2, sampling_weights=True).fit(table, sample_weight=np.full(1500, 3))
    plain = LatentClass(2).fit(table)
    pd.testing.assert_frame_equal(equal.bivariate_residuals(), plain.bivariate_residuals())


@pytest.mark.parametrize(
    "estimator", [Mclust(2, "EII"), Mclust(2, "EII", r_compat=True), Mixture(2, n_init=2)]
)
def test_one_gap_leaves_the_three_step_errors_as_they_were(estimator):
    table, x = clouds(600, gap=2.5)
    whole = estimator.fit(table).three_step().covariates(x).estimates["se"]
    table.iloc[0, 1] = np.nan
    steps = estimator.fit(table).three_step()
    assert steps.covariates(x).estimates["se"].tolist() == pytest.approx(whole.tolist(), rel=0.02)


@pytest.mark.parametrize(
    ("estimator", "table", "extras"),
    [
        (LatentClass(2, n_init=1), answers(150), {}),
        (LatentClass(2, n_init=1), answers(150), {"covariates": np.arange(150) % 7}),
        (LatentTransition(2, n_init=1, equal_items=False), answers(150), {}),
        (Mixture(2, n_init=1), clouds(150)[0], {"covariates": np.arange(150) % 7}),
    ],
)
def test_halving_a_class_keeps_the_likelihood(estimator, table, extras):
    fit = estimator.fit(table, **extras)
    model, point, *_ = fit._refittable()[0]
    for k in (0, 1):
        found = fit._model(model.rows, 3).evaluate(model.grown(point, k))[0]
        assert found == pytest.approx(fit.loglik_, rel=1e-12)


@pytest.mark.parametrize(
    ("method", "table"),
    [(LatentClass, answers(150)), (LatentTransition, answers(150)), (Mixture, clouds(150)[0])],
)
def test_the_likelihood_never_falls_as_classes_are_added(method, table, monkeypatch):
    def logliks():  # Two steps leave a fit wherever its start fell.
        fits = (method([1, 2, 4], n_init=1, max_iter=2, random_state=seed) for seed in range(12))
        return np.array([fit.fit(table).criteria_["loglik"] for fit in fits])

    assert np.diff(logliks()).min() > -1e-9
    monkeypatch.setattr(Choice, "_no_lower", lambda self, model, best: best)
    assert np.diff(logliks()).min() < -0.01
