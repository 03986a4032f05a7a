"""Which columns have which family, and which form joint blocks."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from mixreg import InputError, registry
from mixreg.mixture.families import blocks_of
from mixreg.mixture.product import Block
from mixreg_families.blocks import EqualNormal, Normal
from mixreg_families.cells import JointCategorical
from mixreg_families.elliptical import MODELS, Elliptical

AUTO, CATEGORICAL = "auto", "categorical"
_JOINABLE = ("normal", "lognormal", "t")


class Plan(NamedTuple):
    """Each column's family, and for each tuple of joint columns its covariance model, or
    `CATEGORICAL`."""

    families: dict[Any, str]
    joint: dict[tuple[Any, ...], str]

    def blocks(self, codings: Mapping[Any, Any], df: float | None = None) -> list[Block]:
        """``df`` fixes the degrees of freedom of the t family."""
        joint = dict(self.joint)
        alone = {c: f for c, f in self.families.items() if not any(c in each for each in joint)}
        if df is not None:
            joint |= {(name,): "VVV" for name, family in alone.items() if family == "t"}
            alone = {name: family for name, family in alone.items() if family != "t"}
        blocks = blocks_of(alone, codings)
        for columns, model in joint.items():
            own, kinds = {c: codings[c] for c in columns}, {self.families[c] for c in columns}
            if model == CATEGORICAL:
                blocks.append(JointCategorical(own))
            elif kinds == {"normal"} and model.endswith("I"):
                blocks.append(EqualNormal(own) if model == "EEI" else Normal(own))
            else:
                logged = [name for name in columns if self.families[name] == "lognormal"]
                blocks.append(Elliptical(own, model, logged, df if "t" in kinds else math.inf))
        return blocks

    def only(self, columns: Any) -> "Plan":
        """Without the other columns."""
        joint = {tuple(c for c in each if c in columns): m for each, m in self.joint.items()}
        families = {name: family for name, family in self.families.items() if name in columns}
        return Plan(families, {each: model for each, model in joint.items() if each})


def given_plan(families: Any, columns: pd.Index) -> Plan:
    """From `Mixture`'s setting. A column that it leaves open has the family `AUTO`."""
    named: dict[Any, str] = {}
    joint: dict[tuple[Any, ...], str] = {}
    for own, text in _entries(families, columns):
        family, model = _parsed(text)
        if family == CATEGORICAL and len(own) > 1 and families != text:
            model = CATEGORICAL  # Not where one name stands for all the columns.
        if model:
            if twice := [name for name in own if any(name in each for each in joint)]:
                raise InputError(f"families puts {twice[0]!r} in two joint blocks. Keep one.")
            joint[tuple(dict.fromkeys(own))] = model
        if family:
            named |= dict.fromkeys(own, family)
    for own, model in joint.items():
        kinds = {named.setdefault(name, "normal") for name in own}
        measured = kinds <= {"normal", "lognormal"} or kinds == {"t"}
        if not (kinds == {CATEGORICAL} if model == CATEGORICAL else measured):
            raise InputError(
                f"The joint block of {', '.join(map(repr, own))} has the families "
                f"{', '.join(sorted(kinds))}. Make each normal or lognormal, or all of them t, "
                "or give the block the family categorical."
            )
    return Plan({name: named.get(name, AUTO) for name in columns}, joint)


def _entries(families: Any, columns: pd.Index) -> list[tuple[tuple[Any, ...], str]]:
    if isinstance(families, str) and "=" not in families:
        return [(tuple(columns), families)]
    pairs = [families] if isinstance(families, str) else families
    if isinstance(pairs, list | tuple) and all("=" in str(pair) for pair in pairs):
        families = {
            names if names in columns else tuple(names.split("+")): family
            for names, _, family in (str(pair).rpartition("=") for pair in pairs)
        }
    if not isinstance(families, Mapping) or not all(isinstance(f, str) for f in families.values()):
        raise InputError(
            f"families must be a family's name, or a name for each of some columns, not "
            f"{families!r}. Choose from: auto, {', '.join(f.name for f in registry.families)}."
        )
    known = set(columns)
    entries = [
        (key if isinstance(key, tuple) and key not in known else (key,), text)
        for key, text in families.items()
    ]
    if unknown := [name for own, _ in entries for name in own if name not in known]:
        raise InputError(f"families names {unknown[0]!r}, which is not among the columns to fit.")
    return entries


def _parsed(text: str) -> tuple[str, str]:
    """The family and the covariance model of text such as "t-VVV". Either may be empty."""
    if found := re.fullmatch(rf"(?:({'|'.join(_JOINABLE)})[ -])?([EV][EVI][EVI])", text, re.I):
        if (model := found[2].upper()) not in MODELS:
            raise InputError(
                f"A joint block's covariance model is one of {', '.join(MODELS)}, not {model}. "
                "Mclust fits the others."
            )
        return (found[1] or "").lower(), model
    return AUTO if text.casefold() == AUTO else registry.families[text].name, ""
