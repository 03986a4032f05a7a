"""Fits each number of classes, tabulates the criteria, and lets BIC choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg.inference import bootstrap_lrt, criteria_row, criteria_table
from mixreg.rrandom import RRandom
from mixreg_lca import diagnostics
from mixreg_lca.class_model import ClassModel
from mixreg_lca.model import Model
from mixreg_lca.patterns import Patterns
from mixreg_lca.polca import polca_maximum
from mixreg_lca.starts import COMPARING_TOL, Maximum, maximise

MOST_SEARCHED = 15
PATIENCE = 2
"""The open search ends after this many models in a row fail to improve BIC."""
REPLICATE_STARTS = 20

Fitted = TypeVar("Fitted", bound=Model)


@dataclass(frozen=True)
class Settings:
    """An estimator's checked settings. ``counts`` is None for an open search."""

    counts: list[int] | None
    n_init: int
    max_iter: int
    tol: float
    n_replicates: int
    as_in_r: bool
    stream: RRandom
    n_jobs: int | None


@dataclass(frozen=True)
class Candidate(Generic[Fitted]):
    """One number of classes at its maximum, with `Model.evaluate`'s outputs."""

    model: Fitted
    maximum: Maximum
    outputs: Floats
    criteria: dict[str, float]


class Search(Generic[Fitted]):
    """The models that ``build`` makes for each number of classes, and the one that is chosen."""

    def __init__(self, build: Callable[[int], Fitted], settings: Settings) -> None:
        self.build, self.settings = build, settings
        # Under r_compat the stream must be left as poLCA leaves it.
        self.seed = 0 if settings.as_in_r else int(settings.stream.generator().integers(2**63))
        self.notes: list[str] = []
        self.candidates: dict[int, Candidate[Fitted]] = {}
        rows = build(1).patterns
        # Without covariates, more of the rows are alike.
        self.tallied: Patterns = rows
        if rows.design.size:
            self.tallied = rows.with_design(rows.design[:, :0]).distinct()[0]
        if settings.counts is None:
            self._search_upwards()
        else:
            self._fit_given(settings.counts)
        if settings.n_replicates:
            self._add_tests()

    @property
    def best(self) -> Candidate[Fitted]:
        """The lowest BIC among the identified models, or the only model that was asked for."""
        return min(
            self.candidates.values(),
            key=lambda each: (not each.criteria["identified"], each.criteria["BIC"]),
        )

    @property
    def table(self) -> pd.DataFrame:
        return criteria_table({count: each.criteria for count, each in self.candidates.items()})

    def _search_upwards(self) -> None:
        for count in range(1, MOST_SEARCHED + 1):
            if not self._is_identified(count):
                self.notes.append(f"The data cannot identify {count} classes, so the search ended.")
                return
            self.candidates[count] = self._fit(count, identified=True)
            if count >= self.best.model.n_classes + PATIENCE:
                return
        self.notes.append(f"The search ended at {MOST_SEARCHED} classes; n_classes can go further.")

    def _fit_given(self, counts: list[int]) -> None:
        identified = {count: self._is_identified(count) for count in counts}
        if len(counts) > 1 and not any(identified.values()):
            raise InputError(
                f"The data cannot identify {counts[0]} or more classes. Fit fewer, or add items."
            )
        self.candidates = {count: self._fit(count, identified[count]) for count in counts}
        if not self.best.criteria["identified"]:
            self.notes.append(
                f"The data cannot identify {counts[0]} classes: other estimates fit equally well, "
                "so these and their standard errors should not be interpreted."
            )

    def _is_identified(self, count: int) -> bool:
        model = self.build(count)
        enough_rows = count == 1 or model.n_parameters <= model.patterns.weights.sum()
        return enough_rows and diagnostics.is_identified(model.on(self.tallied))

    def _fit(self, count: int, identified: bool) -> Candidate[Fitted]:
        model, settings = self.build(count), self.settings
        n_starts = settings.n_init if count > 1 else 1
        if settings.as_in_r and isinstance(model, ClassModel):
            best = polca_maximum(model, settings.stream, n_starts, settings.max_iter, settings.tol)
        else:
            # A number of classes has its own draws, whichever others are tried.
            starts = model.random_starts(np.random.default_rng([self.seed, count]), n_starts)
            best = maximise(model, starts, settings.max_iter, settings.tol, settings.n_jobs)
            best = replace(best, point=model.in_order(best.point))
        loglik, row_logliks, outputs = model.evaluate(best.point)
        if best.earlier_point is not None:
            outputs = model.evaluate(best.earlier_point)[2]
        weights, posteriors = model.patterns.weights, model.posteriors(outputs)
        if isinstance(model, ClassModel) and model.n_terms:
            plain = model.on(self.tallied)
            shares = posteriors[0] @ weights / weights.sum()
            row_logliks = plain.evaluate(model.without_covariates(best.point, shares))[1]
        waves = [criteria_row(loglik, model.n_parameters, wave.T, weights) for wave in posteriors]
        criteria = waves[0] | {
            "entropy": float(np.mean([wave["entropy"] for wave in waves])),
            "smallest": min(wave["smallest"] for wave in waves),
            **diagnostics.pattern_statistics(model.on(self.tallied), row_logliks),
            "df": diagnostics.residual_df(model),
            "recurred": best.n_recurred,
            "identified": identified,
        }
        if not best.converged:
            self.notes.append(
                f"With {count} classes the fit had not converged after {best.n_iter:,} steps. "
                "Raise max_iter."
            )
        return Candidate(model, replace(best, loglik=loglik), outputs, criteria)

    def _add_tests(self) -> None:
        for count, larger in self.candidates.items():
            larger.criteria["LR"] = larger.criteria["bootstrap_p"] = np.nan
            if count > 1 and larger.criteria["identified"]:
                null = self.candidates.get(count - 1) or self._fit(count - 1, identified=True)
                test = bootstrap_lrt(
                    null.maximum.loglik,
                    larger.maximum.loglik,
                    _replicate(null, larger, self.settings.max_iter),
                    self.settings.n_replicates,
                    random_state=self.settings.stream,
                    n_jobs=self.settings.n_jobs,
                    label=f"Bootstrap test of {count - 1} against {count} classes",
                )
                larger.criteria["LR"], larger.criteria["bootstrap_p"] = test.statistic, test.p_value


def _replicate(
    null: Candidate[Fitted], larger: Candidate[Fitted], max_iter: int
) -> Callable[[np.random.Generator], tuple[float, float]]:
    """Simulates from the null fit. The null starts at the truth; the larger needs many starts."""
    small, large = (each.model.whitened(each.maximum.point) for each in (null, larger))

    def replicate(generator: np.random.Generator) -> tuple[float, float]:
        rows = small[0].simulate(small[1], generator)
        logliks = []
        for (model, fitted), n_random in ((small, 1), (large, REPLICATE_STARTS - 1)):
            starts = np.vstack([fitted, model.random_starts(generator, n_random)])
            logliks.append(maximise(model.on(rows), starts, max_iter, COMPARING_TOL).loglik)
        return logliks[0], max(logliks)

    return replicate
