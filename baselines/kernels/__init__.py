"""Compiled per-base loops."""
