"""No command replaces what it reads, or what levbench did not write."""

import gzip
import io
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

import levbench
from levbench import UserError
from tests.conftest import TINY, spawn

MODEL = Path(__file__).parent / "format1/levsketch.model"


@pytest.fixture
def files(bench, tiny):
    """A folder of reads with its design, a table, and a plugin with a helper and weights."""
    shutil.rmtree("cache/data")  # so that any data which a command prepares is seen
    clusters = [tiny.train[i] for i in range(30)]
    reads = [(label, read) for label, each in enumerate(clusters) for read in each[1:]]
    bench.write("d/reads.txt", "\n".join(read for _, read in reads))
    bench.write("d/design.txt", "\n".join(each[0] for each in clusters))
    table = "cluster,sequence\n" + "\n".join(f"{label},{read}" for label, read in reads)
    bench.write("mine/results.csv", table)
    bench.write("other.fastq", "@a\nA\n+\nI\n")
    bench.write("helper.py", "")
    bench.write("weights", "1")
    bench.extend(
        "\nimport helper\nCounts.estimate = lambda _, d: d * int(open('weights').read())\n"
    )
    Path("m").write_bytes(MODEL.read_bytes())
    Path("link").symlink_to("d/reads.txt")
    Path("twin").hardlink_to("d/reads.txt")
    bench.write("locked", "mine").chmod(0o444)
    Path("shut").mkdir(mode=0o555)


def snapshot():
    files = (path for path in Path().rglob("*") if path.is_file())
    ours = ("cache", "fits.log", "__pycache__")
    return {path: path.read_bytes() for path in files if path.parts[0] not in ours}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit cgk --data d --out d/reads.txt", "is an input"),
        ("fit cgk --data d --out d/design.txt", "is an input"),
        ("fit counts --data d --plugin plugin.py --out helper.py", "is an input"),
        ("fit counts --data d --plugin plugin.py --out weights", "is an input"),
        ("fit cgk --data d --out locked", "write-protected"),
        ("cluster d --out link", "is an input"),
        ("cluster link --out twin", "is an input"),
        ("cluster d --out d/design.txt", "is an input"),
        ("cluster d --model m --out m", "is an input"),
        ("cluster --out other.fastq d/reads.txt", "a file of sequences"),
        ("cluster d --out mine/results.csv", "a file of sequences"),
        ("cluster d --out locked", "write-protected"),
        ("cluster d --out shut/new/out.tsv", "cannot be written"),
        ("cluster d --out weights/out.tsv", "cannot be written"),
        ("cluster d --out new --consensus link", "give --consensus another name"),
        ("cluster d --out new --consensus other.fastq", "a file of sequences"),
        ("cluster d --out new --consensus d/../new", "give each its own name"),
        ("cluster d --out - --consensus -", "give each its own name"),
        ("assign link --references d/design.txt --out d/design.txt", "is an input"),
        ("assign link --references d/design.txt --out new --coverage twin", "is an input"),
        ("assign link --references d/design.txt --out new --coverage new", "its own name"),
        ("assign link --references d/design.txt --out new --coverage locked", "write-protected"),
        ("embed m d --out d/reads.txt", "is an input"),
        ("embed m d --out d", "is a folder"),
        ("run --suite table1 --data mine/results.csv --out mine", "is an input"),
        ("run --suite table1 --data d --out mine", "not as levbench wrote it"),
        ("run --suite table1 --data d --out shut", "cannot be written"),
        ("run --suite table1 --data d --out weights", "not a folder"),
    ],
)
def test_an_unsafe_output_is_refused_and_nothing_changes(files, cli, command, cause):
    before = snapshot()
    status, shown, said = cli(*command.split())
    assert (status, shown) == (2, "") and cause in said and snapshot() == before
    assert "weights" in command or (said.count("\n") == 1 and not Path("cache/data").exists())


@pytest.mark.parametrize(
    "name", ["report.md", "report.tex", "report.html", "results.csv", "plan.json"]
)
def test_a_results_folder_keeps_a_file_that_is_not_its_own(bench, name):
    for has_run in False, True:
        bench.write(f"out/{name}", "my notes")
        with pytest.raises(UserError, match=name):
            bench.run("counts")
        assert (bench.out / name).read_text() == "my notes" and len(bench.fits()) == has_run
        (bench.out / name).unlink()
        bench.run("counts")


def test_notes_added_to_a_report_are_kept(bench, cli):
    bench.run("counts")
    with (bench.out / "report.md").open("a") as report:
        report.write("\nMy conclusion.\n")
    status, shown, said = cli("report", bench.out)
    assert status == 2 and "counts" in shown and "report.md is not as levbench wrote" in said
    assert "My conclusion" in (bench.out / "report.md").read_text()


def test_a_replaced_file_keeps_its_mode_and_its_links(files, cli):
    Path("private").touch(mode=0o600)
    Path("alias").symlink_to("private")
    assert cli("cluster", "d", "--out", "alias")[0] == 0
    assert Path("private").stat().st_mode & 0o777 == 0o600 and Path("alias").is_symlink()
    assert Path("private").read_text().startswith("read\tcluster\n")


def test_models_and_vectors_may_be_compressed_or_piped(files, cli):
    assert cli("fit", "cgk", "--data", TINY, "--out", "cgk.model.gz")[0] == 0
    assert cli("embed", "cgk.model.gz", "d", "--out", "v.npy.gz")[0] == 0
    piped, _ = spawn("embed", "cgk.model.gz", "d", "--out", "-", text=False).communicate()
    assert gzip.decompress(Path("v.npy.gz").read_bytes()) == piped
    reads = Path("d/reads.txt").read_text().split()
    expected = levbench.load_model("cgk.model.gz").embed(reads)
    assert np.array_equal(np.load(io.BytesIO(piped)), expected)


def test_running_out_of_memory_is_one_line(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

    run = spawn("inspect", "fountain-sim[oligos=1000000]", preexec_fn=limit)
    _, said = run.communicate(timeout=60)
    assert run.returncode == 1 and said.count("\n") == 1 and "ran out of memory" in said
    bench.extend("\nCounts.embed = lambda self, reads: np.empty(2**60, np.uint8)\n")
    assert bench.run("counts").reason[0].startswith("ran out of memory")
