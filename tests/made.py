"""Results made up for a test, so that a report's arithmetic has a known answer."""

import numpy as np

from levbench.arrays import encode
from levbench.data.dataset import Pairs
from levbench.records import Cell, Data, Inputs, Plan, Record
from levbench.report.results import Results
from levbench.scoring import absolute_errors
from levbench.selector import Selector

COUNT = 2000
NEAR = np.arange(COUNT) % 2 == 0
TRUTH = np.where(NEAR, 1 + np.arange(COUNT) % 3, 80)
_SIAMESE = {"net": "cnn5", "dim": 120, "loss": "pnll", "recipe": "levbench", "share": 1}


def made(offsets, *, seeds=1, sequences=400_000, sections=("errors",), spectra=None, name="data"):
    """`offsets` gives each selector's estimate less truth, or a function of the seed that does."""
    cells, records = [], {}
    for label, offset in offsets.items():
        selector = Selector.parse(label)
        written = {
            k: {"dim": int, "share": float, "near": float}.get(k, str)(v)
            for k, v in selector.params.items()
        }
        params = _SIAMESE | written if selector.name == "siamese" else written
        for seed in range(seeds):
            key = f"records/{len(cells)}"
            estimate = TRUTH + (offset(seed) if callable(offset) else offset)
            pairs = Pairs(None, None, TRUTH, NEAR)
            metrics = absolute_errors(estimate, pairs) | absolute_errors(estimate, pairs, "_cal")
            arrays = {"native": encode(estimate), "calibrated": encode(estimate)}
            arrays |= {"spectrum": encode(spectra[label])} if spectra else {}
            metrics |= {"embed_per_s": 1000 + len(cells), "dimensions": params.get("dim", 4)}
            records[key] = Record.model_construct(
                key=key, status="ok", metrics=metrics, arrays=arrays
            )
            names = {"name": selector.name, "implementation": selector.name}
            cells.append(
                Cell(method=label, params=params, seed=seed, records={"error": key}, **names)
            )
    cluster = np.arange(COUNT) // 10
    truth = {"distance": TRUTH, "homologous": NEAR, "oracle": np.where(NEAR, 2, 80)}
    truth |= {"left_cluster": cluster, "right_cluster": np.where(NEAR, cluster, cluster[::-1])}
    data = Data(
        name=name,
        simulated=True,
        origin="Made up.",
        digest="",
        clusters={"test": 2000},
        sequences=COUNT,
        set_aside={},
        validation_pairs=COUNT,
        test_pairs=COUNT,
        oracle={"ae_g": 1 / 3, "ae_h": 2 / 3},
    )
    plan = Plan(
        suite="made",
        title="Made",
        tasks={"error": {}},
        inputs=Inputs(data=name),
        sections=list(sections),
        command=f"levbench run --data {name}",
        budget="full",
        sequences=sequences,
        seeds=seeds,
        device="cpu",
        hardware=["cpu"],
        data=data,
        cells=cells,
        left_out=[],
        arrays={key: encode(array) for key, array in truth.items()},
    )
    return Results(plan, records)
