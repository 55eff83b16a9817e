"""Per-base loops, compiled by numba.

They take reads in one of two forms. Packed reads are `codes` and `offsets`, where read i is
`codes[offsets[i] : offsets[i + 1]]`. Padded reads are a matrix `codes`, with a row for each read.

Some indices are cast to unsigned, which spares numba its check for a negative index.
"""
