"""scikit-learn estimators. They translate arguments and hold no numerics."""
