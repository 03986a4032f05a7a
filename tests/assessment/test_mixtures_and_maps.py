"""What is said and drawn of a fit is true of the groups that made the data."""

import numpy as np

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
