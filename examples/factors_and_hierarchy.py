"""Search every two-way interaction, with each factor whole and each interaction with its parts."""

import fastsubsets as fs
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
n = 400
stores = pd.DataFrame(
    {
        "Price": rng.normal(115, 20, n),
        "Income": rng.normal(70, 25, n),
        "Advertising": rng.gamma(2, 3, n),
        "Age": rng.uniform(25, 80, n),
        "Shelf": rng.choice(["Bad", "Medium", "Good"], n),
        "Urban": rng.choice(["No", "Yes"], n),
    }
)
# Advertising pays only where the product is well placed.
shelf = stores.Shelf.map({"Bad": 0, "Medium": 0.1, "Good": 0.4})
stores["Sales"] = 14 - 0.06 * stores.Price + shelf * stores.Advertising + rng.normal(size=n)

selection = fs.select("Sales ~ .^2", stores, criterion="bic", n_best=3)
print(selection.summary(), end="\n\n")

free = fs.select("Sales ~ .^2", stores, criterion="bic", hierarchy=False)
print("With hierarchy:   ", selection.model.formula)
print("Without hierarchy:", free.model.formula)
