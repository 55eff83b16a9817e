"""The paper's errors in records that are small enough to keep for a long sweep."""

from levbench import Context, Measurement, Model
from levbench.tasks.error import ErrorTask

_KEPT = "ae_g", "ae_h", "ae_g_cal", "ae_h_cal", "dimensions"


class MeansTask(ErrorTask):
    """The paper's mean errors and the spectrum, without each pair's estimate.

    A record is then a twentieth of the size, but gives no paired interval, winner or verdict.
    """

    name = "means"

    def measure(self, model: Model, context: Context) -> Measurement:
        """AE_g and AE_h, native and calibrated, and the eigenvalues of the embedding."""
        whole = super().measure(model, context)
        metrics = {name: value for name, value in whole.metrics.items() if name in _KEPT}
        arrays = {name: array for name, array in whole.arrays.items() if name == "spectrum"}
        return Measurement(metrics, arrays)
