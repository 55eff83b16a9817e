"""The study of Wei et al. (arXiv 2312.07931), as an ordinary plugin.

It has the layout of the paper's Table 1, its claims, its early-stopping dimension (ESD), and
diagnostics of its theory.
"""
