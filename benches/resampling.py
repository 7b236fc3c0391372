"""Resampling and the estimators, each beside the plain call: python benches/resampling.py

Targets: ten folds cost about ten searches, and an estimator adds under a millisecond.
"""

import time
from functools import partial

import fastsubsets as fs
import numpy as np
import pandas as pd
from fastsubsets.sklearn import BestSubsetRegressor, BestSubsetRegressorCV, StepwiseRegressor
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

select = partial(fs.select, threads=1)
best_subsets = partial(fs.best_subsets, threads=1)
cross_validate = partial(fs.cross_validate, threads=1, random_state=0)
PAIRS = {
    "cross_validate, 10 folds": (best_subsets, cross_validate),
    "stability, 200 resamples": (select, partial(fs.stability, threads=1, random_state=0)),
    "average": (select, lambda X, y: select(X, y).average().coef),
    "BestSubsetRegressor": (select, BestSubsetRegressor(threads=1).fit),
    "BestSubsetRegressorCV": (
        lambda X, y: cross_validate(X, y, cv=KFold()).best(),
        BestSubsetRegressorCV(threads=1).fit,
    ),
    "StepwiseRegressor": (fs.step, StepwiseRegressor().fit),
}


def milliseconds(calls, X, y):
    """The least CPU time of each call. They take turns, so that noise falls on all alike."""
    times, end = [], time.monotonic() + 1
    while len(times) < 2 or time.monotonic() < end:
        marks = [time.process_time()]
        for call in calls:
            call(X, y)
            marks.append(time.process_time())
        times.append(np.diff(marks))
    return 1000 * np.min(times, axis=0)


def main():
    rng = np.random.default_rng(0)
    print(f"{'call':25} {'input':20} {'plain ms':>9} {'ms':>9} {'ratio':>7} {'added ms':>9}")
    for n, p, kind in (263, 19, "array"), (263, 19, "pandas"), (100_000, 30, "array"):
        X = rng.normal(size=(n, p))
        y = X[:, :5].sum(axis=1) + 2 * rng.normal(size=n)
        if kind == "pandas":
            X, y = pd.DataFrame(X).add_prefix("c"), pd.Series(y)
        for name, calls in PAIRS.items():
            plain, ours = milliseconds(calls, X, y)
            figures = f"{plain:9.2f} {ours:9.2f} {ours / plain:7.1f} {ours - plain:9.2f}"
            print(f"{name:25} {f'{n} x {p} {kind}':20} {figures}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
