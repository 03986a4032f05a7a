"""Relates classes to other variables, correcting for rows that were assigned to the wrong class.

With D[k, s] the probability that a member of class k is assigned to s, BCH weights a row by its
row of D⁻¹ (Bolck, Croon and Hagenaars 2004), and ML treats the assigned class as an indicator
with error rates D (Vermunt 2010). Standard errors are the sandwich of all three steps' equations.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Bools, Floats
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.errors import InputError
from mixreg.inference import logit
from mixreg.inference.outcomes import Adjusted, Outcome, OutcomeModel, memberships
from mixreg.inference.results import StepThree
from mixreg.inference.survey import Survey
from mixreg.limits import require_memory
from mixreg.mixture.em import Iterate, em
from mixreg.settings import choice

METHODS = ("BCH", "ML")
_MOST_ITERATIONS = 5000


class ThreeStep:
    """The rows of a fitted mixture, each assigned to its most probable class.

    ``posteriors`` is n x K, and ``index`` labels its rows. ``weights`` count rows, unless
    ``sampling_weights``; a ``survey`` replaces both. ``first_step(c)`` takes an n x K array and
    returns, for each row, how much one more copy of it would change Σ c·posteriors by moving the
    mixture's parameters.
    Without it those parameters count as known, and intervals are too short for blurred classes.
    """

    def __init__(
        self,
        posteriors: Floats,
        weights: Floats | None = None,
        *,
        index: pd.Index | None = None,
        sampling_weights: bool = False,
        first_step: Callable[[Floats], Floats] | None = None,
        survey: Survey | None = None,
    ) -> None:
        n, self.n_classes = posteriors.shape
        if self.n_classes < 2:
            raise InputError("Three-step analysis compares classes, and the model has only one.")
        self.posteriors, self.first_step = posteriors, first_step
        self.index = pd.RangeIndex(n) if index is None else index
        self.survey = survey or Survey(np.ones(n) if weights is None else weights, sampling_weights)
        self.weights = self.survey.weights
        self.assigned = posteriors.argmax(axis=1)
        joint = (posteriors.T * self.weights) @ np.eye(self.n_classes)[self.assigned]
        if np.linalg.cond(joint) > 1e10:
            raise InputError(
                f"Class {joint.sum(axis=0).argmin() + 1} is the most probable class of no row, or "
                "cannot be told from another, so three-step analysis fails. Fit fewer classes."
            )
        self.sizes = joint.sum(axis=1)
        self.error_rates: Floats = joint / self.sizes[:, None]

    @one_blas_thread()
    def covariates(self, covariates: Any, method: str = "ML") -> StepThree:
        """The log-odds of each class against the first. Rows with a gap are left out."""
        from scipy.optimize import minimize

        by_likelihood = choice("method", method, METHODS) == "ML"
        frame = variables.beside(covariates, self.index, "covariates")
        rows = variables.present(frame) & (self.weights > 0)
        levels = logit.covariate_levels(frame, rows)
        self._require_room(self.n_classes * (1 + len(logit.terms(levels))))
        raw, weights = logit.design_matrix(frame[rows], levels), self.weights[rows]
        transform = logit.whitener(raw, weights, levels)
        design, assigned, shares = raw @ transform, self.assigned[rows], weights / weights.sum()

        def state(flat: Floats, rates: Floats = self.error_rates) -> tuple[Floats, Floats]:
            priors = logit.class_priors(design, flat.reshape(self.n_classes - 1, -1))
            return priors, memberships(rates, assigned, priors if by_likelihood else None)

        def equations(flat: Floats, rates: Floats) -> Floats:
            priors, members = state(flat, rates)
            return np.asarray(((members - priors)[:, 1:].T * weights @ design).ravel())

        def loss(flat: Floats) -> tuple[float, Floats]:
            priors, members = state(flat)
            if by_likelihood:
                fit = np.log((priors * self.error_rates.T[assigned]).sum(axis=1) + 1e-300)
            else:
                fit = (members * np.log(priors + 1e-300)).sum(axis=1)
            return -shares @ fit, -equations(flat, self.error_rates) / weights.sum()

        def hessian(flat: Floats) -> Floats:
            priors, members = state(flat)
            lost = logit.curvature(design, members, shares) if by_likelihood else 0
            return logit.curvature(design, priors, shares) - lost

        start = np.zeros((self.n_classes - 1) * design.shape[1])
        limits: Any = {"gtol": 1e-10, "maxiter": 200}
        found = minimize(loss, start, jac=True, hess=hessian, method="trust-exact", options=limits)
        if not by_likelihood and np.abs(found.jac).max() > 1e-6:
            raise InputError(
                "BCH has no solution: its weights give a class a negative share at some values "
                "of the covariates. Use the ML method."
            )
        priors, members = state(found.x)
        own = (members - priors)[:, 1:, None] * design[:, None, :]
        result = logit.coefficient_tables(
            found.x.reshape(self.n_classes - 1, -1),
            self._covariance(equations, found.x, rows, own),
            transform,
            levels,
            logit.undetermined(hessian(found.x) * weights.sum(), transform),
            survey_df=self.survey.df,
        )
        result.tests["rows"] = int(rows.sum())
        return result

    @one_blas_thread()
    def outcomes(self, outcomes: Any, method: str = "BCH", *, adjust: Any = None) -> StepThree:
        """Each class's mean of a measurement, or its share in each category of anything else.

        Outcomes are taken one at a time, each on the rows that have it. ML takes a measurement
        to be normal within classes, unless it has two values. With covariates in ``adjust``, BCH
        gives what each class would have if its covariates were those of the whole sample.
        """
        by_likelihood = choice("method", method, METHODS) == "ML"
        frame, known = variables.beside(outcomes, self.index, "outcomes"), self.weights > 0
        if adjust is not None:
            if by_likelihood:
                raise InputError("Outcomes are adjusted for covariates by BCH. Leave method out.")
            adjust = variables.beside(adjust, self.index, "adjust")
            known &= variables.present(adjust)
        results = []
        for _, column in frame.items():
            outcome = Outcome(column, rows := known & variables.present(column.to_frame()))
            if len(absent := np.setdiff1d(np.arange(self.n_classes), self.assigned[rows])):
                raise InputError(
                    f"No row of class {absent[0] + 1} has a value of {column.name!r}, so the "
                    "classes cannot be compared on it. Leave it out."
                )
            if adjust is None:
                found = self._means(outcome, rows, by_likelihood)
            else:
                others = [name for name, each in adjust.items() if not each.equals(column)]
                found = self._adjusted_means(outcome, rows, adjust[others])
            table, test, pairs = outcome.compared(*found, self.survey.df)
            results.append((table, test | {"rows": int(rows.sum())}, pairs))
        tables, tests, differences = zip(*results, strict=True)
        joint = pd.DataFrame(list(tests), frame.columns.rename("outcome"))
        return StepThree(pd.concat(tables), joint, pairs=pd.concat(differences), df=self.survey.df)

    def _adjusted_means(
        self, outcome: Outcome, rows: Bools, covariates: pd.DataFrame
    ) -> tuple[Floats, Floats]:
        levels, weights = logit.covariate_levels(covariates, rows), self.weights[rows]
        raw = logit.design_matrix(covariates[rows], levels)
        design = raw @ logit.whitener(raw, weights, levels)
        model = Adjusted(outcome, design[:, 1:], self.assigned[rows], self.n_classes)
        self._require_room(model.size)
        point, means = model.solve(self.error_rates, weights), slice(model.n_coefficients, None)
        own = model.terms(point, self.error_rates)
        covariance = self._covariance(lambda *at: weights @ model.terms(*at), point, rows, own)
        return point[means].reshape(-1, self.n_classes), covariance[means, means]

    def _means(self, outcome: Outcome, rows: Bools, by_likelihood: bool) -> tuple[Floats, Floats]:
        """Labels x classes of the features' means, and their covariance."""
        assigned, weights, features = self.assigned[rows], self.weights[rows], outcome.features
        self._require_room(self.n_classes * (1 + features.shape[1]))
        model = OutcomeModel(outcome, self.error_rates, assigned, weights)

        def members(table: Floats, rates: Floats) -> Floats:
            return memberships(rates, assigned, model.joint(table) if by_likelihood else None)

        def equations(flat: Floats, rates: Floats) -> Floats:
            table = flat.reshape(self.n_classes, -1)
            sums = members(table, rates).T @ model.weighted
            expected = np.hstack([weights.sum() * table[:, :1], sums[:, :1] * table[:, 1:]])
            return np.asarray((sums - expected).ravel())

        def settled(before: Iterate, now: Iterate) -> bool:
            return bool(np.abs(now.point - before.point).max() < 1e-11)

        known = self.sizes[None] if by_likelihood else None
        table = model.m_step(memberships(self.error_rates, assigned, known))
        if by_likelihood:
            table = em(model, table, _MOST_ITERATIONS, settled)[1].point
        each = members(table, self.error_rates)[:, :, None]
        own = [each - table[:, :1], each * (features[:, None, :] - table[:, 1:])]
        covariance = self._covariance(equations, table.ravel(), rows, np.concatenate(own, axis=2))

        places = np.arange(table.size).reshape(table.shape).T[1 : 1 + len(outcome.labels)]
        return table.ravel()[places], covariance[np.ix_(places.ravel(), places.ravel())]

    def _require_room(self, n_parameters: int) -> None:
        needed = 32 * len(self.weights) * (n_parameters + self.error_rates.size)
        require_memory(needed, "Three-step analysis", "Use fewer rows or variables.")

    def _covariance(
        self,
        equations: Callable[[Floats, Floats], Floats],
        estimates: Floats,
        rows: Bools,
        own: Floats,
    ) -> Floats:
        """For estimates that make ``equations(estimates, error rates)`` zero.

        Those are weighted sums over ``rows``, and ``own`` holds each row's terms.
        """
        size = len(estimates)

        def total(point: Floats) -> Floats:
            return equations(point[:size], point[size:].reshape(self.error_rates.shape))

        point = np.concatenate([estimates, self.error_rates.ravel()])
        steps = 1e-6 * np.eye(len(point))
        slopes = np.array([(total(point + step) - total(point - step)) / 2e-6 for step in steps])
        influence = self._influence_on_rates @ slopes[size:]
        influence[rows] += own.reshape(-1, size)
        influence = influence @ np.linalg.pinv(slopes[:size])
        return self.survey.covariance(influence)

    @cached_property
    def _influence_on_rates(self) -> Floats:
        """n x K²: the change in each error rate from one more copy of a row."""
        influence = np.empty((len(self.weights), self.n_classes, self.n_classes))
        for k, s in np.ndindex(self.n_classes, self.n_classes - 1):
            deviations = ((self.assigned == s) - self.error_rates[k, s]) / self.sizes[k]
            influence[:, k, s] = self.posteriors[:, k] * deviations
            if self.first_step is not None:
                loadings = np.zeros(self.posteriors.shape)
                loadings[:, k] = self.weights * deviations
                influence[:, k, s] += self.first_step(loadings)
        influence[:, :, -1] = -np.einsum("iks->ik", influence[:, :, :-1])  # Rates add up to 1.
        return influence.reshape(len(influence), -1)
