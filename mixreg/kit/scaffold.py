"""Writes a new plugin's package from the templates."""

import re
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import mixreg
from mixreg import registry
from mixreg.errors import InputError

KINDS: dict[str, registry.Catalogue[Any]] = {
    "linkage": registry.linkages,
    "metric": registry.metrics,
    "covariance": registry.covariance_models,
    "family": registry.families,
    "clusterer": registry.methods,
    "classifier": registry.methods,
}


def write_package(name: str, kind: str, folder: Path) -> list[Path]:
    """Write the package into ``folder``, which must be new or empty, and return its files."""
    names = _names(name, kind)
    module = f"src/{names['module']}"
    code = "estimator" if KINDS[kind] is registry.methods else None
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}/__init__.py": "init.py",
        f"{module}/plugin.py": f"{'method' if code else kind}.py",
        **({f"{module}/{code}.py": f"{kind}.py"} if code else {}),
        "tests/test_contract.py": "test.py",
    }
    environment = Environment(
        loader=PackageLoader("mixreg.kit"), undefined=StrictUndefined, keep_trailing_newline=True
    )
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists. Choose another NAME or --out.")
        for file, template in templates.items():
            text = environment.get_template(f"{template}.jinja").render(names, kind=kind)
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    return [folder / file for file in templates]


def _names(name: str, kind: str) -> dict[str, str]:
    """For k-medoids: the distribution mixreg-k-medoids, its module and the class KMedoids."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or len(name) > 40:
        raise InputError(
            f"{name!r} cannot name a package. Use up to 40 letters, digits and hyphens, and "
            "start with a letter."
        )
    words = re.split("[-_]", re.sub("(?i)^mixreg[-_](?=[a-z])", "", name))
    slug, catalogue = "-".join(words).lower(), KINDS[kind]
    entry = "-".join(words)
    if catalogue is registry.methods:
        entry = "".join(word[0].upper() + word[1:] for word in words)
    module = f"mixreg_{slug.replace('-', '_')}"
    installed = {point.module.partition(".")[0] for point in entry_points(group="mixreg")}
    if entry in catalogue or module in installed or entry in ("None", "True", "False"):
        raise InputError(f"The name {name!r} is taken. Choose another.")
    return {
        "name": entry,
        "distribution": f"mixreg-{slug}",
        "module": module,
        "version": mixreg.__version__,
    }
