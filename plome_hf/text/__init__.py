"""Text in and out: splitting, protected spans and edits. Nothing here imports torch."""
