"""Inner loops. The only package that imports Numba, and only for large data."""
