"""Writing files so that a failure leaves no part of them, and no damage to those they replace."""

import errno
import os
import shutil
import signal
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path

from mixreg.errors import InputError

Writer = Callable[[Path], object]


@contextmanager
def written_whole(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which becomes ``path`` if the block succeeds.

    It has the same name as ``path``, for writers that choose a format by the suffix. A file that
    is replaced keeps its permissions, and a symbolic link keeps pointing to it. Any `OSError`
    becomes an `InputError` that names ``path``.
    """
    with _blamed_on(path), _draft_of(path) as (draft, target):
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_together(writers: Mapping[Path, Writer], last_check: Callable[[], object]) -> None:
    """Replace all the files or none. One whose writer writes nothing is removed."""
    with ExitStack() as cleanup:
        places = {}
        for path, write in writers.items():
            with _blamed_on(path):
                places[path] = cleanup.enter_context(_draft_of(path))
                write(places[path][0])
        last_check()
        # Windows refuses to move a file that is open, so all the old ones go aside first.
        old = []
        with ExitStack() as undo:
            for path, (draft, target) in places.items():
                if target.exists():
                    old.append(draft.parent.with_suffix(".old"))
                    undo.callback(_move_back, old[-1], target)
                    with _blamed_on(path):
                        if draft.exists():
                            shutil.copymode(target, draft)
                        target.replace(old[-1])
            for path, (draft, target) in places.items():
                if draft.exists():
                    undo.callback(_move_back, target, draft)
                    with _blamed_on(path):
                        draft.replace(target)
            undo.pop_all()
            for each in old:
                cleanup.callback(_remove, each)


@contextmanager
def _draft_of(path: str | PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """A path in a new folder beside the file, so that the move is atomic; and the file itself."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    # On Windows `tempfile` retries a forbidden folder for hours, and makes its files private.
    folder = target.with_name(f".mixreg-{uuid.uuid4().hex[:12]}")
    with _tidy_on_sigterm():
        try:
            folder.mkdir(0o777 if os.name == "nt" else 0o700)
            yield folder / Path(path).name, target
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _move_back(moved: Path, origin: Path) -> None:
    if moved.exists():
        moved.replace(origin)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


@contextmanager
def _blamed_on(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        remedy = "Close any program that has it open, or choose another place."
        if not isinstance(cause, PermissionError):
            remedy = "Choose another place."
        raise InputError(f"Cannot write {path}: {cause.strerror or cause}. {remedy}") from cause


@contextmanager
def _tidy_on_sigterm() -> Iterator[None]:
    """Let the block's ``finally`` clauses run before SIGTERM ends the process."""

    def unwind(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + number)

    with ExitStack() as restore:
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            with suppress(ValueError):  # Only the main thread may handle signals.
                signal.signal(signal.SIGTERM, unwind)
                restore.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield
