"""Builds the tables of readings, stroke order, script variants and words."""
