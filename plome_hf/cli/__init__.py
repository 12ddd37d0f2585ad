"""The `plome` command."""
