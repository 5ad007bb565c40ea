"""Linear hypotheses: `equations` reads them from text, and `tests` tests them."""
