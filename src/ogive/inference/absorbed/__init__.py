"""Absorbed fixed effects, as in `y ~ x | firm + year`. `fit.py` lists the steps."""
