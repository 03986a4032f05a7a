# The maximum of depmixS4's log-likelihood for study(300) of test_transition_families.py.
# Write as_long(study(300)) to a CSV file, and run: Rscript depmixs4_expected.R FILE
suppressMessages(library(depmixS4))
long <- read.csv(commandArgs(TRUE)[1])
long <- transform(long[order(long$person, long$year), ], smokes = factor(smokes))
long$stress[long$year == 3] <- 0  # No step leaves the last wave.
# With age in years, EM stalls 3e-6 short of the maximum. Its units do not change the model.
model <- depmix(
    list(score ~ 1, visits ~ 1, smokes ~ 1), long, nstates = 2, ntimes = rep(3, 300),
    family = list(gaussian(), poisson(), multinomial("identity")),
    transition = ~ sex + stress, prior = ~ I((age - 40) / 10), initdata = long[long$year == 1, ],
    respstart = c(10, 2, 0, 0.8, 0.2, 14, 2, log(4), 0.3, 0.7)
)
best <- fit(model, emcontrol = em.control(tol = 1e-14, random.start = FALSE), verbose = FALSE)
print(logLik(best), digits = 15)
print(getpars(best), digits = 7)
