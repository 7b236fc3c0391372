"""What the tests and the examples in docstrings share."""

import os
import sys

import fastsubsets
import pytest

os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture(autouse=True)
def _name_the_package_and_close_plots(doctest_namespace):
    doctest_namespace["fs"] = fastsubsets
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
