"""Using a model: on files in batch, and on samples as they arrive."""
