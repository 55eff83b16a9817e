"""Reads to clusters to splits to pairs."""
