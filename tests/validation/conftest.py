"""Strangers' plugins for these tests: a right one, and ways of being wrong."""

from contextlib import ExitStack

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClusterMixin

import mixreg
from mixreg import Field, Linkage, Method, RTwin, registry


def flexible(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.625 * (d_ik + d_jk) - 0.25 * d_ij


def nearly_flexible(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.625 * (d_ik + d_jk) - 0.2501 * d_ij


class Halves(ClusterMixin, BaseEstimator):
    """Splits the rows at the mean of their sums, times ``fault``."""

    def __init__(self, fault=1.0):
        self.fault = fault

    def fit(self, X, y=None):
        sums = np.asarray(X).sum(axis=1)
        self.cut_ = self.fault * sums.mean()
        self.labels_ = (sums > self.cut_).astype(int)
        return self


AGNES = 'list(height = sort(agnes(dist(data), method = "flexible", par.method = 0.625)$height))'
HALVES = "s <- rowSums(data); list(cut = mean(s), labels = as.integer(s > mean(s)))"


class Plugin:
    def __init__(self, update, code):
        self.update, self.code = update, code

    @mixreg.hookimpl
    def mixreg_linkages(self):
        return [Linkage("stranger", self.update)]

    @mixreg.hookimpl
    def mixreg_methods(self):
        return [Method("Halves", Halves)]

    @mixreg.hookimpl
    def mixreg_r_twins(self):
        heights, settings = (Field("height", 1e-12),), {"linkage": "stranger"}
        return [
            RTwin("stranger", "HClust", AGNES, heights, packages=("cluster",), options=settings),
            RTwin("Halves", "Halves", self.code, (Field("cut", 1e-12), Field("labels"))),
        ]


@pytest.fixture
def plugin():
    """Registers the linkage "stranger" and the method Halves, each with its twin."""
    with ExitStack() as stack:

        def register(right=True, code=HALVES):
            update = flexible if right else nearly_flexible
            stack.enter_context(registry.registered(Plugin(update, code), "stranger"))

        yield register
