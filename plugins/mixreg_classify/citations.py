"""The works that the methods paragraphs cite."""

FISHER = (
    "Fisher, R. A. (1936). The use of multiple measurements in taxonomic problems. "
    "Annals of Eugenics 7, 179-188."
)
MASS = (
    "Venables, W. N. and Ripley, B. D. (2002). Modern Applied Statistics with S, 4th ed. Springer."
)
MAHALANOBIS = (
    "Mahalanobis, P. C. (1936). On the generalised distance in statistics. "
    "Proceedings of the National Institute of Sciences of India 2, 49-55."
)
COVER_HART = (
    "Cover, T. M. and Hart, P. E. (1967). Nearest neighbor pattern classification. "
    "IEEE Transactions on Information Theory 13, 21-27."
)
WOLD = (
    "Wold, S. (1976). Pattern recognition by means of disjoint principal components models. "
    "Pattern Recognition 8, 127-139."
)
POMERANTSEV = (
    "Pomerantsev, A. L. and Rodionova, O. Ye. (2014). Concept and role of extreme objects in "
    "PCA/SIMCA. Journal of Chemometrics 28, 429-438."
)
JACKSON_MUDHOLKAR = (
    "Jackson, J. E. and Mudholkar, G. S. (1979). Control procedures for residuals associated "
    "with principal component analysis. Technometrics 21, 341-349."
)
BENSMAIL_CELEUX = (
    "Bensmail, H. and Celeux, G. (1996). Regularized Gaussian discriminant analysis through "
    "eigenvalue decomposition. Journal of the American Statistical Association 91, 1743-1748."
)
DEAN = (
    "Dean, N., Murphy, T. B. and Downey, G. (2006). Using unlabelled data to update "
    "classification rules with applications in food authenticity studies. "
    "Journal of the Royal Statistical Society C 55, 1-14."
)
