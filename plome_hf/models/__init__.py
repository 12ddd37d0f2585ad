"""Tensors to tensors. These files import only each other, so that a saved model can carry them as its own code."""
