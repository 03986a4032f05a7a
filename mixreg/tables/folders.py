"""A folder of Parquet files, a part at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from mixreg.errors import InputError
from mixreg.limits import require_memory
from mixreg.tables.source import Source
from mixreg.tables.typed_files import plain_frame

ROWS_AT_ONCE = 250_000


def folder_parts(folder: Path) -> Iterator[Source]:
    """The rows, in the order in which a fit reads them. A subfolder "year=2020" gives a column."""
    files, found = _files(folder), False
    where = str(folder)
    try:
        dataset = pyarrow.dataset.dataset(files, partitioning="hive", partition_base_dir=where)
        for piece in dataset.get_fragments():
            where, done = piece.path, 0
            keys = pyarrow.dataset.get_partition_keys(piece.partition_expression)
            with pyarrow.parquet.ParquetFile(where) as file:
                for batch in filter(len, file.iter_batches(ROWS_AT_ONCE)):
                    frame = batch.to_pandas(ignore_metadata=True).assign(**keys)
                    # pandas and Dask store an index that has no name as __index_level_0__ or so.
                    frame = frame.loc[:, ~frame.columns.str.fullmatch("__.*index.*__")]
                    name = f"{where} after its row {done:,}" if done else where
                    yield Source(plain_frame(frame), name)
                    done, found = done + len(frame), True
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {where} as Parquet: {error}") from None
    if not found:
        raise InputError(
            f"{folder} holds no Parquet file with rows. Give a file, or such a folder."
        )


def whole_folder(folder: Path) -> Source:
    """All the parts as one table."""
    size = sum(Path(name).stat().st_size for name in _files(folder))
    require_memory(8 * size, "Reading this folder at once", "Use a part of it.")
    first, *others = folder_parts(folder)
    for part in others:
        if set(part.frame.columns) != set(first.frame.columns):
            raise InputError(f"{part.name} has other columns than {first.name}. Move one away.")
    return Source(
        pd.concat([part.frame for part in (first, *others)], ignore_index=True), folder.name
    )


def _files(folder: Path) -> list[str]:
    """part.2 comes before part.10. Names that start with . or _ are a writer's own."""
    names = [
        path.as_posix()
        for path in folder.rglob("*")
        if path.suffix in (".parquet", ".parq", ".pq")
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
