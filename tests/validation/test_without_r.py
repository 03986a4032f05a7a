"""What can be checked with no R: the measure, the choice of twin, the cases and the remedy."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mixreg
from mixreg import Field, InputError, registry
from mixreg_validation import campaign
from mixreg_validation.certifying import twins_for
from mixreg_validation.differences import differences, renumbered
from mixreg_validation.script import literal


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([101.0, 0.5], [100.0, 0.5], 0.01),
        ([100.0, 0.001], [100.0, 0.0], 0.001),
        ([2e-12, 0.0], [1e-12, 0.0], 1.0),
        ([1.0, np.nan], [1.0, np.nan], 0.0),
        ([1.0, np.nan], [1.0, 2.0], np.inf),
        ([1.0, np.inf], [1.0, np.inf], 0.0),
        ([1.0, 2.0], [1.0, np.inf], np.inf),
        ([1.0, 2.0], [1.0, 2.0, 3.0], np.inf),
        ([1.0], None, np.inf),
        (None, [1.0], np.inf),
        (None, None, 0.0),
        ("VEV", np.array(["VEV"], object), 0.0),
        ("VEV", np.array(["VVV"], object), np.inf),
        (np.ma.array([1.0, 5.0], mask=[False, True]), [1.0, 2.0], 0.0),
    ],
)
def test_the_difference_is_relative_and_hides_nothing(ours, theirs, expected):
    assert differences(Field("x"), ours, theirs).largest == pytest.approx(expected)


@given(st.permutations(range(4)), st.integers(0, 1), st.booleans())
def test_renumbering_undoes_any_order_of_the_clusters(order, first, by_posteriors):
    generator = np.random.default_rng(0)
    labels = np.append(np.arange(40) % 4, -1)
    ours = {
        "labels": labels,
        "posteriors": 0.6 * np.eye(4)[labels] + 0.1,
        "centres": generator.normal(size=(4, 4)),
        "loadings": generator.normal(size=(4, 4)),
        "spreads": generator.normal(size=4),
    }
    theirs = ours | {
        "labels": np.where(labels < 0, -1, np.argsort(order)[labels] + first * (not by_posteriors)),
        "posteriors": ours["posteriors"][:, order],
        "centres": ours["centres"][order],
        "loadings": ours["loadings"][:, order],
    }
    fields = [
        Field("posteriors", relabel=by_posteriors),
        Field("labels", relabel=True),
        Field("centres"),
        Field("loadings", cluster_axis=1),
        Field("spreads", cluster_axis=None),
    ]
    for name, value in renumbered(fields, ours, theirs).items():
        assert differences(Field(name), ours[name], value).largest == 0, name


@pytest.mark.parametrize("labels", [[1, 1, 2, 2, 2, 2], [1, 2, 3, 1, 2, 3], [3, 3, 1, 1, 2, -1]])
def test_renumbering_makes_no_other_partition_equal(labels):
    field, ours = Field("labels", relabel=True), {"labels": np.array([0, 0, 1, 1, 2, 2])}
    theirs = renumbered([field], ours, {"labels": np.array(labels)})
    assert differences(field, ours["labels"], theirs["labels"]).largest > 0


@pytest.mark.parametrize("words", [["--twin", "dist"], ["kmeans", "iris"], ["--campaign", "1"]])
def test_missing_r_is_a_failure_with_a_remedy(cli, monkeypatch, tmp_path, words):
    monkeypatch.setenv("MIXREG_R_CACHE", str(tmp_path))
    monkeypatch.setenv("R_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    status, printed, errors = cli("validate", *words)
    assert (status, printed) == (2, "")
    assert "mixreg install-r" in errors
    assert "rpy2" not in sys.modules


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (mixreg.HClust(linkage="ward", metric="cityblock"), "hclust-ward.D2"),
        (mixreg.HClust(linkage="ward", metric="sqeuclidean"), "hclust-ward.D"),
        (mixreg.HClust(linkage="stranger"), "stranger"),
        (mixreg.KMeans(r_compat=True), "kmeans-hartigan-wong"),
        (mixreg.KMeans(algorithm="Forgy"), "kmeans-lloyd"),
        (mixreg.Mclust(2, "EEE", prior=True), "Mclust"),
    ],
)
def test_the_twin_suits_the_settings(plugin, iris, estimator, name):
    plugin()
    assert [twin.name for twin in twins_for(estimator.fit(iris))] == [name]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["mclust", "iris", "-k", 2, "--init", "kmeans"], "SVD or VARS"),
        (["mclust", "iris", "-k", 2, "--equal-proportions"], "only for the models"),
        (["lda", "iris", "--labels", "Species", "--stepwise"], "no stepwise"),
        (["dbscan", "iris"], "has no R twin"),
        (["hclust", "iris", "--twin", "hclust-single"], "linkage='single'"),
    ],
)
def test_settings_that_r_lacks_are_bad_input_and_no_mismatch(cli, words, reason):
    status, _, errors = cli("validate", *words)
    assert status == 2
    assert reason in errors


def test_a_shared_stream_cannot_seed_r(iris):
    from mixreg_validation import certify

    with pytest.raises(InputError, match="whole number"):
        certify(mixreg.KMeans(random_state=mixreg.RRandom(1)), iris)


@pytest.mark.parametrize("twin", list(registry.r_twins), ids=lambda twin: twin.name)
def test_a_random_case_depends_on_its_seed_and_number_alone(twin):
    first, again, *others = (
        literal(campaign.random_case(twin, seed, number).data)
        for seed, number in ((1, 1), (1, 1), (1, 2), (2, 1))
    )
    assert first == again
    assert first not in others
