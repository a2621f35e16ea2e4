"""Writing a source to a recording, and its row to an index."""
