"""The container: a ZIP file of JSON and .npy members, checked and measured before it is read."""

import hashlib
import io
import json
import math
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mixreg.errors import InputError
from mixreg.limits import require_memory

FORMAT = "mixreg model"
VERSION = 1
HEADER = "header.json"
MAX_BYTES = 2 * 10**9
"""The most memory that a model may take when loaded, unless the caller allows more."""
_MOST_HEADER_BYTES = 2**24
_BYTES_PER_VALUE = 70  # Of a small Python object, and the pointer to it.
_PIECE = 2**18
_ARRAY_KINDS = "biufcmMSU"


class ModelFileError(InputError):
    """A model file cannot be written or opened."""


class Writer:
    """Adds members. Nothing depends on the clock, so the same fit gives the same bytes."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def add_json(self, value: Any, name: str | None = None) -> str:
        """Write ``value``, and return the member's name."""
        text = json.dumps(value, allow_nan=False, indent=1 if name == HEADER else None)
        return self._add(name or f"texts/{len(self._archive.filelist)}.json", text, packed=True)

    def add_array(self, array: NDArray[Any]) -> str:
        """Write an array of numbers, dates or fixed-width text, and return the member's name."""
        if array.dtype.kind not in _ARRAY_KINDS:
            raise TypeError(f"an array of {array.dtype}")
        np.lib.format.write_array(content := io.BytesIO(), array, (1, 0), allow_pickle=False)
        name = f"arrays/{len(self._archive.filelist)}.npy"
        return self._add(name, content.getbuffer(), array.itemsize == 1 or array.dtype.kind in "SU")

    def finish(self, header: dict[str, Any]) -> None:
        """Write the header, which vouches for the other members."""
        start = {"format": FORMAT, "version": VERSION}
        self.add_json({**start, **header, "checksum": _checksum(self._archive)}, HEADER)

    def _add(self, name: str, content: str | memoryview, packed: bool) -> str:
        member = zipfile.ZipInfo(name)
        member.external_attr = 0o644 << 16
        packing = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
        self._archive.writestr(member, content, packing, compresslevel=3)
        return name


class Reader:
    """Reads each member at most once, and keeps count of the memory that the model takes."""

    def __init__(self, archive: zipfile.ZipFile, max_bytes: float) -> None:
        self._archive, self._max_bytes, self._taken = archive, max_bytes, 0.0
        self._unread = {member.filename: member for member in archive.infolist()}
        if HEADER not in self._unread:
            raise ModelFileError("It is not a mixreg model file.")
        if self._unread[HEADER].file_size > _MOST_HEADER_BYTES:
            raise ModelFileError(
                f"It is too large: its header is over {_MOST_HEADER_BYTES:,} bytes."
            )
        self.header: dict[str, Any] = self.json(HEADER)
        if self.header["format"] != FORMAT:
            raise ModelFileError("It is not a mixreg model file.")
        if self.header["version"] > VERSION:
            raise ModelFileError(
                f"It has format version {self.header['version']}, from a newer mixreg, and this "
                f"release reads up to version {VERSION}. Upgrade mixreg."
            )
        self.reserve(sum(member.file_size for member in self._unread.values()))
        if self.header["version"] < 1 or self.header["checksum"] != _checksum(archive):
            raise ValueError("its contents have changed since it was saved")

    def reserve(self, n_bytes: float) -> None:
        """Call before taking memory."""
        self._taken += max(n_bytes, 0)
        if self._taken > self._max_bytes:
            raise ModelFileError(
                f"It is too large: it needs {self._taken / 1e6:,.0f} MB of memory or more, and "
                f"the limit is {self._max_bytes / 1e6:,.0f} MB. If you trust the file, raise "
                "max_bytes (--max-bytes)."
            )
        require_memory(n_bytes, "The model", "Open it on a larger machine.")

    def json(self, name: str) -> Any:
        member = self._take(name)
        with self._archive.open(member) as file:
            text = file.read(member.file_size)
        self.reserve(2 * len(text) + _BYTES_PER_VALUE * sum(map(text.count, b",:[{")))
        return json.loads(text)

    def array(self, name: str) -> NDArray[Any]:
        member = self._take(name)
        with self._archive.open(member) as file:
            np.lib.format.read_magic(file)
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
            size = math.prod(shape) * dtype.itemsize
            plain = dtype.kind in _ARRAY_KINDS and dtype.itemsize > 0
            if not plain or file.tell() + size != member.file_size:
                raise ValueError(f"{name} is not the plain array that it claims to be")
            content = np.empty(size, np.uint8)
            # Pieces that stay in the processor's cache while they are checked and copied.
            for start in range(0, size, _PIECE):
                content.data[start : start + _PIECE] = file.read(_PIECE)
        array = content.view(dtype).reshape(shape, order="F" if by_columns else "C")
        return array.astype(dtype.newbyteorder("="), copy=False)

    def _take(self, name: str) -> zipfile.ZipInfo:
        member = self._unread.pop(name)
        # The other ways of packing cannot be unpacked a piece at a time.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is packed in an unknown way")
        return member


def _checksum(archive: zipfile.ZipFile) -> str:
    """ZIP checks each member against its CRC. This catches a member that was edited or lost."""
    lines = sorted(
        f"{member.filename} {member.file_size} {member.CRC}\n"
        for member in archive.infolist()
        if member.filename != HEADER and not member.is_dir()
    )
    return hashlib.sha256("".join(lines).encode()).hexdigest()
