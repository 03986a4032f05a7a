"""For the twins."""

from mixreg_gmm.covariance.models import R_MODELS as R_MODELS
