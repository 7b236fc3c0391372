"""The textbook lab: search, choose the size by cross-validation, and predict.

The players are simulated, in the shape of the Hitters data of James, Witten, Hastie and Tibshirani,
*An Introduction to Statistical Learning*: 19 predictors, three of them factors, and some salaries
missing.
"""

import fastsubsets as fs
import numpy as np
import pandas as pd

rng = np.random.default_rng(1)
n = 322
at_bat, years = rng.integers(100, 680, n), rng.integers(1, 20, n)
rates = {"Hits": 0.26, "HmRun": 0.03, "Runs": 0.13, "RBI": 0.12, "Walks": 0.1}
season = {"AtBat": at_bat} | {
    name: rng.poisson(at_bat * rate * rng.lognormal(0, 0.2, n)) for name, rate in rates.items()
}
players = pd.DataFrame(season).assign(
    Years=years,
    **{f"C{name}": rng.poisson(years * (0.4 * x + 0.4 * x.mean())) for name, x in season.items()},
    PutOuts=rng.geometric(1 / 280, n),
    Assists=rng.geometric(1 / 110, n),
    Errors=rng.poisson(8, n),
    League=rng.choice(["A", "N"], n),
    Division=rng.choice(["E", "W"], n),
    NewLeague=rng.choice(["A", "N"], n),
)
worth = players.eval("2.5 * Hits + 3 * Walks + 0.7 * CRBI + 0.3 * PutOuts")
players["Salary"] = worth - 120 * (players.Division == "W") + rng.normal(0, 150, n)
players.loc[rng.choice(n, 59, replace=False), "Salary"] = np.nan
known, unknown = players.dropna(), players[players.Salary.isna()]

print("By BIC:", fs.best_subsets("Salary ~ .", known).best("bic").formula, end="\n\n")

errors = fs.cross_validate("Salary ~ .", known, cv=10, random_state=0)
print(errors.summary(), end="\n\n")

model = errors.best("1se")
print("Predicted salaries:", model.predict(unknown.head(), "prediction").round(), sep="\n")

print(fs.stability("Salary ~ .", known, random_state=0))
