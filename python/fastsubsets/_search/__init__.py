"""Subset searches: their entry points, their results, and running them."""
