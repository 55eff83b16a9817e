"""Telling the user how far a run has come and how long it has left."""

from statistics import median
from threading import Lock
from time import monotonic

from rich.console import Console
from rich.text import Text

from levbench.records import Record
from levbench.runs.launcher import Job

_QUIET_SECONDS = 30  # the longest that a log goes without a line


class Progress:
    """A line for each job that ends, and between them a live status or a heartbeat."""

    def __init__(self, verb: str, jobs: list[Job], slots: int) -> None:
        self._verb, self._slots = verb, slots
        self._jobs = {job.key: job for job in jobs}
        self._first: dict[str, tuple[float, float]] = {}  # when a job first showed progress
        self._started: dict[str, float] = {}
        self._lengths: dict[str, float] = {}  # seconds, measured or projected
        self._done: set[str] = set()
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._status = self._console.status("")
        self._spoke, self._lock = monotonic(), Lock()

    def __enter__(self) -> "Progress":
        self._status.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._status.stop()

    def advance(self, key: str, share: float) -> None:
        with self._lock:
            now = monotonic()
            started = self._started.setdefault(key, now)
            if share > 0:
                then, earlier = self._first.setdefault(key, (now, share))
                if share > earlier:
                    left = (1 - share) * (now - then) / (share - earlier)
                    self._lengths[key] = now - started + left
            if self._console.is_terminal:
                self._status.update(Text(self._summary()))
            elif now - self._spoke > _QUIET_SECONDS:
                self._say(self._summary())

    def finish(self, record: Record) -> None:
        with self._lock:
            job = self._jobs[record.key]
            self._done.add(job.key)
            self._lengths[job.key] = record.seconds
            outcome = f"{record.seconds:.0f} s" if record.status == "ok" else record.reason
            self._say(f"{self._summary()}: {job.label} seed {job.terms.seed}, {outcome}")

    def _say(self, line: str) -> None:
        self._console.print(line)
        self._spoke = monotonic()

    def _summary(self) -> str:
        summary = f"{self._verb} {len(self._done)}/{len(self._jobs)}"
        now, waiting = monotonic(), self._jobs.keys() - self._done
        if not (self._lengths and waiting):
            return summary
        each = [max(0, self._length(key) - now + self._started.get(key, now)) for key in waiting]
        left = max(max(each), sum(each) / self._slots)
        return f"{summary}, about {left // 60:.0f}:{int(left % 60):02d} left"

    def _length(self, key: str) -> float:
        """A job takes about as long as those most like it."""
        if key in self._lengths:
            return self._lengths[key]
        job = self._jobs[key]
        same = [other for other in self._lengths if self._jobs[other].name == job.name]
        leading = list(job.params.items())[:1]  # a network's name comes first
        alike = [other for other in same if list(self._jobs[other].params.items())[:1] == leading]
        return median(self._lengths[other] for other in alike or same or self._lengths)
