from ogive.solvers.choice import minimise

__all__ = ["minimise"]
