"""A stand-alone R script that repeats R's side of a certificate, with the data in it."""

import math
import re
from collections.abc import Iterable
from textwrap import indent
from typing import Any

import numpy as np

from mixreg_validation.trial import r_body
from mixreg_validation.verdicts import Judgement
from mixreg_validation.wire import encode

_HEAD = """\
# Repeats R's side of a mixreg validation. Run it with Rscript --vanilla: it needs no Python.
# It holds the data, in hexadecimal where that is needed to keep every bit.
"""
_TAIL = """
result <- in_r(data, options)
str(result)
cat("\\nLargest absolute difference from mixreg (for text, the number of unequal entries):\\n")
print(vapply(names(mixreg), function(name) {
    ours <- as.vector(mixreg[[name]])
    theirs <- as.vector(result[[name]])
    if (length(ours) != length(theirs) || any(is.na(ours) != is.na(theirs))) return(Inf)
    unequal <- which(ours != theirs)
    if (is.character(ours)) length(unequal) else max(0, abs(ours - theirs)[unequal])
}, 0))
"""
_MISSING = {
    "double": "NA_real_",
    "integer": "NA_integer_",
    "logical": "NA",
    "character": "NA_character_",
}
_PER_LINE = 8


def r_script(judgements: Iterable[Judgement]) -> str:
    """The script. Text from the data appears only inside strings, and escaped."""
    return _HEAD + "".join(map(_section, judgements))


def _section(judgement: Judgement) -> str:
    twin, ours = judgement.twin, next(iter(judgement.trials.values())).values
    values = {
        field.name: np.asarray(ours[field.name])
        for field in twin.fields
        if ours.get(field.name) is not None
    }
    lines = [
        "",
        *(f"library({_string(name)}, character.only = TRUE)" for name in twin.packages),
        f"in_r <- function(data, options) {{\n{r_body(twin).strip()}\n}}\n",
        f"options <- {literal(judgement.r.arguments['options'])}",
        f"data <- {literal(judgement.r.arguments['data'])}",
        f"mixreg <- {literal(values)}",
    ]
    return "\n".join(lines) + "\n" + _TAIL


def literal(value: Any) -> str:
    """R source for the very value that `RSession.run` would pass."""
    return _source(encode(value))


def _source(node: Any) -> str:
    if node is None:
        return "NULL"
    kind, attributes = node["type"], dict(node["attributes"])
    if kind == "list":
        entries = [_source(each) for each in node["values"]]
        # As tags, names would be translated to the locale's encoding.
        names = attributes.get("names", {}).get("values", [""])
        if all(re.fullmatch(r"[\w.]+", name, re.ASCII) for name in names):
            entries = [f'"{name}" = {each}' for name, each in zip(names, entries, strict=True)]
            del attributes["names"]
        text = "list(\n" + indent(",\n".join(entries), "  ") + "\n)"
    else:
        entries = [_scalar(kind, each) for each in node["values"]]
        rows = (", ".join(entries[i : i + _PER_LINE]) for i in range(0, len(entries), _PER_LINE))
        text = ",\n  ".join(rows) or f"{kind}(0)"
        text = f"c({text})" if len(entries) > 1 else text
    pairs = [f"{name} = {_source(attribute)}" for name, attribute in attributes.items()]
    return f"structure({', '.join([text, *pairs])})" if pairs else text


def _scalar(kind: str, value: Any) -> str:
    if value is None:
        return _MISSING[kind]
    if kind == "character":
        return _string(value)
    if kind == "logical":
        return str(value).upper()
    if kind == "integer":
        return f"{value}L"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    # R's reading of decimals can be off by the last bit, which would move ties.
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e15 else str(value.hex())


def _string(text: str) -> str:
    escaped = re.sub(r"[^\w .,:+-]", lambda found: f"\\U{{{ord(found[0]):x}}}", text, flags=re.A)
    return f'"{escaped}"'
