"""``install-r`` on channels that lack what conda-forge lacks for Windows and Apple silicon."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import rattler

import mixreg
from mixreg import registry
from mixreg_validation import installs

LIBRARIES = ("r-mclust", "r-cluster", "r-mass", "r-class")


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """Writes a channel with R 4.4 and 4.5, and returns the versions that are then installed."""
    installed = {}

    async def install(records, prefix, **_):
        prefix.mkdir(parents=True)
        installed.update({each.name.normalized: str(each.version) for each in records})

    def write(rpy2_for):
        builds = [("python", "3.12.1", None), ("r-base", "4.4.3", None), ("r-base", "4.5.3", None)]
        builds += [(name, "6.1.1", "4.4") for name in LIBRARIES]
        builds += [(name, "6.1.3", "4.5") for name in LIBRARIES]
        builds += [("rpy2", "3.6.0", r) for r in rpy2_for]
        packages = {
            f"{name}-{version}-r{r}.tar.bz2": {
                "name": name,
                "version": version,
                "build": f"r{r}",
                "build_number": 0,
                "subdir": "noarch",
                "depends": [f"r-base {r}.*"] if r else [],
            }
            for name, version, r in builds
        }
        (tmp_path / "noarch").mkdir()
        (tmp_path / "noarch/repodata.json").write_text(json.dumps({"packages": packages}))
        return installed

    monkeypatch.setattr(installs, "CHANNEL", tmp_path.as_uri())
    monkeypatch.setattr(rattler, "install", install)
    return write


@pytest.fixture
def no_r(monkeypatch, tmp_path):
    for name in ("MIXREG_R_CACHE", "R_HOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.mark.parametrize(
    ("rpy2_for", "versions"), [(["4.4", "4.5"], ("4.5.3", "6.1.3")), (["4.4"], ("4.4.3", "6.1.1"))]
)
def test_the_newest_r_that_has_rpy2_is_fetched(channel, no_r, rpy2_for, versions):
    installed = channel(rpy2_for)
    installs.fetch(["mclust"])
    assert (installed["r-base"], installed["r-mclust"]) == versions


def test_a_platform_without_builds_is_not_blamed_on_the_connection(cli, channel, no_r):
    channel([])
    status, _, errors = cli("install-r")
    assert status == 2
    assert "Cannot serve poLCA: conda-forge has no matching builds of r-polca" in errors
    assert "connection" not in errors


@pytest.mark.r
def test_the_twins_that_can_be_served_are(cli, channel):
    channel(["4.5"])
    lacking = replace(registry.r_twins["dist"], name="rare", packages=("notBuiltHere",))
    with registry.registered(SimpleNamespace(mixreg_r_twins=mixreg.hookimpl(lambda: [lacking]))):
        status, printed, _ = cli("install-r")
        assert status == 0
        assert "mclust 6.1" in printed
        assert "Cannot serve rare: conda-forge has no matching builds of r-notbuilthere" in printed

        status, printed, errors = cli("validate", "--twin", "rare", "dist-gower")
        assert status == 2
        assert "6 of 6 cases agree" in printed
        assert "Not checked: rare" in errors
