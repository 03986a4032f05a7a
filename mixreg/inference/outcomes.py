"""An outcome's distribution in each class, and how the classes differ in it."""

from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.inference.wald import (
    critical,
    holm,
    interval_table,
    probability_bounds,
    standard_errors,
    two_sided_p,
    wald_test,
)


class Outcome:
    """An outcome as features whose class means settle its distribution."""

    def __init__(self, column: pd.Series, rows: Bools) -> None:
        self.name, self.centre, self.scale = column.name, 0.0, 1.0
        n_values = column[rows].nunique()
        if n_values < 2:
            raise InputError(f"Outcome {self.name!r} does not vary in the rows used. Leave it out.")
        self.is_normal = variables.holds_numbers(column) and n_values > 2
        if self.is_normal:
            values = variables.measurements(column)[rows]
            self.centre, self.scale, self.labels = values.mean(), values.std(), ["mean"]
            self.features = ((values[:, None] - self.centre) / self.scale) ** [1, 2]
        else:
            categories = variables.find_categories(column, rows)
            codes = variables.category_codes(column[rows], categories)
            self.labels = [str(category) for category in categories]
            self.features = np.eye(len(categories))[codes]

    def densities(self, means: Floats) -> Floats:
        """n x K, up to a factor for each row."""
        if not self.is_normal:
            return np.asarray(self.features @ means.T)
        variances = means[:, 1:] - means[:, :1] ** 2
        if variances.min() < 1e-5:
            raise InputError(
                f"Outcome {self.name!r} has next to no spread in class {variances.argmin() + 1}, "
                "so the ML method's normal model fails. Use BCH, or make the column categorical."
            )
        logs = -0.5 * ((self.features[:, 0] - means[:, :1]) ** 2 / variances + np.log(variances))
        return np.asarray(np.exp(np.maximum(logs - logs.max(axis=0), -600)).T)

    def compared(
        self, means: Floats, covariance: Floats, df: int | None
    ) -> tuple[pd.DataFrame, dict[str, float], pd.DataFrame]:
        """From labels x classes of means of the features: their table, the test that all classes
        are equal, and each pair's difference."""
        (n_labels, k), covariance = means.shape, covariance * self.scale**2
        estimates = self.centre + self.scale * means.ravel()
        index = self._index(k, range(n_labels), np.arange(k)[None])
        table = interval_table(estimates, errors := standard_errors(covariance), index, df)
        if not self.is_normal:  # On the log-odds, unless BCH's share is not inside 0 to 1.
            bounds = probability_bounds(estimates, critical(df) * errors).T
            sides = ["lower", "upper"]
            table[sides] = np.where(np.isnan(bounds), table[sides].clip(0, 1), bounds)

        # The first category's share follows from the others'. Of two, it would only repeat them.
        free = np.kron(np.eye(n_labels)[min(1, n_labels - 1) :], np.eye(k)[1:] - np.eye(k)[0])
        test = wald_test(free @ estimates, free @ covariance @ free.T, df)
        pairs, first = np.array(np.triu_indices(k, 1)), int(n_labels == 2)
        contrasts = np.kron(np.eye(n_labels)[first:], np.subtract(*np.eye(k)[pairs]))
        index = self._index(k, range(first, n_labels), pairs)
        gaps, errors = contrasts @ estimates, standard_errors(contrasts @ covariance @ contrasts.T)
        p = two_sided_p(gaps, errors, df)
        return table, test, interval_table(gaps, errors, index, df).assign(p=p, p_holm=holm(p))

    def _index(self, k: int, labels: range, classes: Ints) -> pd.MultiIndex:
        """Each of ``labels`` with each column of ``classes``: a class, or a pair of them."""
        values = np.repeat(labels, classes.shape[1])
        levels: Any = [[self.name], self.labels, *[range(1, k + 1)] * len(classes)]
        codes: Any = [0 * values, values, *np.tile(classes, len(labels))]
        names = ["outcome", "value", "class", "minus"][: len(levels)]
        return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


