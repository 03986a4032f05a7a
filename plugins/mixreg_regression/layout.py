"""Coefficients are reported in the terms' own units, and climb as those of whitened terms."""

from dataclasses import dataclass, field

import numpy as np

from mixreg import InputError
from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.layout import Layout


def whitening(matrix: Floats, shared: Bools, names: list[str]) -> Floats:
    """The T for which ``matrix @ T`` is orthonormal, and shared coefficients stay shared.

    For that, the shared terms are made orthogonal to the others, and not the reverse.
    """
    root = np.zeros((len(names), len(names)))
    root[: len(matrix)] = np.linalg.qr(matrix, mode="r") / np.sqrt(len(matrix))
    sizes = np.linalg.norm(root, axis=0)
    if len(repeats := np.flatnonzero(np.abs(root.diagonal()) <= 1e-10 * sizes)):
        j = repeats[0]
        parts = np.abs(np.linalg.solve(root[:j, :j], root[:j, j])) * sizes[:j]
        others = ", ".join(repr(names[i]) for i in np.flatnonzero(parts > 1e-6 * sizes[j]))
        raise InputError(
            f"The term {names[j]!r} is {f'collinear with {others}' if others else '0'} in the rows "
            "used, so its effect cannot be estimated. Leave it out."
        )
    order, transform = np.argsort(shared, kind="stable"), np.zeros(root.shape)
    transform[np.ix_(order, order)] = np.linalg.inv(np.linalg.qr(root[:, order], mode="r"))
    return transform


@dataclass(frozen=True)
class Whitened(Layout):
    """The free parameters behind a class's coefficients β are the γ of β = Tγ."""

    places: Ints = field(kw_only=True)
    """Classes x terms: where the coefficients are."""
    transform: Floats = field(kw_only=True)
    inverse: Floats = field(kw_only=True)

    def moved(self, point: Floats, step: Floats) -> Floats:
        moved = super().moved(point, step)
        moved[self.places] = point[self.places] + step[self.free[self.places]] @ self.transform.T
        return moved

    def to_roots(self, point: Floats) -> Floats:
        return super().to_roots(self._times(point, self.inverse))

    def from_roots(self, roots: Floats) -> Floats:
        return self._times(super().from_roots(roots), self.transform)

    def errors(self, point: Floats, covariance: Floats) -> Floats:
        errors, own = super().errors(point, covariance), self.free[self.places]
        blocks = self.transform @ covariance[own[:, :, None], own[:, None]] * self.transform
        errors[self.places] = np.sqrt(np.maximum(blocks.sum(axis=2), 0))
        return errors

    def _times(self, point: Floats, matrix: Floats) -> Floats:
        point = point.copy()
        point[self.places] = point[self.places] @ matrix.T
        return point
