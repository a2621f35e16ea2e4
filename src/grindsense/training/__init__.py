"""From an index to a fitted, scored model."""
