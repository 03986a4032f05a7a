"""A table made ready for EM, and the fit of one cell of the search."""

import math
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from mixreg import CovarianceModel
from mixreg.arrays import Bools, Floats, Ints
from mixreg.mixture.em import NoFit
from mixreg_gmm.covariance.models import SINGLE_NORMALS
from mixreg_gmm.covariance.prior import DataPrior
from mixreg_gmm.em import Control, Fit, continue_em, mixture_of, refit, run_each
from mixreg_gmm.kernels.strips import Strips
from mixreg_gmm.safeguards.scale import Scale, patience
from mixreg_gmm.starts.noise import box_volume
from mixreg_gmm.state import Moments, Parameters

_LEAST_SIZE = 0.01  # In rows. Only a prior lets a component live on so little.
_NO_ROWS = np.empty(0, np.int64)


class Refused(NoFit):
    """The fit exists, and R would keep it, but some component describes no real group."""

    def __init__(self, message: str, fit: Fit) -> None:
        super().__init__(message)
        self.fit = fit


class Problem:
    """Rows with positive weights and some observed value, and the settings of EM for them."""

    def __init__(
        self,
        rows: Strips,
        control: Control,
        *,
        names: list[str] | None = None,
        r_compat: bool = False,
        prior: bool = False,
    ) -> None:
        self.rows = rows
        self.values, self.weights = self.rows.values, self.rows.weights
        self.n, self.d = float(self.rows.n_observed), self.rows.n_columns
        self.names = names or [f"V{j + 1}" for j in range(self.d)]
        self.noise: Bools | None = None
        self.scale = None if r_compat else Scale.of(self.values, self.weights, control.n_jobs)
        self.control = control
        if self.scale:
            self.control = replace(
                control,
                unit=self.scale.unit,
                n_values=self.n * self.d,
                patience=patience(self.values),
                takes_lone_rows=True,
            )
        if prior:
            self.control = replace(self.control, prior=DataPrior.of(self.filled, self.weights))

    @property
    def as_in_r(self) -> bool:
        """Whether R's numbers were asked for. All of the default's corrections need `scale`."""
        return self.scale is None

    def add_noise(self, rows: Bools) -> None:
        """Add a noise component, in which ``rows`` start."""
        self.noise = rows
        self.control = replace(self.control, noise_volume=box_volume(self.filled, self.weights))

    def reduced(self, columns: Bools, weights: Floats | None) -> "Problem":
        """The same default problem on some columns, with other weights."""
        values = np.ascontiguousarray(self.values[:, columns])
        control = replace(self.control, prior=None, noise_volume=math.inf)
        problem = Problem(Strips(values, weights), control, prior=bool(self.control.prior))
        if self.noise is not None:
            problem.add_noise(self.noise)
        return problem

    def on(self, sample: Ints, certain: Ints = _NO_ROWS) -> "Problem":
        """The same problem on some rows: a ``sample`` that is weighted to stand for all the rest,
        and others that are ``certain`` to be in it."""
        positions = np.union1d(sample, certain)
        values, is_drawn = self.rows.take(positions), np.isin(positions, sample)
        weights = np.ones(len(positions)) if self.weights is None else self.weights[positions]
        used = ~np.isnan(values).all(axis=1)  # Chunks keep their empty rows.
        weights[is_drawn] *= (self.n - weights[~is_drawn].sum()) / weights[is_drawn & used].sum()
        part = copy(self)
        vars(part).pop("filled", None)
        part.rows = Strips(values[used], weights[used])
        part.values, part.weights = part.rows.values, part.rows.weights
        part.noise = None if self.noise is None else self.noise[positions]
        return part

    @property
    def resolution(self) -> float:
        """Runs of EM to one maximum can stop at log-likelihoods this far apart."""
        return float(10 * self.control.tol * self.n * self.d)

    @cached_property
    def filled(self) -> Floats:
        """`fill` of all the values."""
        return self.fill(self.values)

    def fill(self, values: Floats) -> Floats:
        """Rows with their gaps predicted from one normal. Only starts and priors use these."""
        if not np.isnan(values.min()):
            return values
        return Strips(values).evaluate(self._one_normal).expected

    @cached_property
    def _one_normal(self) -> Parameters:
        means, variances = np.nanmean(self.values, axis=0), np.nanvar(self.values, axis=0)
        variances = np.maximum(variances, np.square(1e-8 * means) + 1e-200)
        control = Control(unit=self.control.unit, n_jobs=self.control.n_jobs)
        with suppress(NoFit):
            if self.n > self.d:
                guess = mixture_of(np.ones(1), means[None], np.diag(variances)[None])
                return refit(SINGLE_NORMALS["XXX"], self.rows, guess, control).mixture
        return mixture_of(np.ones(1), means[None], variances[None])

    def ridged(self, control: Control) -> Control | None:
        """Settings under which a cluster may have just one of a column's two values.

        Such a column gets the variance of its rounding on top. None if there is no such column.
        """
        if self.scale is None or not self.scale.has_flags:
            return None
        return replace(control, ridge=self.n * self.scale.coarse * self.scale.steps**2 / 12)

    def model_for(self, model: CovarianceModel, g: int) -> CovarianceModel:
        """With one component and no noise, the models of one structure coincide."""
        return model.one_component or model if g == 1 and self.noise is None else model

    def maximiser(self, model: CovarianceModel, g: int) -> CovarianceModel:
        """The model whose M-step ends a fit: by default, the exact one."""
        model = self.model_for(model, g)
        return model if self.as_in_r else model.exact or model

    def n_parameters(self, model: CovarianceModel, g: int) -> int:
        """Covariances, means and proportions; noise adds its proportion and its volume."""
        if g == 0:
            return 1
        proportions = 0 if self.control.equal_proportions else g - 1
        noise = 0 if self.noise is None else 2
        return int(model.n_parameters(g, self.d) + g * self.d + proportions + noise)

    def bic(self, model: CovarianceModel, g: int, loglik: float) -> float:
        """2ℓ − df log n: higher is better."""
        return 2 * loglik - self.n_parameters(model, g) * math.log(self.n)

    def fit_each(
        self, models: Sequence[CovarianceModel], start: Moments, control: Control
    ) -> list[Fit | NoFit]:
        """`run_each`, with the default's corrections unless R's numbers were asked for."""
        fits = run_each(models, self.rows, start, control)
        if self.as_in_r or (len(start.centres) == 1 and self.noise is None):
            return fits
        return [fit if isinstance(fit, NoFit) else self._corrected(fit, control) for fit in fits]

    def _corrected(self, fit: Fit, control: Control) -> Fit | NoFit:
        if fit.model.exact is not None:
            with suppress(NoFit):
                further = continue_em(fit.model.exact, self.rows, fit, control)
                if further.loglik >= fit.loglik and not self._refusal(further):
                    return further
        return self._refusal(fit) or fit

    def _refusal(self, fit: Fit) -> Refused | None:
        assert self.scale is not None
        if fit.runs.least_sizes[fit.place] < _LEAST_SIZE * min(1.0, self.n / len(self.values)):
            return Refused("a component is empty", fit)
        spherical = fit.model.structure == "spherical" and self.d > 1
        column = self.scale.collapsed_column(fit.runs.least_variances[fit.place], spherical)
        if column is None:
            return None
        return Refused(f"a component is narrower than the rounding of {self.names[column]}", fit)
