"""Learners. Each returns a model from `runtime`."""
