import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist, squareform

import mixreg
from mixreg import CLARA, PAM, InputError, datasets
from mixreg.distances.cases import likert, with_gaps

FROM_R = json.loads(Path(__file__).with_name("expected.json").read_text())
TABLES = {
    "likert": likert(),
    "gaps": with_gaps(likert()),
    "arrests": datasets.load("USArrests"),
    "iris": datasets.load("iris").drop(columns="Species"),
    "crabs": datasets.load("crabs").drop(columns="index"),
}
ARRESTS, CRABS = TABLES["arrests"], TABLES["crabs"]


@pytest.mark.parametrize("r", FROM_R, ids=lambda r: f"{r['method']}-{r['table']}")
def test_r_compat_is_r_and_the_default_is_no_worse(r):
    table, method = TABLES[r["table"]], getattr(mixreg, r["method"])
    fit = method(**r["settings"], r_compat=True).fit(table)
    assert (fit.medoid_indices_ + 1).tolist() == r["medoids"]
    assert fit.clusters_.tolist() == r["clusters"]
    assert fit.inertia_ / len(table) == pytest.approx(r["mean"], rel=1e-12)
    default = method(**r["settings"]).fit(table)
    assert default.inertia_ <= fit.inertia_ * (1 + 1e-12)
    assert (default.predict(table) == default.labels_).all()


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([1e-12, 1, 1e12]))
def test_no_swap_helps(seed, k, unit):
    table = unit * np.random.default_rng(seed).standard_cauchy((25, 2)).round(1)
    fit, d = PAM(k).fit(table), cdist(table, table)
    assert fit.inertia_ == pytest.approx(d[fit.medoid_indices_].min(axis=0).sum())
    for leaving in range(k):
        rest = d[np.delete(fit.medoid_indices_, leaving)].min(axis=0, initial=np.inf)
        assert np.minimum(d, rest).sum(axis=1).min() >= fit.inertia_ * (1 - 1e-12)


