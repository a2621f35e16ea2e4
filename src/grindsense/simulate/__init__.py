"""Seeded physical simulators. What they write is simulated, and no evidence of accuracy."""
