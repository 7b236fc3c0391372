"""Random problems, and their answers by plain least squares on every subset."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import pandas as pd

FORMULA_TERMS = ["a", "b", "c", "g", "h", "I(a^2)", "a:b", "a:g", "b:h", "g:h"]


@dataclass(frozen=True)
class Fit:
    terms: tuple
    p: int
    rss: float
    press: float


@dataclass(eq=False)
class Case:
    """A call's arguments, beside each term's full indicator coding and what each term needs."""

    args: tuple
    options: dict
    blocks: dict
    y: np.ndarray
    needs: dict

    def __post_init__(self):
        self.fit = cache(self.fit)
        self.n = len(self.y)
        self.intercept = int(self.options["intercept"])
        weights = self.options["weights"]
        self.weights = np.ones(self.n) if weights is None else weights
        self.forced = {t for term in self.options["include"] for t in (term, *self.needs[term])}
        barred = set(self.options["exclude"])
        self.allowed = [t for t in self.blocks if not barred & {t, *self.needs[t]}]
        self.tss = self.fit(()).rss

    def ordered(self, terms):
        return tuple(term for term in self.blocks if term in terms)

    def fit(self, terms):
        root = np.sqrt(self.weights)
        X = np.column_stack([np.ones((self.n, self.intercept)), *map(self.blocks.get, terms)])
        U, singular, _ = np.linalg.svd(X * root[:, None], full_matrices=False)
        U = U[:, singular > 1e-9]
        residuals = root * self.y - U @ (U.T @ (root * self.y))
        slack = 1 - (U**2).sum(axis=1)
        press = ((residuals / slack) ** 2).sum() if slack.min() > 1e-10 else math.inf
        return Fit(terms, U.shape[1], residuals @ residuals, press)

    def removable(self, terms):
        needed = self.forced.union(*(self.needs[term] for term in terms))
        return [term for term in terms if term not in needed]

    def addable(self, terms):
        return [t for t in self.allowed if t not in terms and set(terms) >= self.needs[t]]

    def toggled(self, fit, term):
        return self.fit(self.ordered(set(fit.terms) ^ {term}))

    def adds_rank(self, terms):
        """Whether each term adds rank to the forced ones and those before it."""
        terms = tuple(sorted(terms, key=lambda term: term not in self.forced))
        ranks = [self.fit(terms[:count]).p for count in range(len(terms) + 1)]
        return len(set(ranks)) == len(ranks)

    @cached_property
    def admissible(self):
        sizes = range(len(self.allowed) + 1)
        return [
            self.fit(terms)
            for size in sizes
            for terms in combinations(self.allowed, size)
            if self.forced.union(*map(self.needs.get, terms)) <= set(terms)
            and self.adds_rank(terms)
        ]

    @property
    def is_saturated(self):
        return self.fit(tuple(self.blocks)).p >= self.n

    def value(self, fit, criterion):
        """The criterion as the textbooks write it, signed so that less is better."""
        n, p, k = self.n, fit.p, fit.p + 1
        if p >= n:
            return math.inf
        deviance = n * math.log(2 * math.pi * fit.rss / n) + n - np.log(self.weights).sum()
        full = self.fit(tuple(self.blocks))
        match criterion:
            case "aic":
                return deviance + 2 * k
            case "aicc":
                return deviance + 2 * k * n / (n - k - 1) if n > k + 1 else math.inf
            case "bic":
                return deviance + k * math.log(n)
            case "ebic":
                choices = math.comb(len(self.blocks), len(fit.terms))
                return deviance + k * math.log(n) + 2 * math.log(choices)
            case "cp":
                return fit.rss / full.rss * (n - full.p) - n + 2 * p
            case "adj_r2":
                return fit.rss / self.tss * (n - self.intercept) / (n - p) - 1
            case "press":
                return fit.press
        return deviance + criterion * k


def random_case(seed):
    """Even seeds give arrays with groups, and odd ones formulas with factors."""
    rng = np.random.default_rng(seed)
    source, blocks, needs, options = (formula_terms if seed % 2 else array_terms)(rng)
    X = np.column_stack(list(blocks.values()))
    n, p = X.shape
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.4)) + rng.normal(size=n) + 1
    include = [str(rng.choice(list(blocks)))] * (rng.random() < 0.3)
    others = [t for t in blocks if not any(t in {f, *needs[f]} for f in include)]
    options |= {
        "include": include,
        "exclude": [str(rng.choice(others))] if others and rng.random() < 0.3 else [],
        "weights": rng.uniform(0.2, 3, n) if rng.random() < 0.3 else None,
        "intercept": bool(rng.random() < 0.7),
    }
    args = ("y ~ " + " + ".join(blocks), source.assign(y=y)) if seed % 2 else (source, y)
    return Case(args, options, blocks, y, needs)


def array_terms(rng):
    p = int(rng.integers(3, 10))
    X = rng.normal(size=(int(rng.choice([7, 15, 40])), p))
    X += rng.uniform(0, 2) * rng.normal(size=(len(X), 1))
    if rng.random() < 0.4:
        first, second, copy = rng.choice(p, 3, replace=False)
        X[:, copy] = X[:, first] + rng.integers(2) * X[:, second]
    owners = rng.integers(p, size=p) if rng.random() < 0.5 else np.arange(p)
    members = [np.flatnonzero(owners == owner).tolist() for owner in dict.fromkeys(owners)]
    terms = {f"{'gx'[len(columns) == 1]}{columns[0]}": columns for columns in members}
    groups = {name: columns for name, columns in terms.items() if len(columns) > 1}
    blocks = {name: X[:, columns] for name, columns in terms.items()}
    return X, blocks, {name: set() for name in blocks}, {"groups": groups or None}


def formula_terms(rng):
    n = int(rng.choice([12, 30, 60]))
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    data["g"] = rng.permutation(np.resize(list("uvw"), n))
    data["h"] = rng.permutation(np.resize(list("pqr")[: rng.integers(2, 4)], n))
    if rng.random() < 0.5:
        data.loc[(data.g == rng.choice(list("uvw"))) & (data.h == "q"), "h"] = "p"
    coded = {name: data[[name]].to_numpy() for name in "abc"}
    coded |= {name: pd.get_dummies(data[name]).to_numpy(float) for name in "gh"}
    coded["I(a^2)"] = coded["a"] ** 2
    names = [FORMULA_TERMS[t] for t in sorted(rng.choice(10, rng.integers(3, 9), replace=False))]
    # As in R, an interaction names its variables in the order of their first appearance.
    variables = ":".join(names).split(":")
    names = [":".join(sorted(name.split(":"), key=variables.index)) for name in names]
    hierarchy = [True, False, "interactions"][rng.integers(3)]
    blocks, needs = {}, {}
    for name in names:
        left, _, right = name.partition(":")
        other = coded[right] if right else np.ones((n, 1))
        blocks[name] = np.einsum("ij,ik->ijk", coded[left], other).reshape(n, -1)
        margins = {left, right} if right and hierarchy else set()
        margins |= {"a"} if name == "I(a^2)" and hierarchy is True else set()
        needs[name] = margins.intersection(names)
    return data, blocks, needs, {"hierarchy": hierarchy}
