"""run.json: what a run read, was told and found, so that it can be repeated and checked."""

import argparse
import hashlib
import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mixreg import registry
from mixreg.abilities import describe
from mixreg.cli.data import Prepared, is_folder_of_rows
from mixreg.cli.results import json_ready
from mixreg.storage import fingerprints
from mixreg.storage.methods import NUMERICAL_LIBRARIES, version_of
from mixreg.storage.state import declares, schema_of
from mixreg.storage.z_scored import estimator_of

if TYPE_CHECKING:
    from mixreg.cli.runs import Run

FORMAT, VERSION = "mixreg run", 1
INPUT_OPTIONS = ("data", "test")


def record_of(run: "Run", words: Sequence[str], options: argparse.Namespace) -> dict[str, Any]:
    """The contents of run.json."""
    inputs = {
        name: _whereabouts(given, options.out.expanduser())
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
        "models_searched": models_searched(run.model),
        "plugin_models": plugin_models(),
        "versions": versions(),
        "platform": this_platform(),
        "result": result_of(run),
    }
    return dict(json_ready(record))


def result_of(run: "Run") -> dict[str, Any]:
    """The figures of --json, and fingerprints of the rows' results and of the fit's."""
    rows = {name: fingerprints.fingerprint(each) for name, each in run.outcome.rows.items()}
    results = {} if run.model is None else fingerprints.of_results(estimator_of(run.model))
    found = {"values": run.outcome.values, "rows": rows, "parameters": results}
    return documented(dict(json_ready(found)), run)


def documented(result: dict[str, Any], run: "Run") -> dict[str, Any]:
    """``result`` without the fit's inner workings, which releases up to 0.3.0 recorded too."""
    if run.model is None or not declares(fit := estimator_of(run.model)):
        return result
    schema = schema_of(fit)
    figures = {name for name in run.outcome.values if f"{name}_" not in schema.names}
    names = figures | {name.removesuffix("_") for name in schema.results}
    return result | {
        part: {name: value for name, value in result[part].items() if name in names}
        for part in ("values", "parameters")
        if isinstance(result.get(part), dict)
    }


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


def models_searched(model: Any) -> list[str] | None:
    """The covariance models of a search by BIC."""
    fit = estimator_of(model)
    return list(map(str, fit.bic_table_.columns)) if describe(fit).covariance_models else None


def plugin_models() -> list[str]:
    """The covariance models that plugins add to a search."""
    models = registry.covariance_models
    return [model.name for model in models if models.provider(model.name) != registry.BUILT_IN]


def versions() -> dict[str, str | None]:
    """Of Python, mixreg, its numerical libraries and every plugin."""
    providers = {each.provider(entry.name) for each in registry.CATALOGUES for entry in each}
    names = [registry.BUILT_IN, *NUMERICAL_LIBRARIES, *sorted(providers)]
    found = {name: version_of(name) or "unknown" for name in names}
    return {"python": platform.python_version(), **found}


def this_platform() -> str:
    """The system and the processor, such as "Windows AMD64"."""
    return f"{platform.system()} {platform.machine()}"


def _whereabouts(given: str, out: Path) -> dict[str, Any]:
    path = Path(given).expanduser()
    if given == "-" or not (path.is_file() or is_folder_of_rows(given)):
        return {"name": given}
    found = {"name": given, "sha256": file_digest(path), "path": str(path.resolve())}
    if path.resolve().anchor == out.resolve().anchor:
        found["from_here"] = Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
    return found
