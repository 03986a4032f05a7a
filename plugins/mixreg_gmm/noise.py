"""For the twins."""

from mixreg_gmm.starts.noise import starting_rows as starting_rows
