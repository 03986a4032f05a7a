"""``mixreg replay``: do a recorded run again, and say whether the result is the same."""

import argparse
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mixreg import datasets
from mixreg.assessment.estimators import settings_of
from mixreg.cli import compare, fit, records, runs
from mixreg.cli.results import CLUSTERS, RECORD, json_ready
from mixreg.errors import InputError, MixregError
from mixreg.storage.fingerprints import TOLERANCE, differences
from mixreg.words import printable

_MOST_BYTES = 2**26
_MOST_LINES = 8
_FIELDS = {"command": list, "data": dict, "settings": dict, "versions": dict, "result": dict}


def run(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="mixreg replay",
        description="Repeat the run in a folder that --out wrote, and change no file. The status "
        "is 0 only if the data and the result are the same.",
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder, or its run.json")
    parser.add_argument("--data", metavar="FILE", help="the data, if the file has moved")
    parser.add_argument("--test", metavar="FILE", help="the test set, if the file has moved")
    asked = parser.parse_args(words)
    path = asked.folder if asked.folder.is_file() else asked.folder / RECORD
    record = _read_record(path)
    inputs = {
        name: getattr(asked, name) or _find(name, record[name], path.parent)
        for name in records.INPUT_OPTIONS
        if name in record
    }
    files = list(_changed_files(record, inputs))
    versions = list(_changed_versions(record["versions"], records.versions()))
    if (was := record.get("platform")) not in (None, now := records.this_platform()):
        versions.append(f"the platform was {was}, and is {now}")
    try:
        again = _perform(record, inputs, path)
    except MixregError as error:
        if not files and not versions:
            raise
        _say("The data changed", files)
        _say("A version changed", versions)
        print(f"The run cannot be repeated: {error}")
        return 1

    result = [
        *_changed_rows(path.parent, record["result"], again),
        *_changed_result(record["result"], again),
    ]
    cells_changed = records.cells_digest(again.data) != record["data"].get("cells_sha256")
    if not result and not cells_changed:
        _say("A file differs, but not in the cells that were used", files)
        _say("A version changed", versions)
        print("The result is the same.")
        return 0
    data = [*files, "the cells that were used are not those of the run"] if cells_changed else files
    _say("The data changed", data)
    _say("A version changed", versions)
    cause = "" if data or versions else ", with the same data and versions"
    _say(f"The result changed{cause}", result)
    return 1


def _read_record(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is over {_MOST_BYTES:,} bytes")
        record: dict[str, Any] = json.loads(path.read_bytes())
        if not isinstance(record, dict) or record.get("format") != records.FORMAT:
            raise ValueError("it is not the record of a mixreg run")
        if record.get("version") != records.VERSION:
            raise ValueError("it is from a newer mixreg; upgrade")
        for name, kind in {**_FIELDS, **({"test": dict} if "test" in record else {})}.items():
            if not isinstance(record.get(name), kind) or not record[name]:
                raise ValueError(f"it is damaged: {name!r} is missing")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a folder that --out wrote."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error
    return record


def _find(option: str, entry: dict[str, Any], folder: Path) -> str:
    """The input file: where it was, beside the folder as it was, or in the folder."""
    name = str(entry.get("name"))
    if "sha256" not in entry:
        if not datasets.is_bundled(name):
            raise InputError(f"The run read its data from a stream. Give them with --{option}.")
        return name
    places = [folder / str(entry[key]) for key in ("from_here", "path") if key in entry]
    if found := [place for place in (*places, folder / Path(name).name) if place.exists()]:
        unchanged = (place for place in found if records.file_digest(place) == entry["sha256"])
        return str(next(unchanged, found[0]))
    raise InputError(f"The file {name} is no longer there. Say where it is with --{option}.")


def _perform(record: dict[str, Any], inputs: dict[str, str], path: Path) -> runs.Run:
    """The recorded settings overrule this release's defaults."""
    command, *words = map(str, record["command"])
    if command not in ("fit", "compare"):
        raise InputError(f"{path} records the command {command!r}, not fit or compare.")
    try:
        with redirect_stdout(StringIO()):
            method, options = fit.parse(words) if command == "fit" else (None, compare.parse(words))
    except SystemExit:
        raise InputError(f"The command in {path} is not one that this release can run.") from None
    vars(options).update(inputs, out=path.parent)
    # Up to 0.3.0 ModalClust had one start, and no setting for it.
    settings = {"n_init": 1, **record["settings"], "random_state": record.get("seed", 1)}
    if method is None:
        vars(options).update({n: v for n, v in settings.items() if n in compare.SETTINGS})
        return compare.perform(options)
    # A covariance model that was installed since must not join the search, nor one go missing.
    searched, known = record.get("models_searched"), record.get("plugin_models")
    if searched and known != records.plugin_models() and settings.get("models", "") is None:
        settings["models"] = searched
    usual = json_ready(settings_of(fit.estimator_from(method, options)))
    places = {"random_state": "random_state", **options.setting_destinations}
    for name, value in settings.items():
        if name in places and (value != usual.get(name) or name == "standardize"):
            setattr(options, places[name], value)
    if "z_scores" in options and options.z_scores is None:
        options.z_scores = bool(settings.get("standardize"))
    return fit.perform(method, options)


def _changed_files(record: dict[str, Any], inputs: dict[str, str]) -> Iterator[str]:
    for option, name in inputs.items():
        was = record[option].get("sha256")
        if was and Path(name).exists() and records.file_digest(name) != was:
            yield f"{Path(name).name} has another SHA-256"


def _changed_versions(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            was, now = (each.get(name, "not installed") for each in (old, new))
            yield f"{name} was {was}, and is {now}"


def _changed_result(recorded: dict[str, Any], again: runs.Run) -> list[str]:
    lines = []
    for place, old, new in differences(
        records.documented(recorded, again), records.result_of(again)
    ):
        part, _, name = place.partition(".")
        if part == "values" and len(f"{old}{new}") < 80:
            lines.append(f"{name} was {old}, and is {new}")
        else:
            noun = {"rows": "the column", "parameters": "the fitted"}.get(part, "the figure")
            name = name.removesuffix(".size").removesuffix(".signed").removesuffix(".finite")
            lines.append(f"{noun} {name or part} differs")
    return list(dict.fromkeys(lines))


def _changed_rows(folder: Path, recorded: dict[str, Any], again: runs.Run) -> Iterator[str]:
    """People publish from clusters.csv, so the file itself is compared too, if it is there."""
    old_path = folder / CLUSTERS
    if not old_path.is_file():
        return
    with tempfile.TemporaryDirectory() as scratch:
        new_path = Path(scratch, old_path.name)
        runs.write_clusters(again, new_path)
        if records.file_digest(old_path) == records.file_digest(new_path):
            return
        new = pd.read_csv(new_path)
    if isinstance(had := recorded.get("rows"), dict):  # Earlier releases wrote fewer results.
        new = new.drop(columns=[n for n in again.outcome.rows if n not in had], errors="ignore")
    try:
        old = pd.read_csv(old_path)[new.columns]
    except (ValueError, KeyError):
        yield "clusters.csv no longer has the columns that the run gives"
        return
    if len(old) != len(new):
        yield f"clusters.csv has {len(old):,} rows, and the run gives {len(new):,}"
        return
    same = (old.astype(object) == new.astype(object)) | (old.isna() & new.isna())
    for name in new.select_dtypes("float").columns.intersection(
        old.select_dtypes("number").columns
    ):
        same[name] |= np.isclose(old[name], new[name], rtol=TOLERANCE, atol=TOLERANCE)
    if count := int((~same.all(axis=1)).sum()):
        yield f"clusters.csv differs from the new result in {count:,} of {len(new):,} rows"


def _say(heading: str, lines: list[str]) -> None:
    if lines:
        hidden = len(lines) - _MOST_LINES
        shown = [*lines[:_MOST_LINES], f"and {hidden} more"] if hidden > 1 else lines
        print(f"{heading}:", *(f"  {printable(line)}" for line in shown), sep="\n")
