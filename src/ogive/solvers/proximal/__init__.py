"""Methods for penalties with kinks: an L1 term, or bounds."""
