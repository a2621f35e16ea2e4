"""A monitor as C99."""
