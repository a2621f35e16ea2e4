"""A fitted recipe: predict, stream, save and load."""
