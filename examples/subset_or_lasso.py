"""Compare the exact subset with the lasso, in pipelines, at two levels of noise."""

import numpy as np
from fastsubsets.sklearn import BestSubsetRegressorCV
from sklearn.linear_model import LassoCV
from sklearn.metrics import mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
p, repeats = 25, 10
covariance = 0.5 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
coef = np.where(np.arange(p) % 5 == 0, 1.0, 0.0)
pipelines = {
    "subset": make_pipeline(StandardScaler(), BestSubsetRegressorCV(max_size=10)),
    "lasso": make_pipeline(StandardScaler(), LassoCV()),
}

print(f"Means of {repeats} samples of 100 rows; 5 of the {p} columns matter.")
print("noise  method  columns  error of the fitted mean")
for noise in 1, 4:
    results = {name: [] for name in pipelines}
    for _ in range(repeats):
        X, new = (rng.multivariate_normal(np.zeros(p), covariance, n) for n in (100, 2000))
        y = X @ coef + rng.normal(0, noise, len(X))
        for name, pipeline in pipelines.items():
            error = mean_squared_error(new @ coef, pipeline.fit(X, y).predict(new))
            results[name].append((np.count_nonzero(pipeline[-1].coef_), error))
    for name, rows in results.items():
        columns, error = np.mean(rows, axis=0)
        print(f"{noise:5}  {name:6}  {columns:7.1f}  {error:.3f}")
