"""Cleaning and ranking of features."""
