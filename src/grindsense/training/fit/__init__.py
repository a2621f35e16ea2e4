"""Choosing, fitting and calibrating a model on given rows."""
