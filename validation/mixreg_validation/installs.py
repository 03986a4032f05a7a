"""Installations of R: the user's own, and those fetched from conda-forge into a cache."""

import asyncio
import os
import platform
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from mixreg import MixregError
from mixreg.notices import notice

CHANNEL = "conda-forge"
# The solver takes the newest that exist for the platform. mixreg follows R 4.5 and mclust 6.1.3,
# but the last rpy2 for Windows is built for R 4.4.
_MAIN_SPECS = ("r-base>=4.4,<4.6", "r-mclust>=6.1,<=6.1.3", "r-cluster", "r-mass", "r-class")
_MAIN_PACKAGES = {"base", "stats", "utils", "mclust", "cluster", "MASS", "class"}
_COMPLETE = ".complete"


class RError(MixregError):
    """R is missing, or it reported an error."""


class NotOnPlatform(RError):
    """conda-forge has no such packages for this kind of computer."""


@dataclass(frozen=True)
class RInstall:
    """A Python that can import rpy2, and the variables that lead it to its R."""

    label: str
    python: Path
    variables: dict[str, str] = field(default_factory=dict)


def candidates(packages: Iterable[str]) -> list[RInstall]:
    """Where to look for an R that has ``packages``: the user's own comes first."""
    found = [RInstall("your own R", Path(sys.executable))]
    prefix, _ = _environment(packages)
    if (prefix / _COMPLETE).exists():
        windows = os.name == "nt"
        programs = prefix / "Library" / "bin" if windows else prefix / "bin"
        variables = {
            "R_HOME": str(prefix / "lib" / "R"),
            "PATH": f"{programs}{os.pathsep}{os.environ.get('PATH', '')}",
            # Packages that were built for another R must stay out of this one.
            **dict.fromkeys(("R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"), str(prefix / "none")),
        }
        python = prefix / "python.exe" if windows else programs / "python"
        found.append(RInstall("the fetched R", python, variables))
    return found


def fetch(packages: Iterable[str]) -> Path:
    """Install R, rpy2 and ``packages`` from conda-forge, unless the cache has them."""
    import rattler
    from rattler.exceptions import SolverError

    prefix, specs = _environment(packages)
    if (prefix / _COMPLETE).exists():
        return prefix

    async def solve_and_install() -> None:
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve([CHANNEL], specs, virtual_packages=system)
        chosen = (each for each in records if each.name.normalized == "r-base")
        notice(f"fetching R {next(chosen).version} from conda-forge into {prefix} (about 1.5 GB)")
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    try:
        asyncio.run(solve_and_install())
    except SolverError as error:
        names = ", ".join(re.split("[<>]", spec)[0] for spec in specs)
        raise NotOnPlatform(
            f"conda-forge has no matching builds of {names} for {platform.system()} on "
            f"{platform.machine()}. Install the packages in an R of your own, and add rpy2 (the "
            "extra named r)."
        ) from error
    except Exception as error:
        raise RError(
            f"Could not fetch R from conda-forge: {error}\nCheck the connection and try again, "
            "or install R yourself and add rpy2 (the extra named r)."
        ) from error
    (prefix / _COMPLETE).touch()
    return prefix


def _environment(packages: Iterable[str]) -> tuple[Path, list[str]]:
    """The folder and conda specifications. Other packages get a folder of their own, because
    each may be built for another version of R: poLCA needs 4.3."""
    wanted = set(packages)
    root = os.environ.get("MIXREG_R_CACHE") or platformdirs.user_cache_path("mixreg") / "r"
    tools = ["rpy2", "python>=3.10,<3.13"]
    if wanted <= _MAIN_PACKAGES:
        return Path(root, "main"), [*_MAIN_SPECS, *tools]
    specs = sorted(f"r-{name.lower()}" for name in wanted - {"base", "stats", "utils"})
    versions = _MAIN_SPECS if "mclust" in wanted else ()
    return Path(root, "+".join(specs)), [*specs, *versions, *tools]
