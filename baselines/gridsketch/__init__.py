"""gridsketch, our own embedding. docs/gridsketch.md explains it."""
