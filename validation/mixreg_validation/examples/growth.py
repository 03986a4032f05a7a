"""An example of growth trajectories."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import R

CHICKS = Example(
    "chicks",
    "Chicks whose growth levels off, and chicks whose growth speeds up",
    """
    import mixreg

    chicks = mixreg.datasets.load("ChickWeight")
    roles = {"outcome": "weight", "id": "Chick", "time": "Time"}
    one, two = (mixreg.GrowthMixture(k, degree=2).fit(chicks, **roles) for k in (1, 2))
    """,
    computed=(
        Expected("1 class: log-likelihood", "one.loglik_", "-2365.8147"),
        Expected("1 class: curve", "one.coef_.loc[1]", "37.755, 5.749, 0.1295"),
        Expected("2 classes: log-likelihood", "two.loglik_", "-2234.7937"),
        Expected("2 classes: shares", "two.weights_", "0.505, 0.495"),
        Expected("2 classes: slopes at hatching", 'two.coef_["slope"]', "4.45, 7.29"),
        Expected("2 classes: quadratic terms", 'two.coef_["quadratic"]', "0.298, -0.060"),
    ),
    computed_with=f"{R}, nlme 3.1 for one class and OpenMx 2.22 for two",
    data=("ChickWeight",),
    figures={"trajectories": 'two.plot("trajectories")'},
    notes=("Five chicks were not weighed to the end, and count with the weights that they have.",),
    topic="Growth trajectories",
)

EXAMPLES = (CHICKS,)
