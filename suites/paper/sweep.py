"""Sweeps: the rows of a report that are one method at several dimensions."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from levbench_baselines.esd_rule import CONTROL_SHARE, Verdict, find_esd

from levbench.report.results import Results, Row
from levbench.selector import Selector

_SWEPT = "dim", "share"  # the parameters in which the rows of one sweep differ


@dataclass
class Sweep:
    """One method over several dimensions.

    Attributes:
        label: The method's selector, without `dim` and `share`.
        params: The parameters that all its rows have in common.
        samples: How many independent samples each spectrum rests on.
        rows: The fully trained row at each dimension, from the smallest up.
        controls: The rows trained for less, which show whether the rank still moves.
    """

    label: str
    params: dict[str, Any]
    samples: int
    rows: dict[int, Row] = field(default_factory=dict)
    controls: dict[int, Row] = field(default_factory=dict)

    @property
    def largest_dim(self) -> int:
        """The dimension of its widest fully trained row."""
        return max(self.rows)

    @property
    def widest(self) -> Row:
        """Its fully trained row at the largest dimension."""
        return self.rows[self.largest_dim]

    @property
    def verdict(self) -> Verdict:
        """What the spectrum at the largest dimension says about the early-stopping dimension."""
        dim = self.largest_dim
        control = mean_spectrum(self.controls[dim]) if dim in self.controls else None
        return find_esd(mean_spectrum(self.widest), control, self.samples)


def sweeps(results: Results) -> list[Sweep]:
    """A sweep for each method that has a whole-number `dim`, a spectrum and a full training."""
    data = results.plan.data
    unrelated_pairs = data.test_pairs // 2
    samples = min(data.clusters["test"], unrelated_pairs)
    by_method: dict[str, Sweep] = {}
    for row in sorted(results.rows, key=lambda row: np.nan_to_num(row.mean("dimensions"))):
        dim, share = row.cell.params.get("dim"), row.cell.params.get("share", 1)
        if not isinstance(dim, int) or not row.arrays("spectrum"):
            continue
        is_full = share == 1
        if not is_full and share > CONTROL_SHARE:
            continue  # trained too long to be a control
        params = _without_swept(row.cell.params)
        key = json.dumps([row.cell.implementation, params])
        if key not in by_method:
            selector = Selector.parse(row.label)
            label = str(Selector(selector.name, _without_swept(selector.params)))
            by_method[key] = Sweep(label, params, samples)
        sweep = by_method[key]
        (sweep.rows if is_full else sweep.controls)[dim] = row
    return [sweep for sweep in by_method.values() if sweep.rows]


def mean_spectrum(row: Row) -> np.ndarray:
    """A row's sorted eigenvalues, averaged over its seeds."""
    return np.mean(row.arrays("spectrum"), axis=0)


def _without_swept(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in _SWEPT}
