"""Readings, strokes, shapes and words: the tables, and the confusion sets made from them."""
