"""Pair files, error synthesis, collators and `Trainer` glue."""
