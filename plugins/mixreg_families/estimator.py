"""`Mixture`: classes in a table whose columns come from any families."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Bools, Floats, Ints
from mixreg.chunked import ChunkedClusterer
from mixreg.data.inputs import is_chunked
from mixreg.distances.matrices import refuse_distances
from mixreg.mixture.choosing import Settings
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.errors.information import Uncertainty
from mixreg.mixture.estimators.measurement import Measurement, limits
from mixreg.mixture.product import Block, Product, Table
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import positive_number
from mixreg.words import listed
from mixreg_families import chunked, climbing, columns, describe
from mixreg_families.fused import Fused
from mixreg_families.ordinal import SEPARATED, Ordinal
from mixreg_families.plan import Plan, given_plan

Function = TypeVar("Function", bound=Callable[..., Any])
_BY_ROW = ("posteriors_", "row_weights_", "design_", "units_")


def like_fit(function: Function) -> Function:
    """Give it the docstring and signature of `ClassMixture.fit`, which the command line reads."""
    return cast(Function, wraps(ClassMixture.fit)(function))


class Mixture(ClassMixture, ChunkedClusterer):
    """A mixture of measurements, counts and categories, each from its own family.

    Parameters
    ----------
    n_components : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    families : str, dict or list of str
        A family for all columns, such as lognormal or poisson; or one for some columns, as a dict
        or as column=family,column=family. Columns that depend on each other are a tuple, or a+b,
        with VVV, lognormal-VVV, t-VVV or categorical. With auto, BIC chooses.
    trials : int or dict, optional
        The number of trials of the binomial columns, or of each; by default its largest value.
    df : float, optional
        The degrees of freedom of the t family; by default each class's are estimated.
    n_init : int
        Random starts, of which the best fifth, and at least 5, run to convergence.
    init : array-like of shape (n_rows,) or (n_rows, n_components), optional
        In Python, one start in place of those: each row's group, or its memberships.
    bootstrap : int
        Replicates for the bootstrap likelihood-ratio test of each number of classes against one
        fewer; 0 for no test.
    lmr : bool
        Add the Lo-Mendell-Rubin tests of the number of classes, which take 99 refits each.
    covariate_method : {"one-step", "ML", "BCH"}
        one-step puts the covariates in the model; ML and BCH relate them to the classes
        afterwards, by three-step analysis.
    outcome_method : {"BCH", "ML"}
        The three-step correction for outcomes, BCH or ML.
    reference_class : int
        The class that odds ratios are against.
    categorical : str or list of str, optional
        The covariates and outcomes whose numbers are codes of categories.
    sampling_weights : bool, optional
        Whether the weights are a survey's, and not counts of rows. They are then scaled to a mean
        of 1, and standard errors allow for them. By default, weights with fractions are.
    max_iter : int
        The most passes over the data from one start.
    tol : float
        Stop when a step raises the log-likelihood by no more than this.
    random_state : int
        The seed.
    n_jobs : int, optional
        Threads; by default one for each core.

    Attributes
    ----------
    families_ : dict
        Each column's family.
    joint_ : dict
        For each tuple of columns that form a joint block, its covariance model.
    family_choices_ : DataFrame
        For each column whose family BIC chose, the next best and the lead over it.
    uncertainty_ : ndarray of shape (n_rows,)
        1 minus each row's largest class probability.

    Examples
    --------
    >>> fit = mixreg.Mixture().fit(mixreg.datasets.load("iris"))
    >>> fit.estimates_
    """

    schema = Schema(
        parameters="codings_",
        results="families_ joint_ family_choices_ parameters_",
        rows="init _frames",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg_families.plots:estimates",
        **ClassMixture.plots,
    }
    _frames: chunked.Frames | None = None
    """A long Dask table, while it is being fitted."""

    def __init__(
        self,
        n_components: Any = None,
        *,
        families: Any = "auto",
        trials: Any = None,
        df: float | None = None,
        n_init: int = 20,
        init: Any = None,
        bootstrap: int = 0,
        lmr: bool = False,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        reference_class: int = 1,
        categorical: Any = None,
        sampling_weights: bool | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-10,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.families = families
        self.trials = trials
        self.df = df
        self.n_init = n_init
        self.init = init
        self.bootstrap = bootstrap
        self.lmr = lmr
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.reference_class = reference_class
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @like_fit
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **roles: Any) -> Self:
        if not is_chunked(X):
            return super().fit(X, y, sample_weight, **roles)
        if self.init is not None or self.bootstrap or self.lmr:
            name = "bootstrap" if self.bootstrap else "lmr" if self.lmr else "init"
            raise InputError(f"{name} needs a table in memory. Leave it out, or call .compute().")
        frames = chunked.Frames(X, sample_weight=sample_weight, **roles)
        if frames.is_short:
            return super().fit(frames.sample(np.ones(len(frames.stand_in), bool)), **frames.extras)
        self._frames = frames
        try:
            super().fit(frames.stand_in, **frames.extras)
        finally:
            del self._frames
        self.points_ = {}  # A summary would go back to the rows with them.
        return self

    def predict(self, X: Any, covariates: Any = None) -> Any:
        """Each row's most probable class, from 0; -1 if it has no value. It is lazy for Dask."""
        if not is_chunked(X) or covariates is not None:
            return super().predict(X, covariates)
        small = copy(self)
        vars(small).update(dict.fromkeys(_BY_ROW))
        return small.predict_chunks(X)

    def training_categories(self) -> list[Any]:
        return self._measurement().categorical

    def on_sample(self) -> Self:
        view = super().on_sample()
        for name in _BY_ROW if self.is_sampled else ():
            if (values := getattr(self, name)) is not None:
                setattr(view, name, values[self.data_.index])
        return view

    def summary(self) -> Summary:
        summary = super().summary()
        self._introduce(summary)
        describe.add_results(self, summary)
        return summary

    @property
    def estimates_(self) -> pd.DataFrame:
        table = super().estimates_
        table.loc[[*self._limits()], ["estimate", "se", "lower", "upper"]] = np.nan
        return table

    # For other estimators: see `mixreg.mixture.estimators.measurement.Measurer`.

    def _measure(self, frame: pd.DataFrame, weights: Floats) -> Measurement:
        self.notes_ = []
        return self._learn(frame, frame, weights)

    def _blocks_for(self, measurement: Measurement, columns: list[Any]) -> list[Block]:
        plan = Plan(measurement.families, measurement.joint).only(columns)
        return plan.blocks(measurement.codings, self.df)

    def _describe(self, measurement: Measurement, summary: Summary) -> None:
        describe.add_measurement(measurement, self.df, summary)

    # What `LatentProfile` changes

    def _search_settings(self) -> Settings:
        return self._checked("n_components", self.n_components, 20)

    def _plan(self, names: pd.Index) -> Plan:
        return given_plan(self.families, names)

    def _introduce(self, summary: Summary) -> None:
        describe.add_families(self, summary)

    # What the engine asks for

    def _settings(self) -> Settings:
        settings = self._search_settings()
        if self.df is not None:
            positive_number("df", self.df)
        if self._frames is not None:
            return replace(settings, climb=chunked.from_the_sample)
        if (z := climbing.memberships(self.init)) is None:
            return replace(settings, climb=partial(climbing.by_stages, bics=[]))
        if settings.counts not in (None, [len(z)]):
            raise InputError(f"init has {len(z)} groups. Leave n_components out.")
        return replace(
            settings,
            counts=[len(z)],
            climb=lambda *two: climbing.from_memberships(z[:, self.row_weights_ > 0], *two),
        )

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Table, Bools]:
        weights = columns.as_counts(self.row_weights_ * used, self.sampling_weights, offered)
        if self._frames is None:
            self._learn(X, offered, weights)
            rows = self._rows(self.data_, strict=False)
        else:
            sample = self._frames.sample(used)
            with chunked.errors_in("a sample of the rows, named by their positions from 0"):
                self._learn(sample, sample, weights[sample.index])
            rows = self._frames.code(self._blocks(), self.data_)
        used = self._keeping(used, ~rows.empty, "with no value")
        self.n_incomplete_ = int((used & ~rows.observed.all(axis=1)).sum())
        return rows, used

    def _learn(self, X: Any, offered: pd.DataFrame, weights: Floats) -> Measurement:
        """Keep the columns that tell classes apart, with their families and codings."""
        plan, used = self._plan(refuse_distances(offered).columns), weights > 0
        if (z := climbing.memberships(self.init)) is not None and z.shape[1] != len(offered):
            raise InputError(f"init has {z.shape[1]} rows, and the table has {len(offered)}.")
        plan = plan.only(columns.varying(offered, used, plan))
        if totals := columns.totals(offered, used, plan) if z is None else []:
            self.notes_.append(f"Left out, since the other columns determine it: {listed(totals)}.")
        kept = [name for name in plan.families if name not in totals]
        self._remember(X, offered.drop(columns=totals), kept)
        given: dict[str, Any] = {"trials": self.trials, "df": self.df, "start": z}
        found = columns.measure(
            self.data_, weights, plan.only(kept), settings=self._settings(), **given
        )
        self.families_, self.joint_, self.codings_, self.family_choices_ = found
        self.notes_ += columns.guessed_trials(found, self.trials)
        return found

    def _measurement(self) -> Measurement:
        return Measurement(self.families_, self.joint_, self.codings_, self.family_choices_)

    def _rows(self, frame: pd.DataFrame, strict: bool) -> Table:
        if strict:
            self._refuse_codes(frame)
        return columns.coded(self._blocks(), frame, strict)

    def _training_rows(self) -> tuple[Any, pd.Index]:
        if (frames := self._frames) is not None:
            return replace(frames.rows, weights=self.row_weights_), frames.stand_in.index
        if self.points_ == {}:
            raise InputError("This analysis needs every row in memory, and the fit was to chunks.")
        return super()._training_rows()

    def _blank(self, n: int) -> Table:
        return Table(np.ones(n), np.empty((n, 0)), (), np.empty((n, 0), bool))

    def _model(self, rows: Table, n_classes: int) -> Product:
        if isinstance(rows, chunked.ChunkedRows):
            return chunked.Chunked(rows, n_classes, self._blocks())
        return Fused(rows, n_classes, self._blocks())

    def _labels(self) -> list[tuple[int, Any, str]]:
        blocks, classes = self._blocks(), self._class_numbers()
        own = [(k, *name) for block in blocks for k in classes for name in block.names]
        return own + self._share_labels()

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        point = self._plain_point()
        classes = model.draw_classes(point, model.rows, generator).astype(np.int64)
        return model.sample(point, classes, generator)[self.data_.columns], classes

    def _blocks(self) -> list[Block]:
        return Plan(self.families_, self.joint_).blocks(self.codings_, self.df)

    def _placed_blocks(self) -> list[tuple[Block, Ints]]:
        model = self._model(self._blank(1), self.n_components_)
        return list(zip(model.blocks, model.places, strict=False))

    def _intervals(
        self, model: Any, point: Floats, found: Uncertainty, index: pd.Index
    ) -> pd.DataFrame:
        table = super()._intervals(model, point, found, index)
        sizes = model.shares(point) * model.weights.sum()
        table.iloc[[*limits(self._placed_blocks(), point, sizes)]] = np.nan
        return table

    def _limits(self) -> dict[int, str]:
        placed, unknown = self._placed_blocks(), np.isnan(self.parameter_errors_)
        # Log-odds can also run off together, which only their standard errors show.
        adrift = [at[unknown[at]] for block, at in placed if isinstance(block, Ordinal)]
        lost = {place: SEPARATED for at in adrift for place in at.tolist() if not unknown.all()}
        return lost | limits(placed, self.parameters_, self.weights_ * self.n_used_)
