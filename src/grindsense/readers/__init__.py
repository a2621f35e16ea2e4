"""From files to recordings and indexes."""
