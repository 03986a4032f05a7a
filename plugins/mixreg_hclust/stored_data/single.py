"""Single linkage as a minimum spanning tree."""

from mixreg.distances.table import TableDistances
from mixreg.neighbours.spanning import spanning_tree
from mixreg_hclust.stored_data.duplicates import copies_first
from mixreg_hclust.stored_data.single_ties import merges_in_r_order
from mixreg_hclust.tree.coding import Merges, has_ties


def single_merges(rows: TableDistances, n_jobs: int | None) -> Merges | None:
    """R's tree to the last bit, or None if the metric does not allow it."""
    if not rows.all_by_sweep or not rows.metric.ignores_constants:
        return None  # By other metrics, rows that differ can be at distance 0, like copies.
    return copies_first(rows, lambda distinct, counts: _of_distinct(distinct, n_jobs))


def _of_distinct(rows: TableDistances, n_jobs: int | None) -> Merges:
    ends, heights, _ = spanning_tree(rows, n_jobs=n_jobs)
    return merges_in_r_order(rows, ends, heights) if has_ties(heights) else Merges(ends, heights)
