"""Installs mixreg as a user would, and runs the main job and some tests outside the checkout.

Usage: try_install.py PYTHON_VERSION wheel|git lowest-direct|highest SCRATCH_FOLDER
"""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import rattler

ROOT = Path(__file__).resolve().parent.parent
TESTS = (
    "core/test_lanes.py",
    "gmm/test_against_r.py",
    "robustness/test_input_types.py",
    "storage/test_fixtures.py",
    "tables",
)


async def fetch_python(version: str, prefix: Path) -> None:
    platform = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"python={version}"], virtual_packages=platform)
    await rattler.install(records, prefix, show_progress=False)


def main(version: str, source: str, resolution: str, scratch: Path) -> None:
    def run(*command: object, **options: bool) -> subprocess.CompletedProcess[bytes]:
        environment = os.environ | {"R_HOME": str(scratch / "no-such-r")}
        words = list(map(str, command))
        return subprocess.run(words, cwd=scratch, env=environment, check=True, **options)

    asyncio.run(fetch_python(version, scratch / "python"))
    uv, programs = (sys.executable, "-m", "uv", "--quiet"), scratch / "venv" / "bin"
    run(*uv, "venv", "--python", scratch / "python" / "bin" / "python", scratch / "venv")
    install = (*uv, "pip", "install", "--python", programs / "python")
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", scratch, ROOT)
        package = str(next(scratch.glob("*.whl")))
    # uv lowers only what it is asked for directly, so the dependencies are named too.
    run(*install, "--resolution", resolution, "-r", ROOT / "pyproject.toml", package)
    run(*install, "hypothesis", "openpyxl", "polars", "pytest")

    words = ("fit", "mclust", "faithful", "--json", "--out", "results")
    result = json.loads(run(programs / "mixreg", *words, capture_output=True).stdout)
    found = result["model_name"], result["n_components"], round(result["bic"], 3)
    if found != ("EEE", 3, -2314.316):  # As printed in mclust's "A quick tour of mclust".
        sys.exit(f"The main job gave {found}.")
    shutil.copytree(ROOT / "tests", scratch / "tests")
    shutil.copy(ROOT / "pyproject.toml", scratch)
    run(programs / "python", "-m", "pytest", "--quiet", *(f"tests/{name}" for name in TESTS))


if __name__ == "__main__":
    main(*sys.argv[1:4], Path(sys.argv[4]).resolve())
