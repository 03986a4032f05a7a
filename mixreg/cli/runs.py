"""A finished ``fit`` or ``compare``, and the two files that let others use and repeat it."""

import argparse
import hashlib
import json
import os
import platform
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mixreg import registry
from mixreg.cli.data import Prepared, is_folder_of_rows
from mixreg.cli.results import Writer, deliver, json_ready
from mixreg.notices import notice
from mixreg.references import resolve
from mixreg.report.outcome import Outcome
from mixreg.storage import fingerprints
from mixreg.storage.archive import ModelFileError
from mixreg.storage.methods import version_of
from mixreg.storage.z_scored import ZScored

MODEL, RECORD = "model.mixreg", "run.json"
FORMAT, VERSION = "mixreg run", 1
INPUT_OPTIONS = ("data", "test")
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")


@dataclass
class Run:
    """What a command worked out."""

    data: Prepared
    outcome: Outcome
    settings: dict[str, Any]
    """As they were asked for, before any search among them."""
    fit: Any = None
    on_z_scores: bool = False
    """Whether the command, and not the estimator, standardised the columns."""
    files: dict[str, Writer] = field(default_factory=dict)


def add_saving_option(parser: argparse.ArgumentParser) -> None:
    """--save-rows."""
    text = f"keep the rows and their names in {MODEL}"
    parser.add_argument("--save-rows", action="store_true", help=text)


def deliver_run(run: Run, words: Sequence[str], options: argparse.Namespace) -> None:
    """`deliver`, with the model and the record of the run. ``words`` begin with the command."""
    if options.out is None:
        deliver(run.outcome, run.data, options)
        return
    text = json.dumps(record_of(run, words, options), indent=2, allow_nan=False) + "\n"
    files = {**run.files, RECORD: lambda path: path.write_text(text)}
    with tempfile.TemporaryDirectory() as folder:
        if saved := _save_model(run, Path(folder, MODEL), options.save_rows):
            files[MODEL] = partial(shutil.copyfile, Path(folder, MODEL))
        deliver(run.outcome, run.data, options, files)
    if not saved and options.overwrite:
        (options.out / MODEL).unlink(missing_ok=True)  # It belongs to the run that was replaced.


def _save_model(run: Run, path: Path, rows: bool) -> bool:
    if run.fit is None:
        return False
    model = ZScored.of(run.fit, run.data.X) if run.on_z_scores else run.fit
    try:
        resolve("mixreg.storage.model_file:write_model")(model, path, rows=rows, table=run.data.X)
    except ModelFileError as error:
        notice(f"{MODEL} is not written. {error}")
        return False
    return True


def record_of(run: Run, words: Sequence[str], options: argparse.Namespace) -> dict[str, Any]:
    """The contents of run.json."""
    inputs = {
        name: _whereabouts(given, options.out)
        for name in INPUT_OPTIONS
        if (given := getattr(options, name, None)) is not None
    }
    inputs["data"]["cells_sha256"] = cells_digest(run.data)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "command": list(words),
        **inputs,
        "settings": run.settings,
        "seed": run.settings.get("random_state", getattr(options, "random_state", 1)),
        "models_searched": models_searched(run.fit),
        "plugin_models": plugin_models(),
        "versions": versions(),
        "result": result_of(run),
    }
    return dict(json_ready(record))


def result_of(run: Run) -> dict[str, Any]:
    """The figures of --json, and fingerprints of the rows' results and of the parameters."""
    rows = {name: fingerprints.fingerprint(each) for name, each in run.outcome.rows.items()}
    parameters = {} if run.fit is None else fingerprints.of_parameters(run.fit)
    return dict(json_ready({"values": run.outcome.values, "rows": rows, "parameters": parameters}))


def cells_digest(data: Prepared) -> str:
    """A digest of the cells that were used, whatever file they came from."""
    parts: list[Any] = [
        data.X,
        *([] if data.labels is None else [data.labels]),
        *data.arguments.values(),
    ]
    return hashlib.sha256("".join(map(fingerprints.digest, parts)).encode()).hexdigest()


def file_digest(path: str | Path) -> str:
    """As ``sha256sum`` prints it; for a folder, a digest of its files' digests in order."""
    if Path(path).is_dir():
        files = sorted(each for each in Path(path).rglob("*") if each.is_file())
        return hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def models_searched(fit: Any) -> list[str] | None:
    """The covariance models of a search by BIC."""
    columns = getattr(getattr(fit, "bic_table_", None), "columns", None)
    return None if columns is None else list(map(str, columns))


def plugin_models() -> list[str]:
    """The covariance models that plugins add to a search."""
    models = registry.covariance_models
    return [model.name for model in models if models.provider(model.name) != registry.BUILT_IN]


def versions() -> dict[str, str | None]:
    """Of Python, mixreg, its numerical libraries and every plugin."""
    providers = {each.provider(entry.name) for each in registry.CATALOGUES for entry in each}
    names = [registry.BUILT_IN, *_LIBRARIES, *sorted(providers)]
    found = {name: version_of(name) or "unknown" for name in names}
    return {"python": platform.python_version(), **found}


def _whereabouts(given: str, out: Path) -> dict[str, Any]:
    path = Path(given).expanduser()
    if given == "-" or not (path.is_file() or is_folder_of_rows(given)):
        return {"name": given}
    found = {"name": given, "sha256": file_digest(path), "path": str(path.resolve())}
    if path.resolve().anchor == out.resolve().anchor:
        found["from_here"] = Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
    return found
