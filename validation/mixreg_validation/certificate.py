"""The certificate: what was compared with R on the user's own data, and how it came out."""

import hashlib
import json
import platform
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from textwrap import fill
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from sklearn.base import clone

from mixreg import Case, InputError, MixregError, PluginError, RRandom, RTwin, registry
from mixreg.cli.results import json_ready
from mixreg.inputs import as_frame
from mixreg.references import resolve
from mixreg_validation.comparison import r_body, sessions_for
from mixreg_validation.script import r_script
from mixreg_validation.verdicts import Judgement, Verdict, judge, worst
from mixreg_validation.wire import encode

FORMAT = 1
FILES = ("certificate.html", "certificate.json", "certificate.R")
_MEANINGS = {
    Verdict.AGREES: "Every field is within its tolerance of R's.",
    Verdict.LISTED: "The fit differs from R's only for documented reasons, given below.",
    Verdict.ROUNDING: "Some values differ, and rounding decides those in R itself.",
    Verdict.MISMATCH: "The fit differs from R's for no known reason. Do not rely on either yet.",
}
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "scikit-learn")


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
        blocks = [
            f"{title}\n{'=' * len(title)}",
            f"Verdict: {self.verdict}. {content['meaning']}",
            f"Data: {data['n_rows']:,} x {len(data['columns']):,}, SHA-256 {data['sha256'][:16]}",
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
        return "\n\n".join(block for block in blocks if block)


def certify(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    twins: Sequence[str] = (),
    time_limit: float | None = None,
    **fit_arguments: Any,
) -> Certificate:
    """Fit copies of ``estimator`` here, and its twins in real R, and compare them.

    ``twins`` names those to use in place of the ones that suit the settings. ``time_limit`` is
    in seconds, for each call to R.
    """
    arguments = fit_arguments if y is None else {"y": y, **fit_arguments}
    case = Case("the data", X, estimator.get_params(deep=False), arguments)
    if isinstance(case.options.get("random_state"), RRandom):
        raise InputError("R must start from the same seed: give random_state a whole number.")
    fit = clone(estimator).fit(X, **arguments)
    return certify_fit(fit, case, twins, time_limit)


def certify_fit(
    fit: Any, case: Case, names: Sequence[str], time_limit: float | None
) -> Certificate:
    """`certify`, for an estimator that has just been fitted to ``case``."""
    if not fit.get_params().get("r_compat", True):
        # R's mode has defaults of its own, such as the algorithm, and the twin must suit those.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            fit = clone(fit).set_params(r_compat=True).fit(case.data, **case.fit_arguments)
    twins = twins_for(fit, names)
    judgements = []
    with sessions_for(twins, time_limit) as sessions:
        for twin in twins:
            try:
                judgements.append(judge(twin, case, sessions[twin.packages]))
            except MixregError:
                raise
            except Exception as error:
                raise PluginError(
                    f"The R twin {twin.name} of {registry.r_twins.provider(twin.name)} failed "
                    f"({type(error).__name__}: {error})."
                ) from error
        in_r = [each for r in sessions.values() for each in r.versions]
    providers = [registry.methods.provider(twins[0].method)]
    providers += [registry.r_twins.provider(twin.name) for twin in twins]
    here = map(_versioned, ["mixreg", *providers, *_LIBRARIES])
    versions = dict.fromkeys([*here, f"Python {platform.python_version()}", *in_r])
    return Certificate(twins[0].method, case, judgements, list(versions))


def twins_for(fit: Any, names: Sequence[str] = ()) -> list[RTwin]:
    """The named twins, or else all that suit the fit's settings."""
    own = [
        twin
        for twin in registry.r_twins
        if twin.method in registry.methods
        and _class_name(registry.methods[twin.method].estimator) == type(fit).__name__
    ]
    if not own:
        known = ", ".join(dict.fromkeys(twin.method for twin in registry.r_twins))
        raise InputError(f"{type(fit).__name__} has no R twin. These methods have one: {known}.")
    if names:
        chosen = [registry.r_twins[name] for name in names]
        for twin in chosen:
            if twin not in own or not _has_settings(fit, twin.options):
                raise InputError(
                    f"The twin {twin.name} checks {twin.method}"
                    + "".join(f" with {name}={value!r}" for name, value in twin.options.items())
                    + ", and this fit is another."
                )
        return chosen
    suited, objections = [], []
    for twin in own:
        if twin.for_user_data and _has_settings(fit, twin.options):
            try:
                resolve(twin.r_options or (lambda _: {}))(fit)
                suited.append(twin)
            except InputError as objection:
                objections.append(str(objection))
    if not suited:
        listing = f"Its twins are {', '.join(twin.name for twin in own if twin.for_user_data)}."
        raise InputError(f"No R twin suits this fit. {' '.join(objections) or listing}")
    return suited


def _class_name(reference: Any) -> str:
    """Without importing the class, so that another method's broken plugin does no harm."""
    return reference.rpartition(":")[2] if isinstance(reference, str) else str(reference.__name__)


def _has_settings(fit: Any, options: Mapping[str, Any]) -> bool:
    """Whether each was given, or is what an alias or a default came to (``linkage_``)."""

    def spelling(value: Any) -> list[str]:
        return [str(each).casefold() for each in np.ravel(np.asarray(value, dtype=object))]

    return all(
        spelling(value) in (spelling(getattr(fit, name + end, None)) for end in ("", "_"))
        for name, value in options.items()
    )


def _versioned(distribution: str) -> str:
    try:
        return f"{distribution} {version(distribution)}"
    except ModuleNotFoundError:
        return f"{distribution} (not installed)"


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
        "r_seconds": judgement.r.seconds,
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
