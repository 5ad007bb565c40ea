"""Methods for non-smooth penalties: an L1 term, or bounds."""
