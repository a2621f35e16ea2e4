"""What a source sends (samples, table rows or finished files), fed into a model's stream."""
