"""The works that the methods paragraphs cite."""

FRALEY_RAFTERY = (
    "Fraley, C. and Raftery, A. E. (2002). Model-based clustering, discriminant analysis, and "
    "density estimation. Journal of the American Statistical Association, 97(458), 611-631."
)
MCLUST = (
    "Scrucca, L., Fop, M., Murphy, T. B. and Raftery, A. E. (2016). mclust 5: Clustering, "
    "classification and density estimation using Gaussian finite mixture models. "
    "The R Journal, 8(1), 289-317."
)
