"""R's stored answers, made by r/results.R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

RESULTS = json.loads((Path(__file__).parent / "r" / "results.json").read_text())


def frame(name):
    return pd.DataFrame(RESULTS["data"][name])


def assert_close(got, want, rtol=1e-8, atol=1e-9):
    np.testing.assert_allclose(np.array(got, float), np.array(want, float), rtol, atol)


def assert_prints(summary, wanted):
    """The wanted lines are in the summary, in order and word for word."""
    lines = iter(line.split() for line in str(summary).splitlines())
    for line in filter(str.strip, wanted):
        assert line.split() in lines, f"missing: {line}\n{summary}"
