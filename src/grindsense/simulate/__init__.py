"""Seeded physical models of four machines, and motion plans for a robot. Their data is no evidence of accuracy."""
