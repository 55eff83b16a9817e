"""The built-in suites, and the figures that the paper published."""
