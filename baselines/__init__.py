"""The built-in methods: an ordinary plugin package, reached only through entry points.

A method's module imports torch and numba inside its functions, so that listing it stays quick.
"""
