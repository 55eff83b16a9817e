"""Adapters for outside programs and libraries, which the methods are set beside."""
