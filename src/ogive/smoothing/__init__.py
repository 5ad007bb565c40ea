"""Coefficients with Gaussian priors, whose variances are learned from the marginal likelihood."""
