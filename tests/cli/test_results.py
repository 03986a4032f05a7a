import csv
import errno
import itertools
import json
import platform
import signal
import sys
from pathlib import Path

import pytest

from mixreg import InputError
from mixreg.files import write_together, written_whole

QUICK = ("fit", "kmeans", "acidity", "--out")


def test_results_are_replaced_only_when_asked(cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    status, out, errors = cli(*QUICK, tmp_path)
    assert (status, out) == (2, "")
    assert "--overwrite" in errors
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == 0
    assert (tmp_path / "report.html").read_text("utf-8").startswith("<!DOCTYPE html>")


def test_the_input_is_never_replaced(cli, tmp_path):
    (path := tmp_path / "clusters.csv").write_text("x\n1\n2\n9\n")
    assert cli("fit", "kmeans", path, "--out", tmp_path, "--overwrite")[0] == 2
    assert path.read_text() == "x\n1\n2\n9\n"


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt, 130), (OSError("disk full"), 2)])
def test_an_interrupted_run_changes_nothing(cli, tmp_path, monkeypatch, fault, status):
    def write_half(path, **_):
        path.write_text("<html>")
        raise fault

    monkeypatch.setattr("mixreg.report.page.write_page", write_half)
    (tmp_path / "clusters.csv").write_text("old")
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == status
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"clusters.csv": "old"}


def test_names_stay_text_in_a_spreadsheet(cli, tmp_path):
    names = ["=1+1", "@sum", "-2+3", "+a", "-5", "東京", 'a "b", c']
    with (path := tmp_path / "odd.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("=who", "cluster", "x"), *((n, "old", i**2.5) for i, n in enumerate(names))]
        )
    assert cli("fit", "kmeans", path, "--labels", "cluster", "--out", tmp_path)[0] == 0
    with (tmp_path / "clusters.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["row", "'=who", "cluster (input)", "cluster"]
    assert [row[1] for row in rows] == ["'=1+1", "'@sum", "'-2+3", "'+a", "-5", "東京", 'a "b", c']


def test_clusters_of_variables_list_the_columns(cli, tmp_path):
    assert cli("fit", "hclust", "USArrests", "--variables", "--out", tmp_path)[0] == 0
    lines = (tmp_path / "clusters.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == [
        '"Murder"',
        '"Assault"',
        '"UrbanPop"',
        '"Rape"',
    ]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def old(cli, tmp_path):
    """The files of an earlier run in tmp_path."""
    assert cli("fit", "kmeans", "faithful", "--out", tmp_path)[0] == 0
    return contents(tmp_path)


@pytest.mark.parametrize("fault", [PermissionError(13, "Permission denied"), KeyboardInterrupt])
@pytest.mark.parametrize("step", range(8))
def test_a_failure_at_any_move_restores_every_file(tmp_path, monkeypatch, fault, step):
    for name in "abcd":
        (tmp_path / name).write_text("old")
    writers = {tmp_path / name: lambda path: path.write_text("new") for name in "eabc"}
    steps, replace = itertools.count(), Path.replace

    def failing(source, target):
        if (now := next(steps) == step) and fault is not KeyboardInterrupt:
            raise fault
        replace(source, target)
        if now:
            raise fault

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write_together({**writers, tmp_path / "d": lambda path: None}, lambda: None)
    assert contents(tmp_path) == dict.fromkeys("abcd", b"old")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks a file that is open")
@pytest.mark.parametrize("name", ["clusters.csv", "run.json"])
def test_a_file_that_is_open_elsewhere_keeps_all_the_old_ones(cli, tmp_path, old, name):
    with (tmp_path / name).open():
        status, _, errors = cli(*QUICK, tmp_path, "--overwrite")
    assert status == 2
    assert name in errors
    assert "Close any program" in errors
    assert contents(tmp_path) == old


def test_sigterm_leaves_the_old_results(cli, tmp_path, old, monkeypatch):
    def terminate(path, **_):
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("mixreg.report.page.write_page", terminate)
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == 143
    assert contents(tmp_path) == old
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_full_disk_is_named_with_the_file(cli, tmp_path, old, monkeypatch):
    def fill(path, **_):
        with written_whole(path):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("mixreg.report.page.write_page", fill)
    status, out, errors = cli(*QUICK, tmp_path, "--overwrite")
    assert (status, bool(out)) == (2, True)
    assert f"Cannot write {tmp_path / 'report.html'}: No space left" in errors
    assert contents(tmp_path) == old


def test_a_forbidden_folder_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def refuse(path, mode):
        tries.append(mode)
        assert len(tries) == 1
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr("os.mkdir", refuse)
    with pytest.raises(InputError, match="Access is denied"), written_whole(tmp_path / "file"):
        pass
    # On Windows 0o700 would give the folder, and the files moved out of it, a private ACL.
    assert tries == [0o777 if sys.platform == "win32" else 0o700]


def test_only_the_replaced_run_s_comparison_is_removed(cli, tmp_path):
    (table := tmp_path / "comparison.csv").write_text("mine")
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == 0
    assert table.read_text() == "mine"
    quick = "--methods", "kmeans", "-k", "2", "--n-resamples", "2"
    assert cli("compare", "acidity", *quick, "--out", tmp_path, "--overwrite")[0] == 0
    assert table.read_text() != "mine"
    assert cli(*QUICK, tmp_path, "--overwrite")[0] == 0
    assert not table.exists()


def test_no_other_input_is_replaced(cli, tmp_path, old, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for test, out in [(tmp_path / "clusters.csv", tmp_path), ("~/clusters.csv", "~")]:
        words = "--labels", "Species", "--test", test, "--out", out, "--overwrite"
        status, _, errors = cli("fit", "lda", "iris", *words)
        assert (status, "is the input" in errors) == (2, True)
    assert contents(tmp_path) == old


def test_the_record_names_the_platform(cli, tmp_path, old):
    record = json.loads(old["run.json"])
    assert record["platform"].split() == [platform.system(), platform.machine()]
    (tmp_path / "run.json").write_text(json.dumps(record | {"platform": "Plan9\x1b mips"}))
    status, out, _ = cli("replay", tmp_path)
    assert (status, r"the platform was Plan9\x1b mips" in out) == (0, True)
