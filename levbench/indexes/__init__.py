"""The built-in indexes, which find the vectors nearest to a query."""
