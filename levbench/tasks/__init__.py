"""What is measured of a fitted method. Tasks know nothing of suites or files."""
