"""From formulas and priors to each participant's coefficients."""
