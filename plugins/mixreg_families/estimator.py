"""`Mixture`: classes in a table whose columns come from any families."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mixreg import InputError, Schema, Summary, registry
from mixreg.arrays import Bools, Floats, Ints
from mixreg.data import variables
from mixreg.distances.matrices import refuse_distances
from mixreg.mixture import summaries
from mixreg.mixture.choosing import Settings, from_random_starts
from mixreg.mixture.classes import ClassMixture
from mixreg.mixture.families import blocks_of, coding_of
from mixreg.mixture.product import Product, Table
from mixreg.mixture.starts import Maximum, maximise
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg.words import joined

_FEW_VALUES = 7
_MCLACHLAN_PEEL = "McLachlan, G. J. and Peel, D. (2000). Finite Mixture Models. Wiley."


class Mixture(ClassMixture):
    """A mixture of measurements, counts and categories, which are independent within a class.

    Parameters
    ----------
    n_components : int or sequence of int, optional
        One number of classes, or several for BIC to choose from. By default the number rises
        from 1 until BIC has twice failed to improve.
    families : str, dict or list of str
        A family for all columns, such as normal, poisson or categorical; or one for some columns,
        as a dict or as column=family,column=family. With auto, a column's values decide.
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
    uncertainty_ : ndarray of shape (n_rows,)
        1 minus each row's largest class probability.

    Examples
    --------
    >>> fit = mixreg.Mixture().fit(mixreg.datasets.load("iris"))
    >>> fit.estimates_
    """

    schema = Schema(parameters="codings_", results="families_ parameters_", rows="init")
    plots: ClassVar[Mapping[str, Reference]] = {
        "profiles": "mixreg.mixture.plots:profiles",
        **ClassMixture.plots,
    }

    def __init__(
        self,
        n_components: Any = None,
        *,
        families: Any = "auto",
        n_init: int = 20,
        init: Any = None,
        bootstrap: int = 0,
        covariate_method: str = "one-step",
        outcome_method: str = "BCH",
        categorical: Any = None,
        sampling_weights: bool | None = None,
        max_iter: int = 10_000,
        tol: float = 1e-10,
        random_state: Seed = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.families = families
        self.n_init = n_init
        self.init = init
        self.bootstrap = bootstrap
        self.covariate_method = covariate_method
        self.outcome_method = outcome_method
        self.categorical = categorical
        self.sampling_weights = sampling_weights
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def summary(self) -> Summary:
        summary = super().summary()
        summary.title, summary.references = "Mixture model", [_MCLACHLAN_PEEL]
        columns = {
            family: [str(name) for name, own in self.families_.items() if own == family]
            for family in self.families_.values()
        }
        summary.facts |= {f"Family {family}": ", ".join(own) for family, own in columns.items()}
        counts = joined([f"{len(own)} {family}" for family, own in columns.items()])
        summary.methods = (
            "A finite mixture (McLachlan and Peel 2000) was fitted by maximum likelihood, with "
            f"its variables ({counts}) independent within a class."
        )
        summaries.add_search(self, summary, "rows", "values", "the observed information")
        summaries.add_shares(self, summary)
        own = self.estimates_.iloc[: len(self.parameter_errors_) - self.n_components_]
        own = own.astype({"variable": str}).set_index(["variable", "parameter", "class"])
        own.update(own[own.index.get_level_values("parameter").str.startswith("P(")].round(4))
        for title, part in (("Estimates", "estimate"), ("Standard errors", "se")):
            table = own[part].unstack(sort=False).loc[[*dict.fromkeys(map(str, self.families_))]]
            summary.tables[title] = summaries.short(table)
        summaries.add_related(self, summary)
        summary.uncut = list(summary.tables)
        return summary

    def _settings(self) -> Settings:
        settings = self._checked("n_components", self.n_components, 20)
        if self.init is None:
            return settings
        count = len(self._memberships())
        if settings.counts not in (None, [count]):
            raise InputError(f"init has {count} groups. Leave n_components out.")
        return replace(settings, counts=[count], climb=self._from_init)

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
            return from_random_starts(model, settings)
        if z.shape[1] != len(self.data_):
            raise InputError(f"init has {z.shape[1]} rows, and the table has {len(self.data_)}.")
        start = model.start_from(z[:, self.row_weights_ > 0])
        return maximise(model, start[None], settings.max_iter, settings.tol)

    def _read(self, X: Any, offered: pd.DataFrame, used: Bools) -> tuple[Table, Bools]:
        given = _given_families(self.families, refuse_distances(offered).columns)
        self._refuse_codes(offered)
        self.families_, self.codings_ = {}, {}
        for name, column in offered.items():
            if column[used & variables.present(column.to_frame())].nunique() > 1:
                auto = given[name].casefold() == "auto"
                family = registry.families[_family_for(column[used]) if auto else given[name]]
                self.families_[name] = family.name
                self.codings_[name] = coding_of(family, column, used)
        self._remember(X, offered, list(self.families_))
        rows = self._rows(self.data_, strict=False)
        used = self._keeping(used, np.asarray(rows.observed.any(axis=1)), "with no value")
        self.n_incomplete_ = int((used & ~rows.observed.all(axis=1)).sum())
        return rows, used

    def _rows(self, frame: pd.DataFrame, strict: bool) -> Table:
        if strict:
            self._refuse_codes(frame)
        blocks = blocks_of(self.families_, self.codings_)
        data = tuple(block.prepare(frame, strict) for block in blocks)
        observed = [variables.present(frame[[name]]) for each in blocks for name in each.codings]
        return replace(self._blank(len(frame)), data=data, observed=np.column_stack(observed))

    def _blank(self, n: int) -> Table:
        return Table(np.ones(n), np.empty((n, 0)), (), np.empty((n, 0), bool))

    def _model(self, rows: Table, n_classes: int) -> Product:
        return Product(rows, n_classes, blocks_of(self.families_, self.codings_))

    def _labels(self) -> list[tuple[int, Any, str]]:
        blocks, classes = blocks_of(self.families_, self.codings_), self._class_numbers()
        own = [(k, *name) for block in blocks for k in classes for name in block.names]
        return own + self._share_labels()

    def _sample(self, model: Any, generator: np.random.Generator) -> tuple[pd.DataFrame, Ints]:
        point = self._plain_point()
        classes = model.draw_classes(point, model.rows, generator).astype(np.int64)
        return model.sample(point, classes, generator)[self.data_.columns], classes


def _given_families(families: Any, columns: pd.Index) -> dict[Any, str]:
    """A family's name, or auto, for each column."""
    if isinstance(families, str) and "=" not in families:
        return dict.fromkeys(columns, families)
    pairs = [families] if isinstance(families, str) else families
    if isinstance(pairs, list | tuple) and all("=" in str(pair) for pair in pairs):
        families = {name: family for name, _, family in (str(p).rpartition("=") for p in pairs)}
    if not isinstance(families, Mapping) or not all(isinstance(f, str) for f in families.values()):
        raise InputError(
            f"families must be a family's name, or a name for each of some columns, not "
            f"{families!r}. Choose from: auto, {', '.join(f.name for f in registry.families)}."
        )
    if unknown := [name for name in families if name not in columns]:
        raise InputError(f"families names {unknown[0]!r}, which is not among the columns to fit.")
    return {name: families.get(name, "auto") for name in columns}


def _family_for(column: pd.Series) -> str:
    """Categories, unless the column has many numbers. Of those, small whole ones that come down
    to zero are counts."""
    if not variables.holds_numbers(column):
        return "categorical"
    values = variables.measurements(column.dropna())
    if len(np.unique(values)) <= max(2, min(_FEW_VALUES, len(values) // 3)):
        return "categorical"
    is_count = (values % 1 == 0).all() and 0 <= values.min() <= 2 and values.mean() <= 30
    return "poisson" if is_count else "normal"
