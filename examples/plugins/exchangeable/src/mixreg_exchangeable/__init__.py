"""Gaussian mixtures with exchangeable columns for mixreg."""
