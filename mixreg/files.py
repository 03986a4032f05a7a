"""Writing a file so that a failure leaves neither half of it nor damage to the one it replaces."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from mixreg.errors import InputError


@contextmanager
def written_whole(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes ``path`` if the block succeeds.

    It has the same name as ``path``, for writers that choose a format by the suffix. A file that
    is replaced keeps its permissions, and a symbolic link keeps pointing to it. Any `OSError`
    becomes an `InputError` that names ``path``.
    """
    try:
        target = Path(path).expanduser().resolve()
        # A folder beside the target: on the same file system, so that the move is atomic.
        with tempfile.TemporaryDirectory(prefix=".mixreg-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
