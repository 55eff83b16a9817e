"""Benchmarks: `tracked` for asv, and scripts that measure ratios side by side."""
