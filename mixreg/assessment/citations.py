"""The works behind the assessments."""

ADJUSTED_RAND = (
    "Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of Classification, 2, 193–218."
)
GAP = (
    "Tibshirani, R., Walther, G. and Hastie, T. (2001). Estimating the number of clusters in a "
    "data set via the gap statistic. Journal of the Royal Statistical Society B, 63, 411–423."
)
SILHOUETTE = (
    "Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and validation "
    "of cluster analysis. Journal of Computational and Applied Mathematics, 20, 53–65."
)
STABILITY = (
    "Hennig, C. (2007). Cluster-wise assessment of cluster stability. Computational Statistics "
    "and Data Analysis, 52, 258–271."
)
