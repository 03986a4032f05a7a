"""Fits to R's objects and back, through the converters that R twins declare."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import registry
from mixreg.arrays import Floats
from mixreg.base import Estimator
from mixreg.errors import InputError, MixregError
from mixreg.notices import notice
from mixreg.r_objects import Call, RObject, named, parse
from mixreg.references import Reference, resolve
from mixreg.settings import choice
from mixreg.storage.left_out import LeftOut
from mixreg.summary import Summary

_SCALING = ("scaled:center", "scaled:scale")


def to_r(fit: Any, r_class: str | None = None) -> RObject:
    """The fit as the object that R's own function returns, or as another ``r_class`` of its."""
    check_is_fitted(fit)
    writers = writers_of(fit)
    if not writers:
        known = ", ".join(dict.fromkeys(twin.method for twin in registry.r_twins if twin.to_r))
        raise InputError(f"{type(fit).__name__} has no R object. These methods have one: {known}.")
    chosen = choice("r_class", r_class or next(iter(writers)), writers)
    converted: RObject = resolve(writers[chosen])(fit)
    return converted


def writers_of(fit: Any) -> dict[str, Reference]:
    """The converter to each R class that the fit can take, the default first."""
    writers: dict[str, Reference] = {}
    for twin in registry.r_twins:
        if twin.to_r and type(fit) is resolve(registry.methods[twin.method].estimator):
            writers |= {str(twin.r_class): twin.to_r, **twin.other_classes}
    return writers


def from_r(source: Any) -> Any:
    """A fitted estimator from an .rds file, an `RObject` or an rpy2 object. It needs no R."""
    name = str(source) if isinstance(source, str | PathLike) else "The object"
    content = _content(source)
    try:
        found = parse(content)
    except Exception as error:
        raise InputError(
            f"{name} is damaged, or is no .rds file. In R, write it with saveRDS(fit, file)."
        ) from error
    readers = {
        r_class: twin.from_r
        for twin in registry.r_twins
        if twin.from_r is not None
        for r_class in (twin.r_class, *twin.other_classes)
    }
    # The first class only: a subclass, such as densityMclust, may predict otherwise.
    r_class = next(iter(found.classes), "none")
    if r_class not in readers:
        raise InputError(
            f"{name} has the R class {r_class!r}. These can be read, if saved with "
            f"saveRDS(fit, file): {', '.join(map(str, readers))}."
        )
    try:
        return resolve(readers[r_class])(found)
    except MixregError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{name} is not a complete {r_class} object ({type(error).__name__}: {error})."
        ) from error


def data_call(fit: Estimator) -> str | Call:
    """For converters: how R's ``call`` names the data."""
    return "x" if fit.scale_ is None else Call("scale", {"x": "x"})


def scaling_attributes(fit: Estimator) -> dict[str, Any]:
    """For converters: `scaling_of`, with a notice, for an object that predicts in z-scores."""
    if fit.scale_ is not None:
        notice(
            "the R object is in z-scores. Give it new rows as "
            'scale(new, attr(fit, "scaled:center"), attr(fit, "scaled:scale")).'
        )
    return scaling_of(fit)


def scaling_of(fit: Estimator) -> dict[str, Any]:
    """For converters: the attributes with which R's ``scale`` would leave the rows."""
    if fit.scale_ is None:
        return {}
    vectors = (named(each, fit.data_.columns) for each in (fit.center_, fit.scale_))
    return dict(zip(_SCALING, vectors, strict=True))


def adopt_columns(fit: Estimator, source: RObject, names: list[str] | None, values: Any) -> None:
    """For converters: give ``fit`` its columns, and the n x d rows in the object's units."""
    usable = names is not None and len(set(names)) == len(names) and all(names)
    columns = names if usable else [f"V{j + 1}" for j in range(values.shape[1])]
    center, scale = map(source.attribute, _SCALING)
    frame = pd.DataFrame(values if scale is None else values * scale + center, columns=columns)
    fit.remember_columns(frame if usable else None, frame, np.arange(frame.shape[1]))
    vars(fit).update(center_=center, scale_=scale, sample_weight_=None)


def leave_out_rows(fit: Estimator, n_rows: int, summary: Summary) -> None:
    """For converters, last: R's object has no rows, so ``summary`` is all that ``fit`` can tell."""
    columns = fit.data_.columns
    summary.facts = {"Rows": n_rows, "Columns": len(columns), **summary.facts}
    summary.notes.append("The fit was read from an R object, which does not hold the rows.")
    vars(fit).update(data_=LeftOut("data_", (n_rows, len(columns)), columns), saved_summary=summary)


def numbers(value: Any, *shape: int) -> Floats:
    """For converters: an entry as kernels may read it. ValueError if it has another size."""
    return np.ascontiguousarray(np.array(value, np.float64).reshape(shape, order="F"))


def _content(source: Any) -> bytes:
    if isinstance(source, str | PathLike):
        try:
            return Path(source).expanduser().read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    if isinstance(source, RObject | bytes):
        return bytes(source)
    if hasattr(source, "__sexp__"):
        # rpy2 keeps an object's state in R's own format; its high-level classes add a dictionary.
        state = source.__getstate__()
        return bytes(state[0] if isinstance(state, tuple) else state)
    raise TypeError(f"from_r takes a path or an R object, not {type(source).__name__}.")
