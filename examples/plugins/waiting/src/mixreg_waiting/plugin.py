"""Exponential waiting times."""

import numpy as np

import mixreg


def log_density(y, rate):
    return np.log(rate) - rate * y


def estimate(y, w):
    return {"rate": w.sum() / (w @ y)}


@mixreg.hookimpl
def mixreg_families():
    return [mixreg.Family("waiting", log_density, estimate, flexmix='FLXMCdist1(dist = "exp")')]
