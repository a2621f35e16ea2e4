"""Gaussian process regression: ten kernels, three bases, and inducing points for large data."""
