"""Penalties: a quadratic part, and a non-smooth part (L1 and bounds)."""
