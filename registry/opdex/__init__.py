"""A documentation-first operator registry, and the data-loading operators built on it."""
