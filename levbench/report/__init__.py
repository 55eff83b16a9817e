"""Records to tables, figures and a page."""

# What a suite's `sections` may name. Each is a function from results to blocks.
SECTIONS = {
    "errors": "errors:errors",
    "leaderboard": "errors:leaderboard",
    "by-distance": "errors:by_distance",
    "frontier": "errors:frontier",
    "table1": "table1:table1",
    "spectra": "dimension:spectra",
    "esd": "dimension:esd",
    "claims": "claims:claims",
    "diagnostics": "diagnostics:diagnostics",
    "throughput": "speed:throughput",
    "search": "speed:search",
    "cluster": "speed:cluster",
}
