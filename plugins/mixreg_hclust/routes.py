"""Chooses the quickest algorithm that gives R's merges."""

from dataclasses import replace
from typing import cast

import numpy as np

from mixreg import InputError, Linkage
from mixreg.distances.condensed import Distances, condensed, matrix_bytes, row_offsets
from mixreg.distances.precomputed import GivenDistances
from mixreg.distances.table import TableDistances
from mixreg.limits import require_memory
from mixreg.references import resolve
from mixreg_hclust.stored_data.single import single_merges
from mixreg_hclust.stored_matrix.agglomeration import agglomerate
from mixreg_hclust.stored_matrix.nn_chain import nn_chain
from mixreg_hclust.stored_matrix.triangles import Triangle
from mixreg_hclust.tree.coding import Merges

MOST_ROWS_IN_R = 65_536
SMALL = 1_000
"""Up to this many objects, R's own route is about as quick as any other."""


def merges_of(
    source: Distances, linkage: Linkage, squared: bool, r_compat: bool, n_jobs: int | None
) -> Merges:
    """The merges by ``linkage``, which works on the squares of the distances if ``squared``."""
    n = len(source.names)
    shortcuts = n > SMALL and not r_compat
    if shortcuts and isinstance(source, TableDistances):
        if linkage.name == "single" and (found := single_merges(source, n_jobs)):
            return found
        if linkage.without_matrix:
            r_could_hold_it = _has_room(n) and n <= MOST_ROWS_IN_R
            if found := resolve(linkage.without_matrix)(source, r_could_hold_it):
                return cast(Merges, found)
    require_matrix(n)
    merges = _by_updates(source, linkage, squared, shortcuts and linkage.any_order, n_jobs)
    return replace(merges, heights=np.sqrt(merges.heights)) if squared else merges


def require_matrix(n: int, copies: int = 1) -> None:
    """Refuse to store the distances between n objects if they do not fit in memory."""
    require_memory(
        copies * matrix_bytes(n),
        f"The matrix of distances between {n:,} objects",
        'HClust with linkage="single" or "ward" needs no matrix (with Euclidean distances, no '
        "gaps and r_compat unset), nor does KMeans. Or cluster a sample of the rows.",
    )


def _by_updates(
    source: Distances, linkage: Linkage, squared: bool, try_chains: bool, n_jobs: int | None
) -> Merges:
    """By the linkage's formula. Chains give up at a tie, and the whole matrix then decides."""
    n = len(source.names)
    if try_chains and isinstance(source, TableDistances) and source.all_by_sweep:
        merges = nn_chain(source, linkage, squared)
    elif try_chains and isinstance(source, GivenDistances) and source.values.flags.c_contiguous:
        upper = Triangle.of(source)
        lower = upper if source.is_symmetric else None
        if lower is None and _has_room(n, copies=2):
            lower = upper.mirrored(n_jobs)
        merges = nn_chain(upper, linkage, squared, lower)
        del lower  # The matrix may need its room.
    else:
        matrix = Triangle(condensed(source, n_jobs, squared), row_offsets(n))
        # The chains' rows may take as much memory again.
        merges = nn_chain(matrix, linkage, False) if try_chains and _has_room(n) else None
        return merges or agglomerate(matrix.values, n, linkage, n_jobs)
    return merges or agglomerate(condensed(source, n_jobs, squared), n, linkage, n_jobs)


def _has_room(n: int, copies: int = 1) -> bool:
    try:
        require_matrix(n, copies)
    except InputError:
        return False
    return True
