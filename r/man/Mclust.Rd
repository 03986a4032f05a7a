\name{Mclust}
\alias{Mclust}
\title{Gaussian mixtures, as an object of mclust}
\description{
Searches the mixtures in Python, and returns an \code{Mclust} object for the functions of mclust.
It draws from R's stream of random numbers.
}
\usage{
Mclust(data, G = NULL, modelNames = NULL, prior = NULL, ..., verbose = TRUE)
}
\arguments{
  \item{data}{A numeric data frame, matrix or vector.}
  \item{G}{The numbers of components; by default from 1 until BIC has peaked.}
  \item{modelNames}{The covariance models; by default all.}
  \item{prior}{\code{priorControl()} or \code{TRUE}, for mclust's default prior.}
  \item{...}{Settings of Python's \code{mixreg.Mclust}. \code{r_compat = TRUE} gives mclust's own
    result.}
  \item{verbose}{Whether to say what was left out, and where the fit differs from mclust's.}
}
\value{An object of class \code{Mclust}.}
\examples{
summary(mixreg::Mclust(faithful))
}
