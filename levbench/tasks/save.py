"""The task of `levbench fit`, which wants the model and no measurement."""

from levbench.model import Model
from levbench.tasks.task import Measurement, Setting


def measure(model: Model, setting: Setting) -> Measurement:
    return Measurement()
