"""For the twins."""

from mixreg_gmm.r.objects import from_r as from_r
from mixreg_gmm.r.objects import to_r as to_r
