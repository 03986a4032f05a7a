\name{fit}
\alias{fit}
\alias{as_r}
\alias{predict.mixreg_fit}
\title{Fit any method of mixreg}
\description{
\code{fit} fits a registered method, a plugin's included, and draws from R's stream of random
numbers. \code{as_r} turns the fit into the object that R's own function returns.
}
\usage{
fit(.method, .data, ...)
as_r(fit, class = NULL)
\method{predict}{mixreg_fit}(object, newdata, ...)
}
\arguments{
  \item{.method}{The method's name, such as \code{"LatentClass"}.}
  \item{.data, newdata}{A data frame, matrix or vector. \code{.data} may be a \code{dist} object.}
  \item{...}{The method's settings and the arguments of its \code{fit}, by their names in Python.}
  \item{fit, object}{A result of \code{fit}.}
  \item{class}{The R class, where there are several: \code{"agnes"} or \code{"diana"} for a tree.}
}
\value{
\code{fit} returns an object for \code{print}, \code{summary}, \code{plot}, \code{predict} and
\code{saveRDS}. \code{$} gives its results, such as \code{clusters} and \code{bic}, as R's own types,
and its methods as functions; \code{names} lists them. \code{predict} returns a data frame.
}
\examples{
tree <- mixreg::fit("HClust", dist(USArrests), n_clusters = 3, linkage = "average")
table(tree$clusters)
plot(mixreg::as_r(tree))
}
