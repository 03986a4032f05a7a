"""The publications that the examples quote, and the software behind their computed results."""

MCLUST_PAPER = (
    'Scrucca, Fop, Murphy and Raftery (2016), "mclust 5: Clustering, Classification and Density '
    'Estimation Using Gaussian Finite Mixture Models", The R Journal 8(1)'
)
MCLUST_BOOK = (
    'Scrucca, Fraley, Murphy and Raftery (2023), "Model-Based Clustering, Classification, and '
    'Density Estimation Using mclust in R", online edition, chapters 3 and 4'
)
MCLUST_TOUR = 'Scrucca, "A quick tour of mclust", the vignette of mclust 6.1.3'
_HANDBOOK = 'Hothorn and Everitt, "A Handbook of Statistical Analyses Using R", 3rd edition'
HANDBOOK_DENSITIES = f"{_HANDBOOK}, chapter 8, as shipped in HSAUR3 1.0-13"
HANDBOOK_CLUSTERS = f"{_HANDBOOK}, chapter 21, as shipped in HSAUR3 1.0-13"
POLCA_MANUAL = "Linzer and Lewis, the manual (version 1.4) that ships with the R package poLCA"

R = "R 4.5.3"
R_MASS = f"{R} and MASS 7.3-66"
R_MCLUST = f"{R} and mclust 6.1.3"
R_POLCA = "R 4.3 and poLCA 1.6.0.1"


def help_page(data_set: str, package: str) -> str:
    """The citation of a data set's documentation."""
    return f'The help page "{data_set}" of the R package {package}'
