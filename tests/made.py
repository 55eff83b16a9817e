"""Results made up for a test, so that a report's arithmetic has a known answer."""

import numpy as np

from levbench.arrays import encode
from levbench.data.dataset import Pairs
from levbench.protocol import GRADED, HOMOLOGOUS, UNRELATED
from levbench.records import Cell, Data, Inputs, Plan, Record
from levbench.report.results import Results
from levbench.scoring import Compared, absolute_errors, errors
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


GRADED_TRUTH = np.geomspace(1, 90, COUNT).round().astype(int)
EXACT_RATE = 2.6e6


def made_leaderboard(methods, *, name="data", sections=("frontier", "leaderboard", "by-distance")):
    """Results with graded pairs, timings and a row for exact distance.

    `methods` gives each label a dict. Its `error` is the spread of its estimates as a share of
    the truth, and `speedup`, `val`, `bytes`, `chosen` and any field of a `Cell` may follow.
    """
    plan = made({}, name=name, sections=sections).plan
    plan.arrays["graded_distance"] = encode(GRADED_TRUTH)
    plan.arrays["graded_cluster"] = encode(np.arange(COUNT) // 10)
    plan.data.graded_pairs = COUNT
    truth = np.concatenate([TRUTH, GRADED_TRUTH])
    kind = np.concatenate([np.where(NEAR, HOMOLOGOUS, UNRELATED), np.full(COUNT, GRADED)])
    records = {}

    def add(label, metrics, arrays, chosen, **fields):
        key = f"records/{len(records)}"
        records[key] = Record.model_construct(
            key=key, status="ok", timed=True, metrics=metrics, arrays=arrays, chosen=chosen
        )
        fields |= {"method": label, "name": label.partition("[")[0], "records": {"error": key}}
        plan.cells.append(Cell(seed=0, **fields))

    for number, (label, given) in enumerate(methods.items()):
        noise = np.random.default_rng(number).normal(0, given["error"], len(truth))
        estimate = (truth * (1 + noise)).astype(np.float32)
        compared = Compared(estimate, truth, kind, None, None)
        metrics = errors(compared, estimate, estimate, kind != GRADED, 152)
        metrics |= {
            "val_rel_all": given.get("val", metrics["rel_all"]),
            "pairs_per_s": given.get("speedup", 10) * EXACT_RATE,
            "exact_pairs_per_s": EXACT_RATE,
            "embed_per_s": 12_345,
            "bytes_per_read": given.get("bytes", 480),
        }
        arrays = {"calibrated": estimate[:COUNT], "calibrated_graded": estimate[COUNT:]}
        if "chosen" in given:
            seen = np.linspace(1000, 50_000, 20)
            arrays["training_curve"] = np.column_stack([seen, 1 + 5000 / seen])
        arrays = {key: encode(array) for key, array in arrays.items()}
        fields = {key: value for key, value in given.items() if key in Cell.model_fields}
        add(label, metrics, arrays, given.get("chosen", {}), **fields)
    no_errors = dict.fromkeys(["rel_all", "ae_graded", "ae_h_cal", "ae_g_cal"], 0)
    add("exact", no_errors | {"pairs_per_s": EXACT_RATE, "bytes_per_read": 38}, {}, {}, kind="tool")
    return Results(plan, records)


def fifteen_methods(name="data", scale=1.0):
    """A full leaderboard, with learned, slow and borrowed rows and one of the user's."""
    labels = "levsketch gridsketch cnn-pnll cnn-chi2 cnn-ed neuroseed gru-euclidean cgk qgram"
    labels += " ostrovsky-rabani block-signature minhash binned-minhash tensor-sketch mine"
    speedups = 0.8, 6, 31, 29, 33, 25, 44, 1.4, 12, 0.3, 120, 9, 60, 38, 18
    sizes = 1024, 256, 480, 320, 512, 512, 256, 3648, 1024, 16384, 32, 512, 128, 384, 200
    methods = {
        label: {"error": scale * (0.1 + 0.025 * i), "speedup": speedups[i], "bytes": sizes[i]}
        | {"summary": f"What {label} does, in a line.", "citation": "Author et al., 2020"}
        for i, label in enumerate(labels.split())
    }
    for label in labels.split()[2:7]:
        methods[label]["chosen"] = {"training_pairs": "graded"}
    methods["cnn-ed"] |= {"borrowed_from": "published", "borrowed_sequences": 50_000}
    methods["mine"]["is_users"] = True
    return made_leaderboard(methods, name=name)