def test_larger_samples_mend_what_claras_miss():
    groups = np.minimum(np.arange(3000) // 10, 4)  # Four groups are too rare for 50 rows.
    table = np.random.default_rng(0).normal(size=(3000, 5)) + 100 * np.eye(5)[groups]
    assert mixreg.adjusted_rand(groups, CLARA(5, r_compat=True).fit(table).labels_) < 0.5
    fit = CLARA(5).fit(table)
    assert mixreg.adjusted_rand(groups, fit.labels_) == 1
    assert "r_compat=True" in fit.summary().notes[0]


def test_rows_with_gaps_go_to_their_nearest_medoid_unlike_in_r():
    for r_compat in (False, True):
        fit = CLARA(6, r_compat=r_compat).fit(TABLES["gaps"])
        d = fit.dissimilarities()[fit.medoid_indices_]
        assert (d[fit.labels_, np.arange(200)] > d.min(axis=0) + 1e-9).any() == r_compat


@pytest.mark.parametrize("method", [PAM, CLARA])
def test_a_row_that_lacks_most_values_is_no_medoid_unlike_in_r(method):
    groups = np.arange(30) % 2
    table = np.random.default_rng(0).normal(size=(30, 4)) + np.outer(groups, [0, 5, 5, 5])
    table[0] = 0, np.nan, np.nan, np.nan
    assert 0 in method(2, r_compat=True).fit(table).medoid_indices_
    fit = method(2).fit(table)
    assert mixreg.adjusted_rand(groups[1:], fit.labels_[1:]) == 1
    assert "1 row with under half" in str(fit.summary())


def test_an_empty_site_can_be_a_medoid():
    counts = [[0, 0], [5, 1], [6, 1], [1, 9], [1, 8]]
    assert PAM(3, metric="bray").fit(counts).predict(counts).tolist() == [0, 1, 1, 2, 2]


@pytest.mark.parametrize("method", [PAM, CLARA])
def test_given_distances_and_functions_equal_the_metric(method):
    table = np.random.default_rng(0).normal(size=(120, 3))
    expected, condensed = method(4, metric="manhattan").fit(table), pdist(table, "cityblock")
    for distances in (
        condensed,
        squareform(condensed),
        np.where(np.tri(120), squareform(condensed), np.nan),
    ):
        fit = method(4, metric="precomputed").fit(distances)
        assert (fit.medoid_indices_ == expected.medoid_indices_).all()
    new = table[:30] + 0.5
    assert (fit.predict(cdist(new, table, "cityblock")) == expected.predict(new)).all()
    by_function = method(4, metric=lambda x, y: np.abs(x - y).sum()).fit(table)
    assert (by_function.predict(new) == expected.predict(new)).all()


@pytest.mark.parametrize("metric", [metric.name for metric in mixreg.registry.metrics])
def test_a_saved_model_places_each_row_alone_as_it_was_fitted(metric, tmp_path):
    table = CRABS if metric == "gower" else pd.DataFrame(np.maximum(likert(40, 12) - 2, 0))
    fit = PAM(3, metric=metric, p=3).fit(table)
    fit.save(tmp_path / "pam.mixreg")
    loaded = mixreg.load(tmp_path / "pam.mixreg")
    assert [loaded.predict(table.iloc[[i]])[0] for i in range(0, 40, 4)] == [*fit.labels_[:40:4]]


def test_gower_keeps_its_ranges_and_categories_for_new_rows():
    table = pd.DataFrame(
        {"size": [0, 1, 2, 8, 9, 10], "kind": [*"aaabbb"], "cost": [0, 0, 0, 1, 1, 1]}
    )
    fit = PAM(2, metric="gower").fit(table)
    new = pd.DataFrame({"kind": ["c", "c", "b"], "size": [4, 6, 1], "cost": [0.5, 0.5, 0.5]})
    assert fit.predict(new).tolist() == [0, 1, 1]


def test_a_metric_that_prepares_by_the_whole_table_cannot_predict():
    class Plugin:
        @mixreg.hookimpl
        def mixreg_metrics(self):
            distance = "mixreg.distances.metrics:euclidean"
            return [mixreg.Metric("scaled", distance, prepare=lambda table, _: table / table.std())]

    with mixreg.registry.registered(Plugin()), pytest.raises(InputError, match="learn"):
        PAM(3, metric="scaled").fit(ARRESTS).predict(ARRESTS)


def test_the_summary_names_the_medoids_but_a_saved_one_does_not(tmp_path, capsys):
    fit = PAM(4, standardize=True).fit(ARRESTS)
    medoids = ["Alabama", "Michigan", "Oklahoma", "New Hampshire"]  # pam(scale(USArrests), 4)
    assert fit.summary().tables["Clusters"]["medoid"].tolist() == medoids
    fit.save(tmp_path / "pam.mixreg")
    assert "training rows" in capsys.readouterr().err
    assert "Alabama" not in str(mixreg.load(tmp_path / "pam.mixreg").summary())


@pytest.mark.parametrize(
    ("estimator", "table", "message"),
    [
        (PAM(51), ARRESTS, "only 50 rows"),
        (PAM(3), [[0], [0], [1], [1]], "Fewer than 3 rows differ"),
        (CLARA(3), [[0], [1]] * 500, "Fewer than 3 rows differ"),
        (CLARA(3, sample_size=3), ARRESTS, "sample_size"),
        (PAM(2), np.arange(10.0**6)[:, None], "CLARA"),
        (CLARA(2, metric="precomputed"), np.r_[np.ones(44), -1], "row 9 and row 10"),
    ],
)
def test_refusals(estimator, table, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(table)


def test_the_command_chooses_k_among_mixed_columns(cli, tmp_path):
    CRABS.to_csv(table := tmp_path / "crabs.csv", index=False)
    words = "--metric", "gower", "-k", "2-6", "--out", tmp_path / "out", "--json"
    sizes = [39, 40, 24, 29, 25, 43]  # Of pam(daisy(crabs), k), with the highest avg.width.
    assert json.loads(cli("fit", "pam", table, *words)[1])["sizes"] == sizes
    assert json.loads(cli("predict", tmp_path / "out", table, "--json")[1])["sizes"] == sizes
