"""Loading a study's files, and building examples from them."""
