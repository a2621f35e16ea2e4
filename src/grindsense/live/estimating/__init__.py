"""From what a source sends (samples, table rows or finished files) to estimates."""
