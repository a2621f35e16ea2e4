"""Delimited text: its dialect, header and rows, from a file or a stream."""
