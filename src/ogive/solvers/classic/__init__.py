"""The solvers that the lectures name: gradient descent and SciPy's optimisers."""
