"""Problems drawn at random from a seed, so that no method can have been tuned to them."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from benchmarks import datasets

MOST_VALUES = 2e7  # in X
MOST_WORK = 2e8  # values × classes, so that a peer takes seconds
MOST_L1_WORK = 1e7


@dataclass(frozen=True)
class Shape:
    seed: int
    rows: int
    columns: int
    classes: int  # 0 for a linear target
    storage: str
    dtype: str
    conditioning: str
    row_length: int  # values in a row
    levels: tuple  # of each factor
    signal: float  # the standard deviation of the true linear predictor
    C: float
    l1_ratio: float
    intercept: bool
    weighted: bool

    def __str__(self):
        parts = [
            f"{self.rows:,} × {self.columns:,}",
            f"{self.classes} classes" if self.classes else "linear",
            f"{self.storage} {self.dtype}",
            f"{self.row_length} a row" if self.storage == "sparse" else self.conditioning,
            self.levels and f"factors of {' and '.join(map(str, self.levels))}",
            f"C={self.C:g}",
            self.l1_ratio and f"L1 share {self.l1_ratio:g}",
            not self.intercept and "no intercept",
            self.weighted and "weighted",
        ]
        return ", ".join(filter(None, parts))

    def weights(self):
        return np.random.default_rng(self.seed).gamma(2, 0.5, self.rows) if self.weighted else None

    def load(self):
        rng, outputs = np.random.default_rng([self.seed, 1]), max(self.classes, 1)
        if self.storage == "sparse":
            X = datasets.words(rng, self.rows, self.columns, self.row_length)
        else:
            X = _CONDITIONINGS[self.conditioning](rng, self.rows, self.columns)
        used = rng.random((self.columns, 1)) < rng.choice([0.1, 1.0])
        used[0] = True
        z = X @ (used * rng.standard_normal((self.columns, outputs)))
        z = self.signal * (z - z.mean(axis=0)) / z.std() + rng.normal(size=outputs) / 2
        if self.conditioning == "raw units" and self.storage != "sparse":
            X = (X + 3 * rng.normal(size=self.columns)) * 10 ** rng.uniform(-1, 2, self.columns)
        X = X.astype(self.dtype)
        if self.storage == "Fortran":
            X = np.asfortranarray(X)
        if self.storage == "pandas":
            import pandas as pd

            X = pd.DataFrame(X).add_prefix("x")
            for k, levels in enumerate(self.levels):
                codes = (levels * rng.random(self.rows) ** 2).astype(int)
                z += rng.normal(size=(levels, outputs))[codes] / 2
                X = pd.concat([X, pd.Series(codes, name=f"f{k}", dtype="category")], axis=1)
        if not self.classes:
            return X, z[:, 0] + rng.normal(size=self.rows)
        y = (z + rng.gumbel(size=z.shape)).argmax(axis=1)
        y[: self.classes] = np.arange(self.classes)
        return X, y

    def matrix(self, X):
        """What peers are given: the factors as indicators, after the numbers."""
        if not self.levels:
            return X if self.storage == "sparse" else np.asarray(X)
        from sklearn.preprocessing import OneHotEncoder

        numbers = X.iloc[:, : self.columns].to_numpy()
        indicators = OneHotEncoder(dtype=self.dtype).fit_transform(X.iloc[:, self.columns :])
        if indicators.shape[1] < 2 * self.columns:
            return np.hstack([numbers, indicators.toarray()])
        return scipy.sparse.hstack([numbers, indicators], format="csr")


def _correlated(rng, rows, columns):
    return datasets.autoregressive(rng, rows, columns, rng.choice([0.5, 0.9, 0.98]))


_CONDITIONINGS = {
    "independent": lambda rng, rows, columns: rng.standard_normal((rows, columns)),
    "correlated": _correlated,
    "unit rows with a decaying spectrum": datasets.decaying,
    "raw units": _correlated,
}


def draw(seed):
    rng = np.random.default_rng([seed, 0])

    def between(low, high):
        """Even on a log scale, to two digits."""
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    def one_of(chances):
        return list(chances)[rng.choice(len(chances), p=list(chances.values()))]

    storage = one_of({"C": 0.4, "Fortran": 0.1, "pandas": 0.2, "sparse": 0.3})
    fewest, most = one_of({(0, 0): 0.12, (2, 2): 0.48, (3, 10): 0.25, (11, 100): 0.15})
    classes = int(between(fewest, most)) if most > 2 else most
    l1_ratio = one_of({0.0: 0.8, 1.0: 0.15, 0.5: 0.05})
    outputs = classes if classes > 2 else 1
    while True:
        rows = int(between(500, 500_000))
        columns = int(between(1000, 300_000) if storage == "sparse" else between(5, 6000))
        row_length = int(between(10, 150)) if storage == "sparse" else columns
        work = max(rows * row_length, 20 * columns) * outputs
        if rows >= 20 * classes and rows * row_length <= MOST_VALUES:
            if 1e5 <= work <= (MOST_L1_WORK if l1_ratio else MOST_WORK):
                break
    factors = rng.integers(0, 4) if storage == "pandas" else 0
    return Shape(
        seed=seed,
        rows=rows,
        columns=columns,
        classes=classes,
        storage=storage,
        dtype=one_of({"float64": 0.65, "float32": 0.35}),
        conditioning=one_of(dict.fromkeys(_CONDITIONINGS, 0.25)),
        row_length=row_length,
        levels=tuple(int(between(2, min(rows / 10, 5000))) for _ in range(factors)),
        signal=between(1, 4),
        C=between(0.03, 3) if l1_ratio else between(0.01, 100),
        l1_ratio=l1_ratio,
        intercept=bool(rng.random() < 0.85),
        weighted=bool(rng.random() < 0.25),
    )
