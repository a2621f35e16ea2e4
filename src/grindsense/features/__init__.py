"""From windows and passes to numbers."""
