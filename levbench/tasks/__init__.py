"""What is measured of a fitted method. Tasks know nothing of suites or files."""

from shutil import which


def rivals(task: str) -> list[str]:
    """A task's rows that use no embedding."""
    return {
        "throughput": ["exact-cpdist", "exact-cdist", "exact-cdist-cutoff"],
        "search": ["exact"],
        "cluster": ["cd-hit"] if which("cd-hit-est") else [],
    }.get(task, [])
