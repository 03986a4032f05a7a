"""`LDA` as the ``lda`` object of R's MASS, and back."""

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.classification.labels import class_names
from mixreg.data.inputs import numeric_values
from mixreg.r_bridge import adopt_columns, leave_out_rows, numbers
from mixreg.r_objects import Call, RObject, named, row_names, strings
from mixreg.storage.left_out import LeftOut
from mixreg_classify.lda import LDA


def to_r(fit: LDA) -> RObject:
    """Standardising, PCA and selection are folded into the coefficients, so R takes raw rows."""
    classes, columns = class_names(fit.classes_), fit.data_.columns
    scaling = np.column_stack([fit._weights_on_columns(each) for each in fit.scaling_.T])
    coordinates = [f"LD{k + 1}" for k in range(scaling.shape[1])]
    means, call = fit.means_, None
    # A fit without its rows can do without them, unless its means are those of other variables.
    if isinstance(fit.data_, pd.DataFrame) or fit.scale_ is not None or fit._is_reduced():
        rows = numeric_values(fit.data_)
        means = np.array([rows[fit.class_codes_ == g].mean(axis=0) for g in range(len(classes))])
        table = named(rows, row_names(fit.data_.index), columns)
        factor = RObject(fit.class_codes_ + 1, {"levels": strings(classes), "class": "factor"})
        call = Call("lda", {"x": _kept("rows", table), "grouping": _kept("classes", factor)})
    entries = {
        "prior": named(fit.priors_, classes),
        "counts": named(fit.class_sizes_, classes),
        "means": named(means, classes, columns),
        "scaling": named(scaling, columns, coordinates),
        "lev": strings(classes),
        "svd": fit.singular_values_[: len(coordinates)],
        "N": fit.class_sizes_.sum(),
        "call": call,
    }
    return RObject(entries, {"class": "lda"})


def from_r(source: RObject) -> LDA:
    """R's object holds no rows. The classes stay in the order of R's levels."""
    (g, d), count = source["means"].shape, len(source["svd"])
    fit = LDA(r_compat=True)
    names = source.part("means").names(1)
    if names is not None and "terms" in source.value:
        names = [name.strip("`") for name in names]  # A formula quotes unusual names.
    adopt_columns(fit, source, names, np.empty((0, d)))
    fit.classes_ = fit.levels_ = strings(source.part("prior").names()).reshape(g)
    fit.class_sizes_ = numbers(source["counts"], g).astype(np.int64)
    vars(fit)["class_codes_"] = LeftOut("class_codes_", (int(fit.class_sizes_.sum()),))
    fit.variables_ = list(fit.data_.columns)
    fit.pca_mean_ = fit.pca_axes_ = fit.pca_variance_share_ = fit.selected_ = None
    fit.priors_, fit.means_ = numbers(source["prior"], g), numbers(source["means"], g, d)
    fit.grand_mean_ = fit.priors_ @ fit.means_
    fit.scaling_ = numbers(source["scaling"], d, count)
    # The coordinates span every direction in which the classes differ.
    fit.whitener_ = np.ascontiguousarray(fit.scaling_.T)
    fit.singular_values_ = numbers(source["svd"], count)
    fit.trace_shares_ = fit.singular_values_**2 / (fit.singular_values_**2).sum()
    classes, columns = fit.class_index(), fit.data_.columns
    tables = {
        "Classes": pd.DataFrame({"rows": fit.class_sizes_, "prior": fit.priors_}, classes),
        "Class means": pd.DataFrame(fit.means_.T, columns, classes),
        "Coefficients": pd.DataFrame(fit.scaling_, columns, source.part("scaling").names(1)),
    }
    summary = Summary("Linear discriminant analysis", tables=tables)
    leave_out_rows(fit, int(fit.class_sizes_.sum()), summary)
    return fit


def _kept(name: str, value: RObject) -> Call:
    """R's ``plot`` evaluates the call's arguments and ``print`` shows them, but not attributes."""
    holder = RObject("training", {name: value})
    return Call("attr", {"x": holder, "which": RObject(name)})
