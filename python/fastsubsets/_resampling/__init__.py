"""Searches repeated on folds and resamples of the rows."""
