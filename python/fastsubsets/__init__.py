"""Exact variable selection for linear regression."""
