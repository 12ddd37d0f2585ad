"""Scores for spelling correction, and the `evaluate` metric over them."""
