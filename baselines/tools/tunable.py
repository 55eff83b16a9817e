"""Choosing a program's options on validation reads, one option at a time."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

from levbench_baselines.tools.program import OverTime, Program

from levbench import Tuning

Setting = dict[str, Any]  # a value for each option

_OPEN = None, "auto"  # the values of a parameter that the user left to tuning
_MOST_PASSES = 3
_WORKING_ACCURACY = 0.5  # under this, a step that gains nothing is no reason to turn back
_WORTHWHILE_SPEEDUP = 1.15  # a smaller one may be the noise of the clock
# A trial may take this many times as long as the first did, and at least so many seconds.
_PATIENCE, _LEAST_SECONDS = 10, 3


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

    def beats(self, other: "Trial") -> bool:
        """Whether it is more accurate, or as accurate and clearly faster."""
        if self.accuracy == other.accuracy:
            return _WORTHWHILE_SPEEDUP * self.seconds < other.seconds
        return self.accuracy > other.accuracy


class Tunable(Program):
    """A program whose open parameters are chosen by hill climbing.

    Attributes:
        options: The values to try for each parameter, with the weightiest parameter first.
        trials: Every setting that the last tuning tried.
    """

    options: ClassVar[dict[str, Option]]
    trials: Sequence[Trial] = ()

    def setting(self) -> Setting:
        """The value of each option. One that is still open has its starting value."""
        return {
            name: option.start if getattr(self, name) in _OPEN else getattr(self, name)
            for name, option in self.options.items()
        }

    def tune(self, tuning: Tuning) -> None:
        """Step each open option up and down while that helps, and go round until none moves."""
        open_options = [name for name in self.options if getattr(self, name) in _OPEN]
        if not open_options:
            return
        self.trials = []
        best = self._trial(self.setting(), tuning.score)
        for name in _MOST_PASSES * open_options:  # a pass in which nothing moves runs nothing anew
            values = self.options[name].values
            here = values.index(best.setting[name])
            for steps in values[:here][::-1], values[here + 1 :]:
                best = self._climb(best, name, steps, tuning.score)
        vars(self).update(best.setting)

    def _climb(
        self, best: Trial, name: str, steps: Sequence[Any], score: Callable[[], float]
    ) -> Trial:
        for value in steps:
            trial = self._trial(best.setting | {name: value}, score)
            if trial.beats(best):
                best = trial
            elif trial.accuracy < 0 or best.accuracy >= _WORKING_ACCURACY:
                break
        return best

    def _trial(self, setting: Setting, score: Callable[[], float]) -> Trial:
        if known := next((each for each in self.trials if each.setting == setting), None):
            return known
        vars(self).update(setting)
        usual_limit, seconds_before = self._limit, self.processor_seconds
        if self.trials:
            # Only a faster setting can beat a perfect one.
            to_beat = [each.seconds for each in self.trials if each.accuracy == 1]
            self.limit_to(min([max(_PATIENCE * self.trials[0].seconds, _LEAST_SECONDS), *to_beat]))
        try:
            accuracy = score()
        except OverTime:
            if not self.trials:
                raise
            accuracy = -1
        finally:
            self.limit_to(usual_limit)
        trial = Trial(setting, accuracy, self.processor_seconds - seconds_before)
        self.trials = [*self.trials, trial]
        return trial
