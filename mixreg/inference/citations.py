"""What a methods section says and cites for these analyses."""

BOOTSTRAP_TEST = (
    "McLachlan, G. J. (1987). On bootstrapping the likelihood ratio test statistic for the number "
    "of components in a normal mixture. Applied Statistics 36, 318-324."
)
THREE_STEP = (
    "Bolck, A., Croon, M. and Hagenaars, J. (2004). Estimating latent structure models with "
    "categorical variables: one-step versus three-step estimators. Political Analysis 12, 3-27.",
    "Vermunt, J. K. (2010). Latent class modeling with covariates: two improved three-step "
    "approaches. Political Analysis 18, 450-469.",
)
THREE_STEP_METHOD = (
    "Three-step estimates use modal assignment and correct for its errors (Bolck, Croon and "
    "Hagenaars 2004; Vermunt 2010)"
)
"""The start of a sentence, which goes on to say what the standard errors allow for."""
LMR_TEST = (
    "Lo, Y., Mendell, N. R. and Rubin, D. B. (2001). Testing the number of components in a normal "
    "mixture. Biometrika 88, 767-778."
)
