"""Stepwise selection."""
