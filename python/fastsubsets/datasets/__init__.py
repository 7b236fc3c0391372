"""Data to try the package on."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["state"]


def state() -> pd.DataFrame:
    """Life expectancy and seven other figures for the 50 US states: R's ``state.x77``.

    The source is the U.S. Bureau of the Census (1977), *Statistical Abstract of the United
    States* and *County and City Data Book*. The data are in the public domain.

    Returns
    -------
    pandas.DataFrame
        Indexed by state, with the columns ``Population`` (thousands, 1975), ``Income`` (dollars a
        head, 1974), ``Illiteracy`` (percent, 1970), ``Life.Exp`` (years, 1969-71), ``Murder``
        (per 100,000, 1976), ``HS.Grad`` (percent who finished high school, 1970), ``Frost`` (days
        a year below freezing, 1931-60) and ``Area`` (square miles).

    Examples
    --------
    >>> fs.datasets.state().shape
    (50, 8)
    """
    from importlib.resources import files

    import pandas as pd

    with (files(__name__) / "state.csv").open() as file:
        return pd.read_csv(file, index_col="State")
