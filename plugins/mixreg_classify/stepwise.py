"""Stepwise choice of variables by Wilks' lambda."""

import numpy as np
from scipy import special

from mixreg import InputError
from mixreg.arrays import Floats
from mixreg.compute.parallel import stop_if_cancelled
from mixreg_classify.covariances import Classes, is_rounding

TO_ENTER = 0.05
"""Shared among the candidates of a step, or chance would pick some from a thousand."""
TO_STAY = 0.10
_TOLERANCE = 1e-6  # The least share of a candidate's variance that the chosen ones leave.


def choose_variables(classes: Classes, most: int) -> list[int]:
    """Columns in order of entry: the best one, then others while they are significant."""
    n, n_classes = len(classes.values), len(classes.sizes)
    within = _Unexplained(classes.residuals())
    total = _Unexplained(classes.values - classes.sizes @ classes.means / n)
    usable = ~is_rounding(np.sqrt(within.full / n), np.abs(classes.means).max(axis=0))
    if not usable.any():
        raise InputError("Every column is constant within the classes, so none can be chosen.")

    def p_value(ratio: float, n_others: int) -> float:
        """Of the partial F test, where ``ratio`` is total over within-class residual squares."""
        df = n - n_classes - n_others
        return float(special.fdtrc(n_classes - 1, df, max(0, ratio - 1) * df / (n_classes - 1)))

    chosen: list[int] = []
    while len(chosen) < most:
        stop_if_cancelled()
        candidates = np.flatnonzero(usable & (within.left > _TOLERANCE * within.full))
        if not len(candidates):
            break
        ratios = total.left[candidates] / within.left[candidates]
        if chosen and p_value(ratios.max(), len(chosen)) > TO_ENTER / len(candidates):
            break
        chosen.append(int(candidates[ratios.argmax()]))
        for side in (within, total):
            side.explain_by(chosen)
        ratios = total.given_the_others() / within.given_the_others()
        if len(chosen) > 2 and p_value(ratios.min(), len(chosen) - 1) > TO_STAY:
            chosen.pop(ratios.argmin())
            for side in (within, total):
                side.explain_by(chosen)
    return chosen


class _Unexplained:
    """Each column's sum of squares after regression on the chosen columns."""

    def __init__(self, centred: Floats) -> None:
        self._centred = centred
        self._products: dict[int, Floats] = {}
        self.full = self.left = np.einsum("ij,ij->j", centred, centred)

    def explain_by(self, chosen: list[int]) -> None:
        for j in {*chosen} - {*self._products}:
            self._products[j] = self._centred[:, j] @ self._centred
        products = np.array([self._products[j] for j in chosen])
        self._whitener = np.linalg.inv(np.linalg.cholesky(products[:, chosen]))
        self.left = self.full - np.square(self._whitener @ products).sum(axis=0)

    def given_the_others(self) -> Floats:
        """For each chosen column, what the other chosen ones leave of it."""
        return np.asarray(1 / np.square(self._whitener).sum(axis=0))
