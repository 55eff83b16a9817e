"""Sequence files and tables in, and files out."""
