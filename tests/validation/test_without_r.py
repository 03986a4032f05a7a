"""What can be checked with no R: the measure, the choice of twin, the cases and the remedy."""

import sys

import numpy as np
import pytest

import mixreg
from mixreg import Field, InputError, registry
from mixreg_validation import campaign
from mixreg_validation.certifying import twins_for
from mixreg_validation.comparison import differences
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
        ("VEV", np.array(["VEV"], object), 0.0),
        ("VEV", np.array(["VVV"], object), np.inf),
        (np.ma.array([1.0, 5.0], mask=[False, True]), [1.0, 2.0], 0.0),
    ],
)
def test_the_difference_is_relative_and_hides_nothing(ours, theirs, expected):
    assert differences(Field("x"), ours, theirs).largest == pytest.approx(expected)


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
