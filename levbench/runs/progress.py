"""Telling the user how far a run has come and how long it has left."""

from collections import defaultdict
from statistics import median
from threading import Lock
from time import monotonic

from rich.console import Console
from rich.text import Text

from levbench.records import Result
from levbench.runs.job import Job

_QUIET_SECONDS = 30  # the longest that a log goes without a line


class Progress:
    """A line for each job that ends, and between them a live status or a heartbeat."""

    def __init__(
        self, verb: str, jobs: list[Job], slots: int, live: bool = True, fitting: bool = True
    ) -> None:
        """A `live` status redraws itself, which would write over a debugger's prompt.

        The jobs are `fitting` if their models are yet to be made.
        """
        self._costs = {job.key: job.subject.fit_cost if fitting else 1 for job in jobs}
        self._verb, self._slots, self._live = verb, slots, live
        self._jobs = {job.key: job for job in jobs}
        self._first: dict[str, tuple[float, float]] = {}  # when a job first showed progress
        self._started: dict[str, float] = {}
        self._lengths: dict[str, float] = {}  # seconds, measured or projected
        self._done: set[str] = set()
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._status = self._console.status("")
        self._spoke, self._lock = monotonic(), Lock()

    def __enter__(self) -> Progress:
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
            if result.status == "ok":
                self._lengths[job.key] = result.seconds
            else:  # how soon it failed says nothing about the others
                self._lengths.pop(job.key, None)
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
        lengths = {key: self._length(key) for key in waiting}
        each = [
            max(0, (length or 0) - now + self._started.get(key, now))
            for key, length in lengths.items()
        ]
        left = max(max(each), sum(each) / self._slots)
        certainty = "at least" if None in lengths.values() else "about"
        return f"{summary}, {certainty} {left // 60:.0f}:{int(left % 60):02d} left"

    def _length(self, key: str) -> float | None:
        """For its cost, a job takes about as long as those of its method that are most like it."""
        if key in self._lengths:
            return self._lengths[key]
        subject, guesses = self._jobs[key].subject, defaultdict(list)
        for other_key, length in self._lengths.items():
            other = self._jobs[other_key].subject
            if other.implementation == subject.implementation:
                same_cost = other.fit_cost == subject.fit_cost
                same_params = sum(other.params.get(k) == v for k, v in subject.params.items())
                guess = length * self._costs[key] / self._costs[other_key]
                guesses[same_cost, same_params].append(guess)
        return median(guesses[max(guesses)]) if guesses else None


def one_of_each_first(jobs: list[Job]) -> list[Job]:
    """The jobs, led by one for each method and cost, so that the time left is soon known."""
    leaders: dict[tuple[str, float], Job] = {}
    for job in jobs:
        leaders.setdefault((job.subject.implementation, job.subject.fit_cost), job)
    keys = {job.key for job in leaders.values()}
    return sorted(jobs, key=lambda job: job.key not in keys)
