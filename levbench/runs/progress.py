"""Telling the user how far a run has come and how long it has left."""

from statistics import median
from threading import Lock
from time import monotonic

from rich.console import Console
from rich.text import Text

from levbench.records import Result
from levbench.runs.choice import Choice
from levbench.runs.job import Job

_QUIET_SECONDS = 30  # the longest that a log goes without a line


class Progress:
    """A line for each job that ends, and between them a live status or a heartbeat."""

    def __init__(self, verb: str, jobs: list[Job], slots: int, live: bool = True) -> None:
        """A `live` status redraws itself, which would write over a debugger's prompt."""
        self._verb, self._slots, self._live = verb, slots, live
        self._jobs = {job.key: job for job in jobs}
        self._first: dict[str, tuple[float, float]] = {}  # when a job first showed progress
        self._started: dict[str, float] = {}
        self._lengths: dict[str, float] = {}  # seconds, measured or projected
        self._done: set[str] = set()
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._status = self._console.status("")
        self._spoke, self._lock = monotonic(), Lock()

    def __enter__(self) -> "Progress":
        if self._live and self._jobs:
            self._status.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._status.stop()

    def advance(self, job: Job, share: float) -> None:
        """Note that a job has done this share of its work, which is 0 as it starts."""
        with self._lock:
            key, now = job.key, monotonic()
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

    def finish(self, job: Job, result: Result) -> None:
        """Say how a job ended."""
        with self._lock:
            self._done.add(job.key)
            self._lengths[job.key] = result.seconds
            outcome = f"{result.seconds:.0f} s" if result.status == "ok" else result.reason
            self._say(
                f"{self._summary()}: {job.subject.label} seed {job.conditions.seed}, {outcome}"
            )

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
        subject = self._jobs[key].subject
        timed = {other: self._jobs[other].subject for other in self._lengths}
        same_name = [other for other in timed if timed[other].name == subject.name]
        alike = [each for each in same_name if _variant(timed[each]) == _variant(subject)]
        return median(self._lengths[other] for other in alike or same_name or timed)


def _variant(choice: Choice) -> list[object]:
    """A method's first parameter tends to decide its cost, as the kind of network does."""
    return list(choice.params.values())[:1]
