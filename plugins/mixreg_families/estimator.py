"""`Mixture`: classes in a table whose columns come from any families."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary, registry
from mixreg.arrays import Bools, Floats, Ints
from mixreg.chunked import ChunkedClusterer
from mixreg.compute.parallel import one_blas_thread
from mixreg.data import variables
from mixreg.data.determined import determined_columns
from mixreg.data.inputs import is_chunked
from mixreg.distances.matrices import refuse_distances
from mixreg.limits import require_memory
from mixreg.mixture.choosing import Settings
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.families import coding_of
from mixreg.mixture.measurement import Measurement, limits
from mixreg.mixture.product import Block, Product, Table
from mixreg.mixture.starts import Maximum, maximise
from mixreg.mixture.weights import counted
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.settings import positive_number, whole_number
from mixreg.words import listed
from mixreg_families import automatic, chunked, describe
from mixreg_families.climbing import by_stages
from mixreg_families.fused import Fused
from mixreg_families.plan import AUTO, Plan, given_plan
from mixreg_families.suitable import suitable_families

Function = TypeVar("Function", bound=Callable[..., Any])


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
        with a covariance model: VVV, lognormal-VVV or t-VVV. With auto, BIC chooses.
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
        parameters="codings_", results="families_ joint_ family_choices_ parameters_", rows="init"
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg.mixture.plots:profiles",
        **ClassMixture.plots,
    }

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
        given = roles | {"sample_weight": sample_weight, "init": self.init}
        given["bootstrap"] = self.bootstrap or None
        if names := [name for name, value in given.items() if value is not None]:
            raise InputError(
                f"A Dask table cannot be fitted with {', '.join(names)}. "
                "Leave that out, or fit a table that is in memory."
            )
        frames = chunked.Frames(X)
        sample = frames.sample()
        try:
            super().fit(sample)
        except InputError as error:
            if len(sample) == frames.edges[-1]:
                raise
            where = "In a sample of the rows, which are named by their positions from 0"
            raise InputError(f"{where}: {error}") from None
        if len(sample) < frames.edges[-1]:
            self._fit_chunks(frames)
        return self

    def predict(self, X: Any, covariates: Any = None) -> Any:
        """Each row's most probable class, from 0; -1 if it has no value. It is lazy for Dask."""
        if is_chunked(X) and covariates is None:
            return self._without_rows().predict_chunks(X)
        return super().predict(X, covariates)

    def on_sample(self) -> Self:
        view = super().on_sample()
        if self.is_sampled:
            rows = self.data_.index.to_numpy()
            view.posteriors_, view.row_weights_ = self.posteriors_[rows], self.row_weights_[rows]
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

    def _measure(self, frame: pd.DataFrame, weights: Floats) -> Measurement:
        """For other estimators: settle the families of the columns that vary, without a fit."""
        own = copy(self)
        own.notes_ = []
        own.sampling_weights, own.row_weights_ = False, weights
        own._read(frame, frame, weights > 0)
        self.notes_ = [note for note in own.notes_ if "number of trials" in note]
        return Measurement(own.families_, own.joint_, own.codings_, own.family_choices_)

    def _blocks_for(self, measurement: Measurement, columns: list[Any]) -> list[Block]:
        """For other estimators: the blocks of some of those columns."""
        plan = Plan(measurement.families, measurement.joint).only(columns)
        return plan.blocks(measurement.codings, self.df)

    def _describe(self, measurement: Measurement, summary: Summary) -> None:
        """For other estimators: add the families and the joint blocks to a summary."""
        describe.add_measurement(measurement, self.df, summary)

    @one_blas_thread()
    def _fit_chunks(self, frames: chunked.Frames) -> None:
        """Search again, on all the rows, with the families that the sample chose."""
        size = 8 * int(frames.edges[-1]) * (self.n_components_ + 5) ** 2 // 2
        require_memory(size, "Every row's posteriors", "Fit a sample, and predict the rest.")
        parts, used, self.n_incomplete_ = frames.coded(self._without_rows()._new_rows)
        sample, n = self._refittable()[0].model.rows, int(used.sum())  # type: ignore[attr-defined]
        self.notes_ = [note for note in self.notes_ if "number of trials" in note]
        self.row_weights_ = self._keeping(np.ones_like(used), used, "with no value").astype(float)
        rows = chunked.ChunkedRows(
            np.ones(n), np.empty((n, 0)), (), np.empty((n, 0), bool), parts, sample
        )
        settings = replace(self._settings(), climb=chunked.from_the_sample)
        best = self._search(rows, np.arange(n), settings)[0]
        self.points_ = {}  # A summary would go back to the rows with them.
        self.weights_ = best.outputs.mean(axis=1)
        self.weight_errors_ = self.parameter_errors_[-self.n_components_ :]
        self.posteriors_ = np.tile(self.weights_, (len(used), 1))
        self.posteriors_[used] = best.outputs.T
        self.uncertainty_ = np.where(used, 1 - self.posteriors_.max(axis=1), np.nan)
        self.set_labels(self.posteriors_.argmax(axis=1), self.n_components_, empty=~used)

    def _without_rows(self) -> Self:
        """A copy that is small enough to send to workers."""
        model = copy(self)
        for name in ("labels_", "clusters_", "uncertainty_", "posteriors_", "row_weights_"):
            vars(model).pop(name, None)
        model.data_ = self.data_.iloc[:0].copy()
        return model

    def _new_rows(self, X: Any) -> Table:
        return self._rows(self._columns_of(X), strict=True)

    def _training_rows(self) -> tuple[Any, pd.Index]:
        if self.n_used_ > len(self.data_) and not self.points_:
            raise InputError("This analysis needs every row in memory, and the fit was to chunks.")
        return super()._training_rows()

    def _introduce(self, summary: Summary) -> None:
        describe.add_families(self, summary)

    def _limits(self) -> dict[int, str]:
        """The places of the parameters that ran to a limit, each with the reason."""
        return limits(self._placed_blocks(), self.parameters_, self.weights_ * self.n_used_)

    def _placed_blocks(self) -> list[tuple[Block, Ints]]:
        model = self._model(self._blank(1), self.n_components_)
        return list(zip(model.blocks, model.places, strict=False))

    def _settings(self) -> Settings:
        settings = self._search_settings()
        if self.df is not None:
            positive_number("df", self.df)
        if self.init is None:
            return replace(settings, climb=partial(by_stages, bics=[]))
        count = len(self._memberships())
        if settings.counts not in (None, [count]):
            raise InputError(f"init has {count} groups. Leave n_components out.")
        return replace(settings, counts=[count], climb=self._from_init)

    def _search_settings(self) -> Settings:
        return self._checked("n_components", self.n_components, 20)

    def _memberships(self) -> Floats:
        """Classes x rows, from ``init``."""
        given = np.asarray(self.init)
        if given.ndim == 1 and not pd.isna(given).any():
            return pd.get_dummies(given).to_numpy(np.float64).T
        if given.ndim != 2 or given.dtype.kind not in "fiub" or not (given >= 0).all():
            raise InputError("init must hold a group for each row, or rows x classes of weights.")
        return given.T.astype(np.float64)

    def _from_init(self, model: Product, settings: Settings) -> Maximum:
        if model.n_classes != len(z := self._memberships()):  # As in a bootstrap test.
            return by_stages(model, settings)
        start = model.start_from(z[:, self.row_weights_ > 0])
        return maximise(model, start[None], settings.max_iter, settings.tol)

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Table, Bools]:
        self._refuse_codes(refuse_distances(offered))
        if self.init is not None and (n := self._memberships().shape[1]) != len(offered):
            raise InputError(f"init has {n} rows, and the table has {len(offered)}.")
        plan = self._plan(offered.columns)
        present = {name: _present(column) for name, column in offered.items()}
        varying = [name for name in offered if _varies(offered[name], used & present[name])]
        totals = [] if self.init is not None else _determined(offered.loc[used, varying], plan)
        if totals:
            self.notes_.append(f"Left out, since the other columns determine it: {listed(totals)}.")
        varying = [name for name in varying if name not in totals]
        self._remember(X, offered.drop(columns=totals), varying)
        self._choose(plan.only(varying), used, used & np.any([present[c] for c in varying], axis=0))
        rows = self._rows(self.data_, strict=False)
        used = self._keeping(used, np.asarray(rows.observed.any(axis=1)), "with no value")
        self.n_incomplete_ = int((used & ~rows.observed.all(axis=1)).sum())
        return rows, used

    def _plan(self, columns: pd.Index) -> Plan:
        return given_plan(self.families, columns)

    def _choose(self, plan: Plan, used: Bools, informative: Bools) -> None:
        """Settle what ``plan`` leaves open, and keep the result with the columns' codings."""
        frame, bics = self.data_, dict[Any, dict[str, float]]()
        columns = dict(frame.items())
        coding = cache(lambda name, family: self._coding(columns[name], family, used))
        weights = self.row_weights_ * informative
        try:
            weights = counted(weights, self.sampling_weights, frame)[0]
        except InputError:  # They look like a survey's. Without a design, `fit` refuses them.
            weights = counted(weights, True, frame)[0]
        options = {
            name: suitable_families(frame[name], weights) if family == AUTO else [family]
            for name, family in plan.families.items()
        }
        joint, plan = plan.joint, Plan({name: own[0] for name, own in options.items()}, plan.joint)

        def codings(plan: Plan) -> dict[Any, Any]:
            return {name: coding(name, family) for name, family in plan.families.items()}

        def build(plan: Plan) -> list[Block]:
            return plan.blocks(codings(plan), self.df)

        if any(len(own) > 1 for own in options.values()):
            for block in build(plan):  # So that an error names the cell's place in the whole table.
                block.prepare(frame, False)
            rows, settings = np.flatnonzero(informative), self._settings()
            start = None if self.init is None else self._memberships()[:, rows]

            def trial_on(places: Ints) -> automatic.Trial:
                own = rows[places]
                return automatic.Trial(frame.iloc[own], weights[own], options, joint, build)

            plan, bics = automatic.choose(
                trial_on, len(rows), settings.counts, settings.seed, start
            )
        self.families_, self.joint_, self.codings_ = *plan, codings(plan)
        self.family_choices_ = describe.choices_table(plan.families, bics)

    def _coding(self, column: pd.Series, family: str, used: Bools) -> Any:
        coding = coding_of(registry.families[family], column, used)
        if family not in ("binomial", "zero-inflated-binomial"):
            return coding
        trials = self.trials.get(column.name) if isinstance(self.trials, Mapping) else self.trials
        if trials is not None:
            return whole_number("trials", trials)
        self.notes_.append(
            f"The number of trials of {column.name!r} was taken to be its largest value, {coding}. "
            "Set trials if it is more."
        )
        return coding

    def _blocks(self) -> list[Block]:
        return Plan(self.families_, self.joint_).blocks(self.codings_, self.df)

    def _rows(self, frame: pd.DataFrame, strict: bool) -> Table:
        if strict:
            self._refuse_codes(frame)
        blocks = self._blocks()
        data = tuple(block.prepare(frame, strict) for block in blocks)
        observed = [_present(frame[name]) for each in blocks for name in each.codings]
        return replace(self._blank(len(frame)), data=data, observed=np.array(observed).T)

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


def _present(column: pd.Series) -> Bools:
    if column.dtype.kind in "biuf":
        return np.asarray(pd.notna(column.array))
    return variables.present(column.to_frame())


def _determined(table: pd.DataFrame, plan: Plan) -> list[Any]:
    """A total of other numbers, or the last of some shares, would call for further classes."""
    amounts = [
        name
        for name, column in table.items()
        if column.dtype.kind in "iuf" and plan.families.get(name) not in ("categorical", "ordinal")
    ]
    values = table[amounts].to_numpy(np.float64, na_value=np.nan)
    return [amounts[j] for j in determined_columns(np.where(np.isinf(values), np.nan, values))]


def _varies(column: pd.Series, rows: Bools) -> bool:
    """The first rows settle it, as a rule."""
    return any(len(column.array[:end][rows[:end]].unique()) > 1 for end in (100, None))
