"""Checks a built package where it is installed: python -I .github/check_installed.py"""

import math
import subprocess
import sys
from importlib.resources import files

import fastsubsets as fs
import numpy as np
from fastsubsets import _core

package = files(fs)
assert "site-packages" in str(package), f"{package} is a checkout"
assert all((package / name).is_file() for name in ("py.typed", "_core.pyi"))

fit = fs.best_subsets("Life.Exp ~ .", fs.datasets.state())
assert fit.optimal
assert fit.best("bic").terms == ("Population", "Murder", "HS.Grad", "Frost")
assert math.isclose(fit.best("bic").rss, 23.30804, rel_tol=1e-6)  # By R's lm.

rng = np.random.default_rng(0)
X = rng.normal(size=(500, 45))
y = X[:, ::2].sum(axis=1) + rng.normal(size=500)
for level in _core.simd_levels():
    _core.use_simd(level)
    model = fs.best_subsets(X, y, threads=2).model(23)
    assert model.terms == tuple(f"x{j}" for j in range(0, 45, 2)), level

state = str(package / "datasets" / "state.csv")
command = sys.executable, "-I", "-m", "fastsubsets", "best", state, "Life.Exp ~ . - State"
assert subprocess.check_output(command, text=True).strip() == str(fit.summary())
print(fit, "with", *_core.simd_levels())
