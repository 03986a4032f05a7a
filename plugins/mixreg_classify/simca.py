"""SIMCA: a principal component model of each class."""

from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema, Summary
from mixreg.arrays import Floats, Ints
from mixreg.base import STANDARDISED
from mixreg.classification.classifier import class_columns
from mixreg.classification.labels import encode_groups
from mixreg.classification.result import Validation
from mixreg.compute.parallel import map_threads, one_blas_thread
from mixreg.data.inputs import as_frame
from mixreg.settings import choice, whole_number
from mixreg_classify import citations, class_pca, simca_limits
from mixreg_classify.class_pca import ClassPCA
from mixreg_classify.covariances import is_rounding
from mixreg_classify.membership import MembershipClassifier
from mixreg_classify.per_class import PerClass, class_position, for_each_class

MOST_COMPONENTS = 20
_WORTH_THREADS = 2**17  # Cells.
_LIMITS_IN_WORDS = {
    "data-driven": "data-driven limits on T² and Q (Pomerantsev and Rodionova 2014)",
    "robust": "robust data-driven limits on T² and Q (Pomerantsev and Rodionova 2014)",
    "jackson-mudholkar": "separate limits on T² and Q (Jackson and Mudholkar 1979)",
    "f-test": "a test of the residual variance",
}


