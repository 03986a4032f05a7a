"""The certificate: what was compared with R on the user's own data, and how it came out."""

import hashlib
import json
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import fill
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from mixreg import Case
from mixreg.cli.results import json_ready
from mixreg.data.inputs import as_frame
from mixreg.words import printable
from mixreg_validation.findings import Verdict, worst
from mixreg_validation.script import r_script
from mixreg_validation.trial import r_body
from mixreg_validation.verdicts import Judgement
from mixreg_validation.wire import encode

FORMAT = 1
FILES = ("certificate.html", "certificate.json", "certificate.R")
_MEANINGS = {
    Verdict.AGREES: "Every field is within its tolerance of R's.",
    Verdict.LISTED: "The fit differs from R's only for documented reasons, given below.",
    Verdict.BETTER: "The fit is at a better optimum than R found by itself, and R confirms it.",
    Verdict.ROUNDING: "Some values differ, and rounding decides those in R itself.",
    Verdict.MISMATCH: "The fit differs from R's for no known reason. Do not rely on either yet.",
}


@dataclass(frozen=True, repr=False)
class Certificate:
    """It prints as text."""

    method: str
    case: Case
    judgements: list[Judgement]
    versions: list[str]
    notes: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        return worst(each.verdict for each in self.judgements)

    def to_dict(self) -> dict[str, Any]:
        """All that the certificate says, as JSON holds it."""
        table = as_frame(self.case.data)
        sent = json.dumps(encode({"data": table, **self.case.fit_arguments}))
        content = {
            "format": FORMAT,
            "method": self.method,
            "verdict": self.verdict,
            "meaning": _MEANINGS[self.verdict],
            "data": {
                "name": self.case.name,
                "n_rows": len(table),
                "columns": list(map(str, table.columns)),
                "sha256": hashlib.sha256(sent.encode()).hexdigest(),
            },
            "settings": {name: _setting(value) for name, value in self.case.options.items()},
            "versions": dict(each.split(" ", 1) for each in self.versions),
            "platform": platform.platform(),
            "twins": list(map(_twin_section, self.judgements)),
            "notes": self.notes,
        }
        return dict(json_ready(content))

    def to_json(self) -> str:
        """One object. A difference that is not a number, such as unequal text, is null."""
        return json.dumps(self.to_dict(), allow_nan=False)

    def to_html(self) -> str:
        """One page that needs no other file."""
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters.update(row=_row, seconds=_seconds)
        template = files(__package__).joinpath("certificate.html").read_text("utf-8")
        return environment.from_string(template).render(self.to_dict())

    def r_script(self) -> str:
        """R source that repeats R's side. It holds the data."""
        return r_script(self.judgements)

    def writers(self) -> dict[str, Callable[[Path], object]]:
        """For each of `FILES`, the function that writes it."""

        def writer(text: Callable[[], str]) -> Callable[[Path], object]:
            return lambda path: path.write_text(text(), "utf-8")

        texts = self.to_html, self.to_json, self.r_script
        return dict(zip(FILES, map(writer, texts), strict=True))

    def __repr__(self) -> str:
        content = self.to_dict()
        data = content["data"]
        title = f"{self.method} on {data['name']}, against R"
        settings = ", ".join(f"{name}={value!r}" for name, value in content["settings"].items())
        blocks = [
            f"{title}\n{'=' * len(title)}",
            f"Verdict: {self.verdict}. {content['meaning']}",
            f"Data: {data['n_rows']:,} x {len(data['columns']):,}, SHA-256 {data['sha256'][:16]}",
            fill(f"Settings: {settings or 'the defaults'}", 100, subsequent_indent="  "),
        ]
        for twin in content["twins"]:
            blocks.append(f"Twin {twin['name']}: {twin['description']}".removesuffix(": "))
            for fit in twin["fits"]:
                table = pd.DataFrame(map(_row, fit["fields"])).set_index("field").rename_axis(None)
                blocks.append(f"mixreg, {fit['mode']}: {fit['verdict']}\n{table.to_string()}")
            times = [f"{fit['mode']} {_seconds(fit['seconds'])}" for fit in twin["fits"]]
            lines = [*twin["reasons"], f"Time: R {_seconds(twin['r_seconds'])}, {', '.join(times)}"]
            blocks.append("\n".join(fill(line, 100, subsequent_indent="  ") for line in lines))
        blocks.append(fill(f"Versions: {', '.join(self.versions)}", 100, subsequent_indent="  "))
        blocks.append("\n".join(f"Note: {note}" for note in self.notes))
        return printable("\n\n".join(block for block in blocks if block))


def _twin_section(judgement: Judgement) -> dict[str, Any]:
    twin = judgement.twin
    fits = [
        {
            "mode": mode,
            "verdict": worst(each.verdict for each in findings),
            "seconds": judgement.trials[mode].seconds,
            "fields": list(map(asdict, findings)),
        }
        for mode, findings in judgement.findings.items()
    ]
    return {
        "name": twin.name,
        "description": twin.description,
        "verdict": judgement.verdict,
        "reasons": judgement.reasons(),
        "r_seconds": judgement.r.trial.seconds,
        "r_code": r_body(twin).strip(),
        "fits": fits,
    }


def _setting(value: Any) -> Any:
    """Tables, such as starting centres, are left to the script."""
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return f"({' x '.join(map(str, value.shape))} values)"
    return list(value) if isinstance(value, range) else value


def _row(field: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "field": field["field"],
        "values": field["n_compared"],
        "exempt": field["n_exempt"] or "",
        "difference": _difference(field["difference"]) if field["n_compared"] else "",
        "tolerance": f"{field['tolerance']:g}",
        "verdict": field["verdict"] if field["n_compared"] or field["reason"] else "not compared",
    }


def _difference(value: float | None) -> str:
    return "unequal" if value is None else f"{value:.2g}"


def _seconds(value: float | None) -> str:
    return "(refused)" if value is None else f"{value:.3g} s"
