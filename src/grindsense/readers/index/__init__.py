"""An index or a ready feature table, as people and spreadsheets save them."""

from grindsense.readers.index.read import is_index, read_index, with_edges

__all__ = ["is_index", "read_index", "with_edges"]