class SIMCA(MembershipClassifier):
    """Soft independent modelling of class analogy: a PCA model that accepts or rejects each row.

    Parameters
    ----------
    n_components : int, array-like or dict, optional
        The components of each model: one number, or one for each class. By default they are chosen
        by cross-validation.
    alpha : float, array-like or dict, default=0.05
        The share of a class's members that its model rejects: one, or one for each class.
    limits : str, default="data-driven"
        "data-driven", "robust", "jackson-mudholkar" or "f-test".
    calibration : {"cross-validation", "training"}, default="cross-validation"
        The distances that set the limits. "cross-validation" holds alpha on new rows. "training" is
        the textbook's way, and rejects far too many when columns are many.
    target : str or int, optional
        Model this class alone; the other rows only test it. With no labels, all rows are one class.
    scale : bool, default=False
        Divide each column by its standard deviation within the class.
    standardize : bool, default=False
        Turn the columns into z-scores first, over all the training rows.
    n_jobs : int, optional
        The number of threads; by default all cores.
    r_compat : bool, default=False
        As R's mdatools: training limits, and up to 20 components unless told otherwise.

    Attributes
    ----------
    n_components_ : ndarray of shape (n_models,)
        The number of components of each model.
    models_ : list of dict
        Each model's ``mean``, ``scale``, ``loadings`` and ``variances``.
    component_errors_ : DataFrame
        The cross-validated error by number of components, where it was chosen.
    """

    schema = Schema(
        parameters="rule_ calibration_ tests_", results="n_components_ models_ component_errors_"
    )
    plots: ClassVar = {
        "coomans": "mixreg_classify.plots.membership:distances",
        "acceptance": "mixreg_classify.plots.membership:acceptance",
        "components": "mixreg_classify.plots.membership:components",
        "power": "mixreg_classify.plots.membership:power",
    }
    leave_one_out_up_to: ClassVar[int] = 40

    def __init__(
        self,
        n_components: PerClass | None = None,
        *,
        alpha: PerClass = 0.05,
        limits: str = "data-driven",
        calibration: str = "cross-validation",
        target: str | int | None = None,
        scale: bool = False,
        standardize: bool = False,
        n_jobs: int | None = None,
        r_compat: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.limits = limits
        self.calibration = calibration
        self.target = target
        self.scale = scale
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.r_compat = r_compat

    @property
    def distance_based(self) -> bool:
        return True

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Model each class of ``y``. ``groups`` names the sample of each row, for replicates."""
        self.rule_ = choice("limits", self.limits, simca_limits.RULES)
        calibration = choice("calibration", self.calibration, ["cross-validation", "training"])
        self.calibration_ = "training" if self.r_compat else calibration
        values = self.read_training(X, standardize=self.standardize, min_rows=3)
        if y is None:
            y = np.full(len(values), Validation.ONLY_CLASS if self.target is None else self.target)
        codes = self.read_labels(X, y, min_classes=1)
        units = encode_groups(X, groups, self.data_.index)
        self.modelled_ = np.arange(len(self.classes_))
        if self.target is not None:
            self.modelled_ = np.array([class_position("target", self.target, self.classes_)])
        self._read_alphas()
        counts = for_each_class(
            "n_components", self.n_components, self.classes_[self.modelled_], self.levels_
        )
        names = self.model_index()

        def fit_class(m: int) -> tuple[ClassPCA, list[simca_limits.Test], Floats]:
            members = codes == self.modelled_[m]
            rows = values.compress(members, axis=0)
            own = np.arange(len(rows)) if groups is None else pd.factorize(units[members])[0]
            try:
                return self._fit_class(rows, own, counts[m], self.alphas_[m])
            except InputError as error:
                raise InputError(f"Class '{names[m]}': {error}") from None

        fits = map_threads(fit_class, range(len(names)), self._threads_for(values), "SIMCA")
        self.models_ = [model for model, _, _ in fits]
        self.tests_ = [tests for _, tests, _ in fits]
        self.n_components_ = np.array([model["loadings"].shape[1] for model in self.models_])
        errors = pd.DataFrame([errors for _, _, errors in fits], names).T
        self.component_errors_ = errors.set_axis(pd.RangeIndex(1, len(errors) + 1))
        self.limits_ = np.ones(len(names))
        return self

    def t2(self, X: Any) -> pd.DataFrame:
        """Hotelling's T²: each row's squared distance within each model's plane."""
        return self._by_class(np.column_stack([each[:, 0] for each in self._t2_and_q(X)]), X)

    def q(self, X: Any) -> pd.DataFrame:
        """Q: each row's squared distance from each model's plane."""
        return self._by_class(np.column_stack([each[:, 1] for each in self._t2_and_q(X)]), X)

    def modelling_power(self) -> pd.DataFrame:
        """For each column and class, 1 − residual standard deviation / standard deviation."""
        powers = {}
        for m, name in enumerate(self.model_index()):
            centred = class_pca.preprocessed(self.models_[m], self._rows(m))
            spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(centred) - 1))
            spreads[(centred == centred[0]).all(axis=0)] = np.nan
            powers[name] = 1 - np.sqrt(self._residual_variances(m, m)) / spreads
        return pd.DataFrame(powers, self.data_.columns).rename_axis(columns="class")

    def discriminatory_power(self, first: Any, second: Any) -> pd.Series:
        """For each column, two classes' residuals under each other's model, over their own."""
        crossed, own = self._crossed_and_own(first, second)
        ratios = pd.Series(crossed, self.data_.columns, name="discriminatory power") / own
        return ratios**0.5

    def model_distance(self, first: Any, second: Any) -> float:
        """`discriminatory_power` over all the columns at once."""
        crossed, own = self._crossed_and_own(first, second)
        return float(np.sqrt(crossed.sum() / own.sum())) if own.any() else np.nan

    def predictions(self, X: Any) -> pd.DataFrame:
        (t2, q), names = np.transpose(self._t2_and_q(X)), self.model_index()
        parts = class_columns("t2", names, t2) | class_columns("q", names, q)
        return pd.concat([super().predictions(X), pd.DataFrame(parts, as_frame(X).index)], axis=1)

    def plot_kinds(self) -> list[str]:
        check_is_fitted(self)
        suits = {"coomans": len(self.models_) > 1, "components": len(self.component_errors_) > 0}
        return [kind for kind in self.plots if suits.get(kind, True)]

    def summary(self) -> Summary:
        summary = super().summary()
        names, counts = self.model_index(), ", ".join(map(str, self.n_components_))
        summary.title = "SIMCA"
        which = "each class" if len(names) > 1 else f"class '{names[0]}'"
        summary.headline = f"A PCA model of {which}. Components: {counts}."
        summary.facts["Limits"] = f"{self.rule_}, from {self.calibration_}"
        shares = [
            model["variances"][:count].sum() / model["variances"].sum()
            for model, count in zip(self.models_, self.n_components_, strict=True)
        ]
        summary.tables["Class models"] = pd.DataFrame(
            {"components": self.n_components_, "share of variance": shares, "alpha": self.alphas_},
            names,
        )
        powers = self.modelling_power()
        best = powers.loc[powers.mean(axis=1).sort_values(ascending=False).index[:10]]
        title = "Modelling power (the best 10 columns)" if len(powers) > 10 else "Modelling power"
        summary.tables[title] = best
        if 1 < len(names) <= 12:
            distances = pd.DataFrame(np.nan, names[1:], names[:-1])
            for first, second in combinations(names, 2):
                distances.loc[second, first] = self.model_distance(first, second)
            summary.tables["Distances between the models"] = distances
        if self.calibration_ == "training":
            summary.notes.append(
                "Limits from training rows reject more than alpha of new members, and far more "
                "if a class has few rows for its columns."
            )
        else:
            summary.notes.append(
                "The limits come from held-out rows, so that they hold alpha on new members. "
                "R's mdatools takes them from the training rows."
            )
        source = "training" if self.calibration_ == "training" else "cross-validated"
        opening = f"{STANDARDISED} " if self.standardize else ""
        treated = "centred and scaled" if self.scale else "centred"
        chosen = ", chosen by cross-validation" if len(self.component_errors_) else ""
        summary.methods = (
            f"{opening}SIMCA (Wold 1976) modelled {which} by principal components of its {treated} "
            f"columns (components: {counts}{chosen}). Membership "
            f"was decided by {_LIMITS_IN_WORDS[self.rule_]}, set from the {source} distances of "
            f"the class's rows, at {self._alphas_in_words()}."
        )
        works = citations.WOLD, citations.POMERANTSEV, citations.JACKSON_MUDHOLKAR
        summary.references = [work for work in works if work.split(",")[0] in summary.methods]
        return summary

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags

    def _fit_class(
        self, rows: Floats, units: Ints, count: Any, alpha: float
    ) -> tuple[ClassPCA, list[simca_limits.Test], Floats]:
        (n, p), n_units = rows.shape, int(units.max()) + 1
        self._check_class(rows, n_units)
        if count is None and self.r_compat:
            count = max(1, min(n - 2, p - 1, MOST_COMPONENTS))
        most = min(MOST_COMPONENTS, max(1, min(n_units // 2, n - 2, p - 1)))
        if count is not None:
            most = count = whole_number("n_components", count)
        model = class_pca.fit_pca(rows, most, scale=self.scale)
        if count is not None and most > (possible := min(n - 2, len(model["variances"]))):
            raise InputError(
                f"n_components is {most}, and {n} rows of {p} columns (n_features = {p}) allow "
                f"at most {possible}. Ask for fewer."
            )
        folds, errors = [], np.empty(0)
        if count is None or self.calibration_ != "training":
            folds = class_pca.fit_folds(rows, units, most, scale=self.scale)
        if count is None:
            errors = class_pca.prediction_errors(folds)[: max(1, len(model["variances"]) - 1)]
            count = class_pca.fewest_good_components(errors)
        model = class_pca.truncated(model, count)
        if self.calibration_ == "training":
            own = class_pca.t2_and_q(model, rows)
            return model, simca_limits.tests_from_training(self.rule_, model, own, alpha), errors
        held_out = np.concatenate(
            [class_pca.t2_and_q(class_pca.truncated(fold, count), rest) for fold, rest in folds]
        )
        tests = simca_limits.tests_from_held_out(self.rule_, model, held_out, n_units, alpha)
        return model, tests, errors

    def _check_class(self, rows: Floats, n_units: int) -> None:
        if n_units < 3:
            raise InputError(
                f"a model needs at least 3 samples, apart from replicates, and it has {n_units}."
            )
        sample = rows if self.scale or (rows[0] == rows[-1]).all() else rows[[0, -1]]
        constant = is_rounding(np.ptp(sample, axis=0), rows[0])
        if constant.all():
            raise InputError("all its rows are the same, so it has no principal components.")
        if self.scale and constant.any():
            name = self.data_.columns[int(constant.argmax())]
            raise InputError(
                f"column {name!r} is constant in it, and cannot "
                "be scaled. Drop the column, or do not scale."
            )

    def _threads_for(self, values: Floats) -> int | None:
        return self.n_jobs if values.size > _WORTH_THREADS else 1

    @one_blas_thread()
    def _t2_and_q(self, X: Any) -> list[Floats]:
        values = self.read_new(X)
        return map_threads(
            lambda model: class_pca.t2_and_q(model, values), self.models_, self._threads_for(values)
        )

    def _over_limits(self, t2_and_q: list[Floats]) -> Floats:
        return np.sqrt(np.column_stack(list(map(simca_limits.over_limits, self.tests_, t2_and_q))))

    def _distances(self, X: Any) -> Floats:
        return self._over_limits(self._t2_and_q(X))

    def _distances_and_p_values(self, X: Any) -> tuple[Floats, Floats]:
        t2_and_q, jointly = self._t2_and_q(X), self.calibration_ != "training"
        p_values = [
            simca_limits.p_values(tests, each, jointly=jointly)
            for tests, each in zip(self.tests_, t2_and_q, strict=True)
        ]
        return self._over_limits(t2_and_q), np.column_stack(p_values)

    def _rows(self, m: int) -> Floats:
        members = self.class_codes_ == self.modelled_[m]
        return self.to_model_units(self.data_.to_numpy(np.float64).compress(members, 0))

    @one_blas_thread()
    def _residual_variances(self, m: int, of: int) -> Floats:
        """For each column, the variance of the residuals of class ``of`` under model ``m``."""
        _, residuals = class_pca.scores_and_residuals(self.models_[m], self._rows(of))
        divisor = self.class_sizes_[self.modelled_[m if self.r_compat else of]]
        lost = self.n_components_[m] + 1 if m == of else 0
        return np.asarray(np.einsum("ij,ij->j", residuals, residuals) / (divisor - lost))

    def _crossed_and_own(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        a, b = (class_position("first and second", c, self.model_index()) for c in (first, second))
        variances = self._residual_variances
        return variances(a, b) + variances(b, a), variances(a, a) + variances(b, b)
