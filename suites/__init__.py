"""The built-in suites, and the study of the paper that levbench reproduces."""
