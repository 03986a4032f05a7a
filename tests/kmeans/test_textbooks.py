"""Published k-means results."""

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from mixreg import KMeans, RRandom, datasets
from mixreg_kmeans.colours import quantize


def test_islr_lab():
    x = RRandom(2).rnorm(100).reshape(2, 50).T.copy()
    x[:25] += [3, -4]
    fit = KMeans(3, n_init=20, random_state=4, r_compat=True).fit(x)
    assert np.bincount(fit.labels_).tolist() == [17, 23, 10]
    assert fit.withinss_ == pytest.approx([25.74089, 52.67700, 19.56137], abs=5e-6)
    one_start = KMeans(3, random_state=4, r_compat=True).fit(x)
    assert one_start.inertia_ == pytest.approx(104.33192, abs=5e-6)
    assert KMeans(3).fit(x).withinss_ == pytest.approx([52.67700, 25.74089, 19.56137], abs=5e-6)


@pytest.mark.parametrize("options", [{}, {"r_compat": True, "n_init": 25}])
def test_planets(options):
    planets = datasets.load("planets").select_dtypes("number")
    fit = KMeans(3, **options).fit(planets / (planets.max() - planets.min()))
    masses = planets["mass"].groupby(fit.labels_).agg(["size", "mean"]).round(3)
    assert sorted(masses.to_numpy().tolist()) == [[14, 10.568], [34, 2.928], [53, 1.671]]


@pytest.mark.parametrize("options", [{}, {"r_compat": True, "n_init": 25}])
def test_us_arrests(options):
    arrests = datasets.load("USArrests").select_dtypes("number")
    fit = KMeans(4, standardize=True, **options).fit(arrests)
    found = sorted(zip(fit.withinss_.round(6), np.bincount(fit.labels_), strict=True))
    assert found == [(8.316061, 8), (11.952463, 13), (16.212213, 16), (19.922437, 13)]


@pytest.mark.parametrize(
    ("k", "error"), [(1, 22352.1), (2, 3854.8), (3, 1979.9), (10, 534.0), (20, 281.3), (100, 82.1)]
)
def test_china_has_the_errors_of_scikit_learn(k, error):
    """JPEG decoders differ a little. Larger k have local optima, and a lower one is no fault."""
    photo = load_sample_image("china.jpg")
    result = quantize(Image.fromarray(photo), k)
    measured = ((photo.astype(float) - np.asarray(result.image)) ** 2).sum(axis=2).mean()
    assert result.error == pytest.approx(measured)
    assert measured == pytest.approx(error, rel=0.001) if k <= 3 else measured < 1.01 * error
    assert len(result.image.getcolors()) == len(result.palette) == k
