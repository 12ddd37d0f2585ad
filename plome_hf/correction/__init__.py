"""The pipeline: running the model quickly, weighing what it says, and turning that into edits."""
