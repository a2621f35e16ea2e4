"""`grindsense label`: a local page for marking stretches, and the index that it saves."""
