"""The verbs of the Python API, which `grindsense` itself exports."""
