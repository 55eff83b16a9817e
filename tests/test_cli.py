import pickle
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import numpy as np
import pytest

from levbench import UserError, load_model
from levbench.runs import built_in_suites
from tests.conftest import TINY

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--suite tabel1", "did you mean 'table1'"),
        ("--suite missing.toml", "no suite file"),
        ("--suite typo.toml", "unknown suite key 'method'"),
        ("--suite esd --method cgk", "unknown parameter to sweep"),
        ("--suite table1 --method cgkk", "did you mean 'cgk'"),
        ("--suite table1 --method siamese[nett=gru]", "unknown siamese parameter 'nett'"),
        ("--suite table1 --method siamese[net=vgg]", "'cnn5'"),
        ("--suite table1 --method siamese[dim=0]", "greater than 0"),
        ("--suite table1 --method neuroseed[metric=l1]", "geometry"),
        ("--suite table1 --budget huge", "unknown budget"),
        ("--suite table1 --seeds 0", "above 0"),
        ("--suite table1 --one-seed siamese[net=gru]", "matches no row"),
        ("--suite table1 --device tpu", "unknown device"),
        ("--suite table1 --plugin missing.py", "no Python file"),
        ("--suite table1 --data missing.fastq", "missing.fastq"),
        ("--suite table1 --data fountain-sim[oligos=2]", "too few clusters"),
    ],
)
def test_bad_usage_is_one_line_and_status_2_before_any_work(bench, cli, words, cause):
    bench.write("typo.toml", 'method = ["cgk"]')
    status, shown, said = cli("run", *words.split())
    assert (status, shown, said.count("\n")) == (2, "", 1) and cause in said
    assert not (bench.folder / "results").exists()


def test_table1_plans_the_papers_cells(bench, cli):
    plan = "run", "--suite", "table1", "--data", TINY, "--dry-run"
    assert "44 cells" in cli(*plan, "--budget", "full")[2]
    assert "220 cells" in cli(*plan, "--budget", "paper")[2]
    costly = "--one-seed", "gru-euclidean", "--one-seed", "siamese[net=gru|cnn10w|cnn5w]"
    assert "120 cells" in cli(*plan, "--budget", "paper", *costly)[2]
    status, shown, said = cli(*plan)
    assert (status, shown) == (0, "") and said.count("net=cnn5,") == 8
    assert "left for --budget full" in said and not (bench.folder / "results").exists()


@pytest.mark.parametrize("suite", built_in_suites())
def test_every_suite_plans(bench, cli, suite):
    status, _, said = cli("run", "--suite", suite, "--data", TINY, "--dry-run")
    assert status == 0 and "to run" in said


def test_fit_then_embed_then_load(bench, cli, tiny):
    assert cli("fit", "cnn-chi2[dim=8]", "--data", TINY, "--budget", "smoke", "--out", "m")[0] == 0
    reads = tiny.test.sequences[:30].tolist()
    bench.write("reads.txt", "\n".join(reads))
    assert cli("embed", "m", "reads.txt", "--out", "v.npy")[0] == 0
    model, vectors = load_model("m"), np.load("v.npy")
    assert vectors.shape == (30, 8) and np.array_equal(model.embed(reads), vectors)
    assert model.embed([]).shape == (0, 8)
    estimate = model.estimate(reads, reads[::-1], calibrated=False)
    assert estimate == pytest.approx(((vectors - vectors[::-1]) ** 2).sum(1), rel=1e-3)
    assert not model.estimate(reads, reads, calibrated=True).any()

    bench.write("long.txt", "ACGT\n" + "ACGT" * 50)
    for command in ("embed", "m", "long.txt"), ("cluster", "long.txt", "--model", "m"):
        status, _, said = cli(*command, "--out", "v.npy")
        assert status == 2 and "read 2 has 200 nt" in said and "at most 160" in said
    assert np.array_equal(np.load("v.npy"), vectors)
    assert cli("embed", "m", "reads.txt", "--out", "reads.txt")[0] == 2


def test_a_plugins_model_needs_its_plugin(bench, cli):
    assert cli("fit", "counts[k=2]", "--plugin", bench.plugin, "--data", TINY, "--out", "m")[0] == 0
    with pytest.raises(UserError, match="--plugin"):
        load_model("m")
    assert load_model("m", plugins=[bench.plugin]).method.k == 2


def test_a_pickle_is_not_a_model(bench):
    Path("m").write_bytes(pickle.dumps({"weights": 1}))
    with pytest.raises(UserError, match="not a levbench model"):
        load_model("m")


def test_the_wheel_holds_every_file(tmp_path):
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "package-dir"
    ]
    source = copytree(
        ROOT,
        tmp_path / "source",
        ignore=ignore_patterns(".*", "results", "build", "*.egg-info", "__pycache__"),
    )
    build = "-m pip wheel -q --no-index --no-deps --no-build-isolation . --wheel-dir"
    subprocess.run([sys.executable, *build.split(), tmp_path], cwd=source, check=True)
    packed = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    expected = {
        f"{package}/{path.relative_to(source / folder)}"
        for package, folder in folders.items()
        for path in (source / folder).rglob("*.*")
    }
    assert {name for name in packed if ".dist-info" not in name} == expected
