"""A reader for each format. Each turns a `Request` into `ColumnGroup`s, and is imported when first needed."""
