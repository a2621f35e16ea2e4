"""Algorithms that fit arrays. Each returns a model from `runtime`."""
