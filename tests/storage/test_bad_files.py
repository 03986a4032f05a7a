import io
import json
import pickle
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mixreg
from mixreg import InputError
from mixreg.storage.archive import _checksum


@pytest.fixture
def path(tmp_path, iris):
    mixreg.KMeans(3).fit(iris).save(tmp_path / "model.mixreg")
    return tmp_path / "model.mixreg"


def rewrite(path, *, header=(), state=(), attributes=(), members=(), checksum=True):
    """Edit a file, by default as someone would who knows the format."""
    with zipfile.ZipFile(path) as archive:
        old = {name: archive.read(name) for name in archive.namelist()}
    head, body = json.loads(old.pop("header.json")), json.loads(old["state.json"])
    body["attributes"].update(attributes)
    old["state.json"] = json.dumps(body | dict(state))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (old | dict(members)).items():
            archive.writestr(name, data)
        head |= {"checksum": _checksum(archive)} if checksum else {}
        archive.writestr("header.json", json.dumps(head | dict(header)))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_no_cut_or_flipped_byte_gives_another_model(path, iris):
    good, expected = path.read_bytes(), mixreg.load(path)
    for place in range(0, len(good), 13):
        path.write_bytes(good[:place])
        with pytest.raises(InputError, match=r"damaged|not a mixreg model"):
            mixreg.load(path)
        path.write_bytes(good[:place] + bytes([good[place] ^ 0x10]) + good[place + 1 :])
        try:
            loaded = mixreg.load(path)
        except InputError:
            continue
        assert_array_equal(loaded.cluster_centers_, expected.cluster_centers_)
        assert_array_equal(loaded.labels_, expected.labels_)


def test_an_edit_by_hand_is_noticed(path):
    rewrite(path, attributes={"inertia_": 1.0}, checksum=False)
    with pytest.raises(InputError, match="changed since it was saved"):
        mixreg.load(path)


def test_other_files(path):
    path.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(InputError, match="not a mixreg model"):
        mixreg.load(path)
    with pytest.raises(InputError, match="No such file"):
        mixreg.load(path.with_name("absent"))


@pytest.mark.parametrize("edit", [{"header": {"version": 2}}, {"state": {"state_version": 2}}])
def test_newer_files(path, edit):
    rewrite(path, **edit)
    with pytest.raises(InputError, match=r"newer.*Upgrade"):
        mixreg.load(path)


def test_earlier_state_is_upgraded_and_new_settings_get_defaults(path, monkeypatch):
    def upgraded(cls, state, version):
        del state["n_init"]
        return {**state, "was_": version}

    monkeypatch.setattr(mixreg.KMeans, "state_version", 2)
    monkeypatch.setattr(mixreg.KMeans, "upgraded_state", classmethod(upgraded))
    loaded = mixreg.load(path)
    assert (loaded.was_, loaded.n_init) == (1, None)


@pytest.mark.parametrize(
    "edit",
    [
        {"members": {"arrays/more.npy": bytes(2 * 10**6)}},
        {"attributes": {"x_": [[]] * 20_000}},
        {"attributes": {"x_": {"type": "numbered_rows", "count": 10**12}}},
        {"attributes": {"x_": {"type": "range", "bounds": [0, 10**12, 1]}}},
    ],
)
def test_oversized_files(path, edit):
    mixreg.load(path, max_bytes=10**6)
    rewrite(path, **edit)
    with pytest.raises(InputError, match=r"too large.*max_bytes"):
        mixreg.load(path, max_bytes=10**6)


@pytest.mark.parametrize(
    "data",
    [
        npy(np.array([{}], object)),
        npy(np.zeros(3)).replace(b"(3,), }" + b" " * 9, b"(9999999999,), }"),
    ],
    ids=["pickled", "longer than its member"],
)
def test_only_plain_arrays_are_read(path, data):
    rewrite(path, attributes={"x_": {"type": "array", "member": "x.npy"}}, members={"x.npy": data})
    with pytest.raises(InputError, match="not the plain array"):
        mixreg.load(path)


@pytest.mark.parametrize(
    "edit",
    [
        {"state": {"method": "this:s", "provider": "this"}},
        {"attributes": {"x_": {"type": "this:s"}}},
        {"attributes": {"plots": {"type": "dict", "keys": ["clusters"], "values": ["this:s"]}}},
        {"attributes": {"predict": 1}},
        {"attributes": {"__class__": "this"}},
    ],
)
def test_a_file_cannot_name_code(path, edit):
    rewrite(path, **edit)
    with pytest.raises(InputError, match="Cannot open"):
        mixreg.load(path)
    assert "this" not in sys.modules
