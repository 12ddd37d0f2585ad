"""The shipped weights, and how they and new models are put together from BERT."""
