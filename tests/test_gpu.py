"""The learned methods on a real GPU. Without one, every test here is skipped."""

import numpy as np
import pytest
import torch

import levbench
from tests.conftest import TINY

# Counting devices does not start CUDA, which a forked child could then not use.
pytestmark = pytest.mark.skipif(not torch.cuda.device_count(), reason="there is no CUDA device")

LEARNED = [
    *(f"siamese[net={net}]" for net in ("cnn5", "cnn10", "cnn5w", "cnn10w", "gru")),
    "siamese[recipe=published]",
    "cnn-chi2",
    "cnn-ed",
    "gridsketch",
    "gru-euclidean",
    "levsketch",
    "neuroseed",
]


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_every_learned_method_runs_on_the_gpu_beside_others(bench, device):
    table = bench.run(*LEARNED, device=device, jobs=4, plugin=[])
    assert table.status.tolist() == ["ok"] * len(LEARNED), table.reason.tolist()
    assert "device cuda" in (bench.out / "report.md").read_text()


@pytest.mark.parametrize("method", LEARNED)
@pytest.mark.parametrize("fitted_on", ["cuda", "cpu"])
def test_a_model_answers_alike_on_both_devices(bench, cli, tiny, method, fitted_on):
    options = "--data", TINY, "--budget", 3000, "--device", fitted_on, "--out", "my.model"
    status, _, said = cli("fit", method, *options)
    assert status == 0, said
    reads = tiny.test.sequences[:200]
    on_cpu, on_gpu = (levbench.load_model("my.model", device=device) for device in ("cpu", "cuda"))
    assert method == "gridsketch" or next(on_gpu.method.network.parameters()).is_cuda
    expected = on_cpu.embed(reads)
    assert np.abs(on_gpu.embed(reads) - expected).max() < 1e-4 * np.abs(expected).max()
