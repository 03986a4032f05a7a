"""What the R package, in the folder r, asks of Python. Every request goes through `invoke`."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from mixreg import registry
from mixreg.abilities import describe
from mixreg.arrays import Floats
from mixreg.class_names import named_rows, names_of
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.errors import InputError, MixregError
from mixreg.r_bridge import to_r
from mixreg.r_objects import parse
from mixreg.r_values import is_data, python_value, r_value
from mixreg.references import resolve
from mixreg.rrandom import RRandom
from mixreg.storage.model_file import load, save
from mixreg.tables.r_files import read_r
from mixreg.tables.source import Format
from mixreg.words import listed


def _table(content: tuple[bytearray, list[str]]) -> pd.DataFrame:
    serialised, rows = content
    with warnings.catch_warnings(action="ignore"):
        table: pd.DataFrame = read_r(bytes(serialised), Format()).frame
    return table.set_axis(rows) if rows else table


def _distances(content: tuple[Floats, list[str]]) -> pd.DataFrame:
    triangle, labels = content
    return pd.DataFrame(squareform(triangle), labels or None, labels or None, copy=False)


_READERS: dict[str, Callable[[Any], Any]] = {
    "object": lambda content: content,
    "table": _table,
    "distances": _distances,
    "value": lambda content: python_value(parse(bytes(content))),
}
_DOTS_PER_INCH = 200


def invoke(
    name: str, keywords: list[str], packed: list[tuple[str, Any]], state: bytearray | int
) -> dict[str, Any]:
    """Call a method of `Requests`, with the state of R's random numbers or with a seed.

    The reply has an ``error``, or the new ``state`` and a serialised ``value`` or an ``object``.
    """
    stream = RRandom(state if isinstance(state, int) else 1)
    if not isinstance(state, int):
        stream.state = np.frombuffer(state, np.uint32).tolist()
    try:
        pairs = [
            (k, _READERS[kind](each)) for k, (kind, each) in zip(keywords, packed, strict=True)
        ]
        given = [each for keyword, each in pairs if not keyword]
        named = {keyword: each for keyword, each in pairs if keyword}
        if len(given) + len(named) < len(pairs):
            raise InputError(f"One of these is given twice: {listed(filter(None, keywords))}.")
        result = getattr(Requests(stream), name)(*given, **named)
    except MixregError as error:
        return {"error": str(error)}
    reply = {"value": bytearray(bytes(r_value(result)))} if is_data(result) else {"object": result}
    if not isinstance(state, int):
        reply["state"] = bytearray(np.array(stream.state, np.uint32).tobytes())
    return reply


@dataclass
class Requests:
    """Whatever takes a ``random_state``, and is given none, draws from ``stream``."""

    stream: RRandom

    def fit(self, name: str, X: Any, is_dist: bool, /, *unnamed: Any, **given: Any) -> Any:
        """``given`` has the settings, and the arguments of ``fit``. ``k`` is the command's -k."""
        method = registry.methods[name]
        estimator = resolve(method.estimator)
        settings = inspect.signature(estimator).parameters
        arguments = list(inspect.signature(estimator.fit).parameters)[2:]
        if method.k_parameter and "k" in given and method.k_parameter not in given:
            given[method.k_parameter] = given.pop("k")
        if unnamed or (unknown := given.keys() - {*settings, *arguments}):
            fault = "takes its settings by name" if unnamed else f"has no setting {min(unknown)!r}"
            raise InputError(
                f"{method.name} {fault}. It has {listed([*settings, *arguments], 40)}."
            )
        if not isinstance(X, pd.DataFrame):
            raise InputError("The data must be a data frame, a matrix, a vector or a dist object.")
        if is_dist and (
            "metric" not in settings or given.setdefault("metric", PRECOMPUTED) != PRECOMPUTED
        ):
            raise InputError(f"A dist object does not suit this {method.name}. Give the table.")
        by_row = {k: _column(given.pop(k), len(X)) for k in arguments if k in given}
        return self.call(estimator, **given).fit(X, **by_row)

    def call(self, function: Any, /, *given: Any, **named: Any) -> Any:
        if "random_state" in inspect.signature(function).parameters:
            named.setdefault("random_state", self.stream)
        return function(*given, **named)

    def member(self, owner: Any, name: str) -> Any:
        """A result without its trailing underscore, or else a method or a setting."""
        for spelling in (f"{name}_", name):
            if hasattr(owner, spelling):
                return getattr(owner, spelling)
        raise InputError(f"{type(owner).__name__} has no {name!r}. names() lists what it has.")

    def members(self, owner: Any) -> list[str]:
        return sorted({name.removesuffix("_") for name in dir(owner) if not name.startswith("_")})

    def is_method(self, member: Any) -> bool:
        return inspect.isroutine(member)

    def text(self, owner: Any) -> str:
        return str(owner.summary() if hasattr(owner, "summary") else owner)

    def draw(self, owner: Any, path: str, /, *given: Any, **options: Any) -> None:
        from matplotlib.figure import Figure

        owner.plot(*given, figure=Figure(), **options).savefig(path, dpi=_DOTS_PER_INCH)

    def save(self, fit: Any, path: str) -> None:
        save(fit, path, rows=True)

    def load(self, path: str) -> Any:
        return load(path)

    def predict(self, fit: Any, X: pd.DataFrame) -> pd.DataFrame:
        """What ``mixreg predict`` prints, in which clusters count from 1."""
        from mixreg.cli.predict import row_predictions

        if not hasattr(fit, "predict"):
            raise InputError(f"{type(fit).__name__} has no rule for new rows.")
        own = X[X.columns.intersection(getattr(fit, "feature_names_in_", X.columns))]
        return named_rows(row_predictions(fit, describe(fit), X, own), names_of(fit))

    def to_r(self, fit: Any, r_class: str | None) -> Any:
        return to_r(fit, r_class)

    def packages(self, fit: Any) -> list[str]:
        twins = [twin for twin in registry.r_twins if twin.method == describe(fit).name]
        return sorted({package for twin in twins for package in twin.packages})


def _column(value: Any, n_rows: int) -> Any:
    """An array if there is a value for each row, since a list would name columns."""
    values = list(value.values()) if isinstance(value, dict) else value
    return (
        pd.Series(values).to_numpy()
        if isinstance(values, list) and len(values) == n_rows
        else value
    )
