"""Gaussian mixtures as in mclust: covariance models, EM and the search by BIC."""
