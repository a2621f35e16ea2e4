"""Front ends turn samples or table cells into rows of features: by windows, by passes, or as they are."""
