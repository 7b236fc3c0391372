"""Plots of results. Importing this package imports matplotlib."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install matplotlib") from error
