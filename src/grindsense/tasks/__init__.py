"""A file for each task, with all that sets it apart. `registry` lists them."""
