"""The problems of the benchmarks. Each has a name such as `chain-55`, a family and its p.

Four families are real data, which the repository does not hold. Save each as a CSV file with a
header, its response named `y` and its other columns in their own order:

    diabetes.csv   sklearn.datasets.load_diabetes(scaled=False); Efron, Hastie, Johnstone and
                   Tibshirani (2004)
    innsbruck.csv  the complete rows of IbkTemperature in R's lmSubsets, with temp as y;
                   Hofmann et al. (2020)
    ozone.csv      ozone in R's faraway, with O3 as y; Breiman and Friedman (1985)
    tecator.csv    meatspec in R's faraway, with fat as y; recorded by Tecator on its Infratec Food
                   and Feed Analyzer
"""

from typing import NamedTuple

import numpy as np

REAL = ("diabetes", "innsbruck", "ozone", "tecator")


class Case(NamedTuple):
    """The best model of each size up to `max_size`, or else the one best by `criterion`."""

    family: str
    p: int
    max_size: int | None = None
    criterion: str | None = None

    def __str__(self):
        goal = f" to size {self.max_size}" if self.max_size else ""
        return f"{self.family}-{self.p}{goal}" + (f" by {self.criterion}" if self.criterion else "")

    def data(self, seed, folder=None):
        """X and y. A seed other than 0 leaves out a random tenth of the rows of real data."""
        rng = np.random.default_rng(seed)
        if self.family not in REAL:
            return SIMULATED[self.family](rng, self.p)
        X, y = read(folder / f"{self.family}.csv")
        if self.p > X.shape[1]:
            # The smaller ozone problem does without the last column, the day of the year.
            X = second_order(X[:, :-1] if (self.family, self.p) == ("ozone", 44) else X)
        if X.shape[1] != self.p:
            raise ValueError(f"{self.family}.csv gives {X.shape[1]} columns, not {self.p}")
        rows = np.sort(rng.permutation(len(y))[: 9 * len(y) // 10]) if seed else np.arange(len(y))
        return X[rows], y[rows]


def read(file):
    header, *lines = file.read_text().splitlines()
    values = np.loadtxt(lines, delimiter=",")
    response = header.replace('"', "").split(",").index("y")
    return np.delete(values, response, axis=1), values[:, response]


def second_order(X):
    """The standardised columns, their squares (a binary column has none) and their products."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    is_binary = np.array([np.unique(column).size <= 2 for column in Z.T])
    left, right = np.triu_indices(Z.shape[1], k=1)
    return np.hstack([Z, Z[:, ~is_binary] ** 2, Z[:, left] * Z[:, right]])


def half_active(rng, p, n=1000):
    """Independent columns, of which a random half count alike: Hofmann et al. (2020)."""
    X = rng.standard_normal((n, p))
    active = rng.permutation(p)[: p // 2]
    return X, 1 + X[:, active].sum(axis=1) + rng.standard_normal(n)


def pure_noise(rng, p):
    X = rng.standard_normal((1000, p))
    return X, rng.standard_normal(1000)


def autoregressive(rng, p, n, correlation):
    """Neighbours are correlated, and ten evenly spaced columns explain half the variance."""
    places = np.arange(p)
    root = np.linalg.cholesky(correlation ** abs(places[:, None] - places))
    X = rng.standard_normal((n, p)) @ root.T
    mean = X[:, np.linspace(0, p - 1, 10).astype(int)].sum(axis=1)
    return X, mean + mean.std() * rng.standard_normal(n)


def latent(rng, p, n=500):
    """Noisy mixtures of five hidden variables, with coefficients of ever smaller size."""
    hidden, loadings = rng.standard_normal((n, 5)), rng.standard_normal((5, p))
    X = hidden @ loadings + rng.standard_normal((n, p)) * rng.uniform(0.2, 1, p)
    coefficients = rng.standard_normal(p) * 0.85 ** rng.permutation(p)
    mean = X @ coefficients
    return X, mean + mean.std() / 2 * rng.standard_normal(n)


SIMULATED = {
    "paper": half_active,
    "noise": pure_noise,
    "chain": lambda rng, p: autoregressive(rng, p, n=500, correlation=0.8),
    "short": lambda rng, p: autoregressive(rng, p, n=2 * p, correlation=0.35),
    "wide": lambda rng, p: autoregressive(rng, p, n=80, correlation=0.35),
    "factors": latent,
}
