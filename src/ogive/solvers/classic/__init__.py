"""The classic solvers: gradient descent and SciPy's optimisers."""
