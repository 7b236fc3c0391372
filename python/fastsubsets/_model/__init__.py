"""One fitted regression and its statistics."""
