"""What is said and drawn of a fit is true of the groups that made the data."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist, squareform
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

import mixreg


def test_the_projection_of_wide_noise_shows_no_tight_clusters():
    noise = np.random.default_rng(0).normal(size=(40, 200))
    fit = mixreg.Mclust(3, models="EII").fit(noise)
    assert mixreg.silhouette(fit.projection(), fit.labels_).mean() < 0.5


def test_the_projection_of_wide_groups_shows_them():
    draw, truth = np.random.default_rng(0), np.arange(40) % 3
    fit = mixreg.Mclust(3, models="EII").fit(
        draw.normal(size=(40, 200)) + draw.normal(size=(3, 200))[truth]
    )
    assert mixreg.silhouette(fit.projection(), truth).mean() > 0.7


def test_a_mixture_is_judged_by_its_posteriors_whatever_the_units():
    draw, truth = np.random.default_rng(1), np.arange(400) % 2
    table = pd.DataFrame({"bill": draw.normal(5 * truth), "mass": draw.normal(4000, 500, 400)})
    for fit in (
        mixreg.Mclust(2, models="EEI"),
        GaussianMixture(2, means_init=[[0, 4000], [5, 4000]]),
    ):
        result = mixreg.assess(fit.fit(table), table)
        assert result.silhouette < 0.1
        assert result.summary().headline.startswith("The clusters are well separated")
        assert "silhouette" not in str(result).lower()
        assert result.certainty.error == pytest.approx(norm.cdf(-2.5), abs=0.005)


def test_posteriors_do_not_vouch_for_clusters_in_wide_noise():
    fit = mixreg.Mclust(3, models="EII").fit(np.random.default_rng(0).normal(size=(40, 200)))
    assert "hardly separated" in mixreg.assess(fit).summary().headline


@pytest.mark.parametrize("n", [4000, 24_000])
def test_profiles_show_the_classes_gap_and_not_that_of_the_assigned_rows(n):
    draw, truth = np.random.default_rng(2), np.arange(n) % 2
    table = pd.DataFrame(draw.normal(size=(n, 6)) + 0.8 * truth[:, None])
    result = mixreg.assess(mixreg.Mclust(2, models="EII", tol=1e-8).fit(table))
    axes = result.plot("profile", figure=Figure()).axes[0]
    first, second = (line.get_xdata() * table.std() for line in axes.lines[1:])
    assert (first - second).abs().mean() == pytest.approx(0.8, abs=0.04)
    assert result.profiles.means.diff(axis=1)[2].abs().mean() > 0.9
    if n == 4000:
        for line, intervals in zip(axes.lines[1:], axes.collections, strict=True):
            low, high = np.array(intervals.get_segments())[:, :, 0].T
            assert (low < line.get_xdata()).all()
            # Wider than if the classes were known.
            assert ((high - low) * table.std() > 2 * 1.96 / np.sqrt(n / 2)).all()


def drawn(result):
    return np.concatenate(
        [dots.get_offsets() for dots in result.plot("map", figure=Figure()).axes[0].collections]
    )


def test_a_map_shows_the_groups_of_the_fits_own_metric():
    draw, truth = np.random.default_rng(3), np.arange(60) // 30
    shapes = np.array([[1, 2, 3, 4, 5], [5, 4, 3, 2, 1]])[truth] + draw.normal(0, 0.2, (60, 5))
    table = shapes * draw.lognormal(0, 2, (60, 1))
    points = drawn(mixreg.assess(mixreg.HClust(2, metric="correlation").fit(table)))
    assert mixreg.silhouette(points, truth).mean() > 0.9


def test_a_map_of_given_distances_in_a_plane_is_exact():
    places = np.random.default_rng(4).normal(size=(20, 2))
    square = squareform(pdist(places))
    points = drawn(mixreg.assess(mixreg.HClust(2, metric="precomputed").fit(square), square))
    np.testing.assert_allclose(np.sort(pdist(points)), np.sort(pdist(places)))


def test_the_map_of_a_mixture_is_the_same_in_any_units_and_has_no_empty_rows():
    draw, truth = np.random.default_rng(5), np.arange(100) % 2
    table = pd.DataFrame(draw.normal(size=(100, 3)) + 6 * truth[:, None])
    table.iloc[0] = np.nan
    maps = [drawn(mixreg.assess(mixreg.Mixture(2).fit(table * [1, 1, unit]))) for unit in (1, 1e4)]
    np.testing.assert_allclose(*(np.sort(pdist(points)) for points in maps))
    assert len(maps[0]) == 99


@pytest.mark.parametrize("method", ["Mclust", "Mixture", "LatentProfile", "KMeans"])
def test_profiles_follow_the_weights_of_the_fit(method):
    draw = np.random.default_rng(0)
    table = pd.DataFrame(draw.normal(size=(200, 2)) + 8 * (np.arange(200) % 2)[:, None])
    weights = 1 + 3 * (table[0] % 8 < 4)
    fit = getattr(mixreg, method)(2).fit(table, sample_weight=weights)
    repeated = table.loc[table.index.repeat(weights)]
    means = repeated.groupby(fit.labels_.repeat(weights)).mean()
    assert mixreg.assess(fit).profiles.means.T.to_numpy() == pytest.approx(means.to_numpy())
