"""Scripts that bring other checkpoints in, and take a trained model out to a delta."""
