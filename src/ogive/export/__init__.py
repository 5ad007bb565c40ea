"""Models for other engines to run, with their encoding included."""
