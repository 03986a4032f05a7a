"""`save` and `load`."""

import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mixreg import registry
from mixreg.abilities import method_of
from mixreg.errors import MixregError
from mixreg.files import written_whole
from mixreg.notices import notice
from mixreg.storage import methods
from mixreg.storage.archive import MAX_BYTES, ModelFileError, Reader, Writer
from mixreg.storage.decoding import Decoder
from mixreg.storage.encoding import Encoder
from mixreg.storage.rows import without_rows
from mixreg.storage.z_scored import ZScored, estimator_of

STATE = "state.json"


def save(fit: Any, path: str | PathLike[str], *, rows: bool = False) -> None:
    """Write a fitted estimator of any registered method to a model file.

    The training rows and their names are left out, unless ``rows`` is true. If the method cannot
    predict without the rows, as with nearest neighbours, their values stay and a notice says so.
    """
    with written_whole(path) as draft:
        write_model(fit, draft, rows=rows)


def write_model(
    model: Any, path: Path, *, rows: bool, table: pd.DataFrame | None = None, **more: Any
) -> None:
    """`save`, straight to ``path``, with ``more`` in its header. ``table`` is for estimators that
    keep no ``data_``."""
    fit = estimator_of(model)
    identity = methods.identity(fit)
    if not any(name.endswith("_") for name in vars(fit)):
        raise ModelFileError(f"This {identity['method']} is not fitted. Call fit first.")
    header = {**identity, "mixreg": methods.version_of(registry.BUILT_IN), **more}
    header["columns"] = _column_names(fit, table)
    header |= {"training_rows": "all", "left_out": []}
    needed = []
    if not rows:
        stripped = without_rows(fit, table)
        fit, needed = stripped.fit, stripped.needed
        header |= {"training_rows": "needed" if needed else "none", "left_out": stripped.left_out}
    saved = ZScored(fit, model.center, model.scale) if isinstance(model, ZScored) else fit
    with zipfile.ZipFile(path, "w") as archive:
        writer = Writer(archive)
        writer.add_json(Encoder(writer).encode(saved), STATE)
        writer.finish(header)
    if needed:
        notice(
            f"{path.name} holds values of training rows ({', '.join(needed)}), because "
            f"{identity['method']} cannot predict without them. Share it as you would the data."
        )


def load(path: str | PathLike[str], *, max_bytes: float = MAX_BYTES) -> Any:
    """Open a model file. It runs no code from the file, and takes at most ``max_bytes``."""
    return read_model(path, max_bytes)[0]


def read_model(
    path: str | PathLike[str], max_bytes: float = MAX_BYTES
) -> tuple[Any, dict[str, Any]]:
    """The model, and the file's header."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise ModelFileError(f"Cannot open {path}: {error.strerror or error}.") from error
    try:
        with file:
            if file.read(2) != b"PK":
                raise ModelFileError("It is not a mixreg model file.")
            reader = Reader(zipfile.ZipFile(file), max_bytes)
            model = Decoder(reader).decode(reader.json(STATE))
        if method_of(estimator_of(model)) is None:
            raise ValueError("it holds no estimator")
    except MixregError as error:
        raise ModelFileError(f"Cannot open {path}. {error}") from error
    except Exception as error:  # zipfile, zlib, json, NumPy and pandas each have their own.
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ModelFileError(
            f"Cannot open {path}. It is damaged: {cause}. Get another copy, or save it again."
        ) from error
    return model, reader.header


def _column_names(fit: Any, table: pd.DataFrame | None) -> list[str] | None:
    """The columns that new rows must have; None if they go by position."""
    names = getattr(fit, "feature_names_in_", None)
    if names is None:
        return None if table is None else list(map(str, table.columns))
    return list(map(str, names[getattr(fit, "used_columns_", slice(None))]))
