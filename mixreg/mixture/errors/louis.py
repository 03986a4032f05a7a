"""Scores and the observed information, from the derivatives of each class's log density."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.inference import logit
from mixreg.mixture.membership import ClassModel
from mixreg.mixture.model import Coded

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Differentiable(ClassModel[Coded]):
    """Derivatives are in the free parameters, as if the classes shared none."""

    @property
    @abstractmethod
    def class_places(self) -> Sequence[Ints]:
        """For each class, where its own parameters are in a point."""

    @abstractmethod
    def class_scores(self, point: Floats, rows: Coded) -> Sequence[Floats]:
        """For each class, parameters x rows: the slopes of its log density."""

    @abstractmethod
    def add_curvature(self, point: Floats, rows: Coded, z: Floats, out: Floats) -> None:
        """Add minus the slopes of Σ z·`class_scores` to entries x entries."""

    @cached_property
    def ties(self) -> Floats:
        """Free parameters x entries: 1 where the one moves the other."""
        return np.equal.outer(np.arange(self.layout.n_free), self.layout.free).astype(np.float64)

    def scores(self, point: Floats, rows: Coded, outputs: Floats) -> Floats:
        own = np.empty((len(self.split(point)[0]), len(rows)))
        for k, slopes in enumerate(self.class_scores(point, rows)):
            own[self.class_places[k]] = slopes * outputs[k]
        of_membership = self.membership_scores(point, rows, outputs)
        ties = self.ties[: self.layout.n_free - len(of_membership), : len(own)]
        return np.vstack([ties @ own, of_membership])

    def information(self, point: Floats, outputs: Floats) -> Floats:
        """That of the complete data, less the variance of its scores (Louis 1982)."""
        total = np.zeros((len(point), len(point)))
        logits = np.arange(len(self.split(point)[0]), len(point)).reshape(self.n_classes, -1)
        others = np.ix_(logits[1:].ravel(), logits[1:].ravel())
        for first in range(0, len(self.rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            rows, z = self.rows.take(part), outputs[:, part]
            design = rows.design if self.n_terms else np.ones((len(rows), 1))
            if self.n_classes > 1:
                total[others] += logit.curvature(design, self.priors(point, rows), rows.weights)
            self.add_curvature(point, rows, z * rows.weights, total)
            means, roots = np.empty((len(point), len(rows))), np.sqrt(rows.weights)
            for k, slopes in enumerate(self.class_scores(point, rows)):
                at = np.append(self.class_places[k], logits[k])
                own = np.vstack([slopes, design.T]) * roots
                means[at] = weighted = own * z[k]
                total[np.ix_(at, at)] -= weighted @ own.T
            total += means @ means.T
        return np.asarray(self.ties @ total @ self.ties.T)
