"""Choosing a program's options on validation reads, one option at a time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from levbench_baselines.tools.program import OverTime, Program

from levbench import Tuning

Setting = dict[str, Any]  # a value for each option

_OPEN = None, "auto"  # the values of a parameter that the user left to tuning
_MOST_PASSES = 3
_WORKING = 0.5  # the accuracy from which a setting is taken to be near a good one
_GOOD_START = 0.9  # the accuracy from which no other start is tried
_WORTHWHILE_SPEEDUP = 1.15  # a smaller one may be the noise of the clock
# Loose settings can take a hundred times as long as tight ones, so trials have a limit.
_SECONDS_A_MEGABASE, _LEAST_SECONDS = 12, 3


class Option(NamedTuple):
    """The values that tuning may give a parameter, in order, and the one that it starts from."""

    values: Sequence[Any]
    start: Any


SWITCH = Option((False, True), start=False)


class Trial(NamedTuple):
    """How one setting did on validation reads. One that ran out of time has an accuracy of -1."""

    setting: Setting
    accuracy: float
    seconds: float

    def beats(self, other: Trial) -> bool:
        """Whether it is more accurate, or as accurate and clearly faster."""
        if self.accuracy == other.accuracy:
            return _WORTHWHILE_SPEEDUP * self.seconds < other.seconds
        return self.accuracy > other.accuracy


class Tunable(Program):
    """A program whose open parameters are chosen by hill climbing.

    Attributes:
        options: The values to try for each parameter, with the weightiest parameter first.
        for_noisy_reads: A second place to start from. Noisy reads may need several options changed
            at once, where no single step gains anything.
        thresholds: The options whose higher values merge less.
        trials: Every setting that the last search tried.
    """

    options: ClassVar[dict[str, Option]]
    for_noisy_reads: ClassVar[Setting] = {}
    thresholds: ClassVar[Sequence[str]] = ("identity",)
    trials: Sequence[Trial] = ()

    def setting(self) -> Setting:
        """The value of each option. One that is still open has its starting value."""
        return {
            name: option.start if getattr(self, name) in _OPEN else getattr(self, name)
            for name, option in self.options.items()
        }

    def tune(self, tuning: Tuning) -> None:
        """Search on few reads, and then tighten the thresholds if the whole pool needs it."""
        open_options = [name for name in self.options if getattr(self, name) in _OPEN]
        if not open_options:
            return
        best = self._search(open_options, replace(tuning, score=tuning.rough_score or tuning.score))
        searched = self.trials
        if tuning.rough_score and (open_thresholds := set(self.thresholds) & set(open_options)):
            with suppress(OverTime):
                best = self._tightened(best, sorted(open_thresholds), tuning)
        self.trials = searched
        self.__dict__.update(best.setting)

    def _search(self, names: list[str], tuning: Tuning) -> Trial:
        """Step each option up and down while that helps, and go round until none moves."""
        self.trials = []
        best = self._trial(self.setting(), tuning)
        if best.accuracy < _GOOD_START:
            looser = {name: value for name, value in self.for_noisy_reads.items() if name in names}
            trial = self._trial(best.setting | looser, tuning)
            best = trial if trial.accuracy > best.accuracy else best
        for name in _MOST_PASSES * names:  # a pass in which nothing moves runs nothing anew
            for steps in self._steps_from(best, name):
                best = self._climb(best, name, steps, tuning)
        return best

    def _tightened(self, rough: Trial, names: list[str], tuning: Tuning) -> Trial:
        self.trials = []
        best = self._trial(rough.setting, tuning)
        for name in names:
            if best.accuracy < rough.accuracy:
                _, upwards = self._steps_from(best, name)
                best = self._climb(best, name, upwards, tuning)
        return best

    def _steps_from(self, trial: Trial, name: str) -> tuple[Sequence[Any], Sequence[Any]]:
        """An option's values below that of a trial, and those above it, with the nearest first."""
        values = self.options[name].values
        here = values.index(trial.setting[name])
        return values[:here][::-1], values[here + 1 :]

    def _climb(self, best: Trial, name: str, steps: Sequence[Any], tuning: Tuning) -> Trial:
        for value in steps:
            trial = self._trial(best.setting | {name: value}, tuning)
            # A value that is far from right fails as badly a step on, so look further.
            is_on_plateau = 0 <= trial.accuracy <= best.accuracy < _WORKING
            if trial.beats(best):
                best = trial
            elif not is_on_plateau:
                break
        return best

    def _trial(self, setting: Setting, tuning: Tuning) -> Trial:
        if known := next((each for each in self.trials if each.setting == setting), None):
            return known
        self.__dict__.update(setting)
        usual_limit, seconds_before = self._limit, self.processor_seconds
        if self.trials:
            self.limit_to(self._trial_seconds(tuning))
        try:
            accuracy = tuning.score()
        except OverTime:
            if not self.trials:
                raise
            accuracy = -1
        finally:
            self.limit_to(usual_limit)
        trial = Trial(setting, accuracy, self.processor_seconds - seconds_before)
        self.trials = [*self.trials, trial]
        return trial

    def _trial_seconds(self, tuning: Tuning) -> float:
        """How long a trial after the first may take. Only a faster one can beat a perfect one."""
        megabases = tuning.validation.sequences.lengths.sum() / 1e6
        allowed = max(_SECONDS_A_MEGABASE * megabases, 2 * self.trials[0].seconds, _LEAST_SECONDS)
        return min([allowed, *(each.seconds for each in self.trials if each.accuracy == 1)])
