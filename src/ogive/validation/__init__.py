"""Measures of how good predictions are, as functions of arrays."""
