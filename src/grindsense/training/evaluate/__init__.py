"""Scores on held-out groups, the sensor and data studies, and the verdict."""