class OutcomeModel:
    """The assigned class and one outcome, as a mixture. A point has a row for each class: its
    share, then its means of the features."""

    def __init__(self, outcome: Outcome, rates: Floats, assigned: Any, weights: Floats) -> None:
        self.outcome, self.weights, self.rates = outcome, weights, rates.take(assigned, axis=1)
        self.weighted = np.column_stack([weights, outcome.features * weights[:, None]])

    def joint(self, point: Floats) -> Floats:
        return np.asarray(point[:, 0] * self.outcome.densities(point[:, 1:]))

    def e_step(self, point: Floats) -> tuple[float, Floats]:
        """The densities' factors change with the point, so no log-likelihood is given."""
        products = self.rates * self.joint(point).T
        return 0.0, (products / products.sum(axis=0)).T

    def m_step(self, stats: Floats, previous: Floats | None = None) -> Floats:
        sums = stats.T @ self.weighted
        return np.hstack([sums[:, :1] / self.weights.sum(), sums[:, 1:] / sums[:, :1]])


class Adjusted:
    """A regression of the outcome on the class and covariates, with slopes that classes share:
    linear for a measurement, and a multinomial logit for categories.

    A point holds (classes + covariates) x equations of coefficients, and then labels x classes of
    the mean prediction if every row were in that class.
    """

    def __init__(
        self, outcome: Outcome, covariates: Floats, assigned: Ints, n_classes: int
    ) -> None:
        self.outcome, self.assigned = outcome, assigned
        self.values = outcome.features[:, : len(outcome.labels)]
        self.designs = [
            np.hstack([np.tile(own, (len(covariates), 1)), covariates]) for own in np.eye(n_classes)
        ]
        self.n_equations = max(1, len(outcome.labels) - 1)
        self.n_coefficients = self.designs[0].shape[1] * self.n_equations
        self.size = self.n_coefficients + len(outcome.labels) * n_classes

    def terms(self, point: Floats, rates: Floats) -> Floats:
        """Rows x entries: each row's part in the equations, under BCH's weights."""
        coefficients = point[: self.n_coefficients].reshape(-1, self.n_equations)
        members, scores, predictions = memberships(rates, self.assigned, None), 0.0, []
        for design, weights in zip(self.designs, members.T, strict=True):
            if self.outcome.is_normal:
                predictions.append(design @ coefficients)
            else:
                predictions.append(logit.class_priors(design, coefficients.T))
            residuals = (self.values - predictions[-1])[:, -self.n_equations :]
            scores = scores + design[:, :, None] * (residuals * weights[:, None])[:, None]
        means = np.stack(predictions, axis=2).reshape(len(members), -1)
        return np.hstack(
            [np.reshape(scores, (len(members), -1)), means - point[self.n_coefficients :]]
        )

    def solve(self, rates: Floats, weights: Floats) -> Floats:
        """The point at which the weighted terms add up to zero."""
        from scipy.optimize import root

        def equations(point: Floats) -> Floats:
            return np.asarray(weights @ self.terms(point, rates) / weights.sum())

        found = root(equations, np.zeros(self.size))
        if not np.abs(found.fun).max() < 1e-7:
            raise InputError(
                f"Outcome {self.outcome.name!r} cannot be adjusted for the covariates, as BCH "
                "leaves some class without one of its values. Merge its rare values."
            )
        return np.asarray(found.x)


def memberships(rates: Floats, assigned: Any, joint: Floats | None) -> Floats:
    """n x K: BCH weights, or posteriors given the assigned class and the ``joint`` densities."""
    if joint is None:
        return np.asarray(np.linalg.inv(rates).take(assigned, axis=0))
    products = rates.take(assigned, axis=1) * joint.T
    return np.asarray((products / products.sum(axis=0)).T)
