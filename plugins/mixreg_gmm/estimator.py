"""`Mclust`: the Gaussian mixture that BIC chooses."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Bools, Floats, Ints
from mixreg.chunked.clusterer import ChunkedClusterer
from mixreg.inputs import is_chunked
from mixreg.limits import require_memory
from mixreg.parallel import one_blas_thread
from mixreg.references import Reference
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import choice, positive_number, repeats, whole_number
from mixreg_gmm import grid, noise
from mixreg_gmm.atoms import discount_atoms, discount_rounding
from mixreg_gmm.chunked import ChunkedRows
from mixreg_gmm.describe import describe_fit, differences_from_r
from mixreg_gmm.em import Control, width_of
from mixreg_gmm.problem import Problem
from mixreg_gmm.record import SearchedMixture
from mixreg_gmm.rows import Rows
from mixreg_gmm.search import Search, run_searches
from mixreg_gmm.starts import INITS, Starter


class Mclust(SearchedMixture, ChunkedClusterer):
    """The search over covariance models and numbers of components, as in R's mclust.

    Parameters
    ----------
    n_components : the number of components, or several to choose from; 1 to 9 if not given
    models : a covariance model such as VVV, or several; all that suit the table if not given
    criterion : BIC or ICL
    init : the start: SVD or VARS (mclust's trees), kmeans, random, or in Python a group
        for each row
    n_init : the number of starts for each cell; those after the first are k-means and random
    tol : EM stops when the log-likelihood changes by this share
    max_iter : the most iterations of EM
    prior : use mclust's conjugate prior, which keeps covariances from becoming singular
    noise : add a uniform component for outliers; in Python, also the rows that start in it
    equal_proportions : give every component the same proportion
    bootstrap : replicates for the likelihood-ratio test of the number of components; 0 for none
    standardize : fit z-scores
    r_compat : give R's result to the digit, without mixreg's corrections
    random_state : the seed, as in R's set.seed; mclust's start uses it above 2,000 rows
    n_jobs : the number of threads; all cores if not given

    Attributes
    ----------
    model_name_, n_components_, loglik_, n_parameters_, bic_, icl_, n_iter_ : the chosen fit.
    bic_table_, icl_table_ : every cell, higher being better; NaN where there is no fit.
    failures_ : for each such (G, model), the reason.
    maxima_ : the log-likelihoods that the chosen cell's starts reached, and how often.
    weights_, means_, covariances_ : G, G x d and G x d x d.
    variances_ : G x d, their diagonals.
    uncertainty_ : for each row, 1 minus its largest posterior probability.
    """

    schema = Schema(
        parameters="n_incomplete_ n_observations_ model_description_ ridged_ differences_ "
        "smallest_start_groups_ analyses_ analysis_notes_",
        results="model_name_ loglik_ n_parameters_ bic_ icl_ bic_table_ icl_table_ failures_ "
        "maxima_",
        rows="start_moments_ best_by_count_ init noise",
    )
    state_version = 2  # It may hold variances_ in place of covariances_; 1 needs no upgrade.
    plots: ClassVar[Mapping[str, Reference]] = {
        **SearchedMixture.plots,
        "bic": "mixreg_gmm.search_plots:draw_bic",
        "icl": "mixreg_gmm.search_plots:draw_icl",
        "iterations": "mixreg_gmm.search_plots:draw_iterations",
    }

    def __init__(
        self,
        n_components: Any = None,
        models: Any = None,
        *,
        criterion: str = "BIC",
        init: Any = "SVD",
        n_init: int = 1,
        tol: float = 1e-5,
        max_iter: int = 10_000,
        prior: bool = False,
        noise: Any = False,
        equal_proportions: bool = False,
        bootstrap: int = 0,
        standardize: bool = False,
        r_compat: bool = False,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.models = models
        self.criterion = criterion
        self.init = init
        self.n_init = n_init
        self.tol = tol
        self.max_iter = max_iter
        self.prior = prior
        self.noise = noise
        self.equal_proportions = equal_proportions
        self.bootstrap = bootstrap
        self.standardize = standardize
        self.r_compat = r_compat
        self.random_state = random_state
        self.n_jobs = n_jobs

    @one_blas_thread()
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        outcomes: Any = None,
    ) -> Self:
        """Search for the best mixture. A ``sample_weight`` of 2 counts as two rows.

        ``covariates`` and ``outcomes`` do not enter the fit: `three_step` relates them to the
        clusters afterwards, by ML and BCH, and the summary shows the result.
        """
        with_noise = self.noise is not False and self.noise is not None
        if with_noise and (self.bootstrap or covariates is not None or outcomes is not None):
            raise InputError(
                "The bootstrap test and three-step analysis need a mixture without a noise "
                "component. Leave one or the other out."
            )
        used: Bools | slice = slice(None)
        if is_chunked(X):
            chunks, values = self.read_chunks(
                X,
                standardize=self.standardize,
                allow_gaps=not self.r_compat,
                sample_weight=sample_weight is not None,
                prior=self.prior,
                noise=with_noise,
                bootstrap=self.bootstrap,
                covariates=covariates is not None,
                outcomes=outcomes is not None,
                init=not isinstance(self.init, str),
            )
            self.n_incomplete_ = chunks.n_incomplete
            problem = self._problem_of(ChunkedRows(chunks, values))
        else:
            values = self.read_training(
                X, standardize=self.standardize, allow_gaps=True, sample_weight=sample_weight
            )
            problem, used = self._problem(values)
        if with_noise:
            problem.add_noise(
                noise.starting_rows(self.noise, problem.filled, self.data_.index, used)
            )
        search = self._search(problem, used, self.models)
        # If only one column is left, the models that were asked for do not suit it.
        discount_atoms(
            search,
            problem,
            lambda rest: self._search(rest, used, self.models if rest.d > 1 else None),
        )
        discount_rounding(search, problem)
        if search.winner is None:
            reasons = Counter(cell.failure for cell in search.cells.values())
            raise InputError(
                f"No model has a fit to these {problem.n:g} rows: {'; '.join(reasons)}. "
                'Try fewer components, other models, init="kmeans" or prior=True, and drop any '
                "column that is a combination of others."
            )
        self._store_search(search, search.winner, problem)
        self._store_fit(search.winner, problem)
        self.differences_ = differences_from_r(search, search.winner, problem)
        rows = problem.rows if len(problem.rows) >= len(values) else Rows(values)
        labels, self.uncertainty_ = rows.classify(search.winner.fit.mixture, self.n_jobs)
        self.set_labels(labels, self.n_components_)
        self._analyse(covariates, outcomes)
        return self

    def summary(self) -> Summary:
        """The chosen model, its clusters and the runners-up."""
        return describe_fit(self, super().summary())

    def plot_kinds(self) -> list[str]:
        """The plots of a report. `plot` draws any of `plots` on request."""
        picture, *others = super().plot_kinds()
        return [picture, *[self.criterion.lower()] * (self.bic_table_.size > 1), *others]

    def predict(self, X: Any) -> Any:
        """The most probable component of each row, from 0, or -1 for noise; lazy for Dask."""
        return self.predict_chunks(X) if is_chunked(X) else super().predict(X)

    def training_values(self) -> Floats:
        if self.is_sampled:
            raise InputError("This analysis needs every row in memory, and the fit was to chunks.")
        return super().training_values()

    def problem(self) -> Problem:
        problem, _ = self._problem(self.training_values())
        problem.control = replace(problem.control, noise_volume=self.noise_volume_ or math.inf)
        if self.ridged_:
            problem.control = problem.ridged(problem.control) or problem.control
        return problem

    def _problem(self, values: Floats) -> tuple[Problem, Bools | slice]:
        """The problem, and which of the rows it holds."""
        weights = self.sample_weight_
        used: Bools | slice = slice(None)
        self.n_incomplete_ = 0
        if weights is not None or np.isnan(values.min()):
            gaps = np.isnan(values)
            self.n_incomplete_ = int(gaps.any(axis=1).sum())
            unusable = gaps.any(axis=1) if self.r_compat else gaps.all(axis=1)
            used = np.asarray(~unusable if weights is None else ~unusable & (weights > 0))
            values, weights = values[used], None if weights is None else weights[used]
            self._check_rows_left(values, weights)
        return self._problem_of(Rows(values, weights)), used

    def _problem_of(self, rows: Rows) -> Problem:
        control = Control(
            positive_number("tol", self.tol),
            whole_number("max_iter", self.max_iter),
            equal_proportions=bool(self.equal_proportions),
            n_jobs=self.n_jobs,
        )
        names = [str(name) for name in self.data_.columns]
        problem = Problem(rows, control, names=names, r_compat=self.r_compat)
        if self.prior:
            problem.add_prior()
        return problem

    def _check_rows_left(self, values: Floats, weights: Floats | None) -> None:
        which = "complete rows" if self.r_compat and self.n_incomplete_ else "rows"
        which += "" if weights is None else " with a weight above zero"
        if weights is not None and weights.sum() <= 1:
            raise InputError(
                f"The weights add up to {weights.sum():g}. They count rows, so scale them to "
                "add up to the size of the sample."
            )
        for name, column in zip(self.data_.columns, values.T, strict=True):
            if not np.fmin.reduce(column, initial=np.inf) < np.fmax.reduce(column, initial=-np.inf):
                raise InputError(
                    f"Column {name!r} does not vary among the {len(values)} {which}. Drop it."
                )

    def _search(self, problem: Problem, used: Bools | slice, wanted: Any) -> Search:
        criterion = choice("criterion", self.criterion, ("BIC", "ICL"))
        counts = grid.component_counts(self.n_components, problem.n, problem.noise is not None)
        models = grid.covariance_models(
            wanted, problem.n, problem.d, r_compat=self.r_compat, prior=self.prior
        )
        init: str | Ints
        if isinstance(self.init, str):
            init = choice("init", self.init, INITS)
        else:
            init = self._given_partition(used, counts)
            counts = [int(init.max()) + 1]
        n_init = repeats("n_init", self.n_init)
        width = max(width_of(model, problem.d) for model in models)
        require_memory(
            8 * problem.d * width * (n_init * sum(counts) + 31 * counts[-1]),
            f"A mixture of {counts[-1]} components in {problem.d:,} columns",
            "Use fewer columns, such as the leading principal components.",
        )
        starter = Starter(problem, width, random_stream(self.random_state))
        starts = starter.starts(init, counts, n_init)
        self.smallest_start_groups_ = {
            g: float(each[0].moments.sizes[:g].min()) for g, each in starts.items()
        }
        search = Search(problem, models, starts, counts, criterion)
        run_searches([search])
        return search

    def _given_partition(self, used: Bools | slice, counts: list[int]) -> Ints:
        groups = np.asarray(self.init)
        if groups.shape != (len(self.data_),) or pd.isna(groups).any():
            raise InputError(
                f"init must be one of {', '.join(INITS)}, "
                f"or a group for each of the {len(self.data_)} rows."
            )
        labels, names = pd.factorize(groups[used], sort=True)
        if self.n_components is not None and counts != [len(names)]:
            raise InputError(
                f"init has {len(names)} groups, but n_components is {self.n_components}. "
                "Leave n_components out."
            )
        return labels
