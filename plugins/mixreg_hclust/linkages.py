"""R's eight linkages. The last bit decides ties, so the order of the operations is binding."""

from mixreg import Linkage


def single(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return min(d_ik, d_jk)


def complete(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return max(d_ik, d_jk)


def average(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return (n_i * d_ik + n_j * d_jk) / (n_i + n_j)


def mcquitty(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return (d_ik + d_jk) / 2


def ward(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return ((n_i + n_k) * d_ik + (n_j + n_k) * d_jk - n_k * d_ij) / (n_i + n_j + n_k)


def centroid(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return (n_i * d_ik + n_j * d_jk - n_i * n_j * d_ij / (n_i + n_j)) / (n_i + n_j)


def median(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return ((d_ik + d_jk) - d_ij / 2) / 2


_WARD = (
    "Ward 1963",
    "Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. "
    "Journal of the American Statistical Association, 58, 236-244.",
)


def _spellings(*names: str) -> tuple[str, ...]:
    return tuple(name.replace(" ", joint) for name in names for joint in " -_")


LINKAGES = [
    Linkage(
        "single",
        single,
        aliases=_spellings("nearest neighbour", "nearest neighbor"),
        description="the distance between the nearest members",
        any_order=True,
    ),
    Linkage(
        "complete",
        complete,
        aliases=_spellings(
            "furthest neighbour", "furthest neighbor", "farthest neighbour", "farthest neighbor"
        ),
        description="the distance between the furthest members",
        any_order=True,
    ),
    Linkage(
        "average",
        average,
        aliases=(*_spellings("between groups"), "UPGMA"),
        description="the mean distance between the members of two clusters",
        any_order=True,
    ),
    Linkage(
        "mcquitty",
        mcquitty,
        aliases=("weighted", "WPGMA"),
        description="the mean of the distances from a cluster's two parts",
        any_order=True,
    ),
    Linkage(
        "ward.D",
        ward,
        description="Ward's update, applied to the dissimilarities as they are",
        any_order=True,
        without_matrix="mixreg_hclust.stored_data.ward:ward_on_squares",
        citation=_WARD,
    ),
    Linkage(
        "ward.D2",
        ward,
        aliases=("Ward",),
        description="Ward's least increase in the sum of squares",
        any_order=True,
        squares="always",
        without_matrix="mixreg_hclust.stored_data.ward:ward_on_distances",
        citation=_WARD,
    ),
    Linkage(
        "centroid",
        centroid,
        aliases=("UPGMC",),
        description="the distance between cluster means",
        without_matrix="mixreg_hclust.stored_data.centroid:centroid",
        squares="unless r_compat",
    ),
    Linkage(
        "median",
        median,
        aliases=("WPGMC",),
        description="the distance between the midpoints of each cluster's two parts",
        without_matrix="mixreg_hclust.stored_data.centroid:median",
        squares="unless r_compat",
    ),
]
