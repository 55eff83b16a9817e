"""The command line. Each command imports what it needs, so that `--help` stays quick."""

import atexit
import gc
import os
import resource
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import levbench
from levbench.errors import OUT_OF_MEMORY, Skip, UserError, is_out_of_memory
from levbench.io.files import redirect_library_caches

app = typer.Typer(
    help="Benchmark embeddings that stand in for Levenshtein distance on DNA-storage reads.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Budget = Annotated[
    str, Option(metavar="NAME|N", help="smoke, quick, full, paper or N training sequences.")
]
Data = Annotated[
    list[str] | None,
    Option(metavar="NAME|PATH", help="A data set, file or folder. [default: fountain-sim]"),
]
References = Annotated[
    list[Path] | None, Option(metavar="FILE", help="References to assign unlabelled reads to.")
]
Unclustered = Annotated[
    bool, Option("--unclustered", help="The sequences have no clusters, as in an amplicon survey.")
]
Plugins = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Register a file's plugins. May be repeated.")
]
Device = Annotated[
    str, Option(metavar="NAME", help="auto (CUDA if there is one), cpu, cuda or mps.")
]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to keep busy. [default: all]")]
Selector = Annotated[str, Argument(metavar="METHOD", help="name or name[key=value,...]")]
Reads = Annotated[
    list[Path], Argument(metavar="READS...", help="Files, folders, or - for the standard input.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"levbench {levbench.__version__}")
        raise typer.Exit


@app.callback()
def _options_before_the_command(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and stop.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    suite: Annotated[str, Option(metavar="NAME|FILE.toml", help="See `levbench list suites`.")],
    budget: Budget = "quick",
    method: Annotated[
        list[str] | None,
        Option(
            metavar="SELECTOR",
            help="A method or saved model, in place of the suite's. May be repeated.",
        ),
    ] = None,
    task: Annotated[
        list[str] | None,
        Option(metavar="SELECTOR", help="Add this to the suite's tasks. May be repeated."),
    ] = None,
    tool: Annotated[
        list[str] | None,
        Option(metavar="SELECTOR", help="Run this in place of the suite's tools. May be repeated."),
    ] = None,
    index: Annotated[
        str | None, Option(metavar="SELECTOR", help="Search and cluster with this. [default: auto]")
    ] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Run seeds 0 to N-1.")] = None,
    one_seed: Annotated[
        list[str] | None,
        Option(metavar="SELECTOR", help="Run only seed 0 of the rows that match. May be repeated."),
    ] = None,
    data: Data = None,
    references: References = None,
    unclustered: Unclustered = False,
    with_: Annotated[
        list[Path] | None,
        Option("--with", metavar="DIR", help="Show this results folder's rows too, with no refit."),
    ] = None,
    jobs: Jobs = None,
    device: Device = "auto",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the cells to this Dask scheduler.")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop a cell that takes longer.")
    ] = None,
    plugin: Plugins = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="[default: results/SUITE/DATA-BUDGET]")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the plan and stop.")] = False,
    force: Annotated[bool, Option("--force", help="Fit and measure again what is stored.")] = False,
    debug: Annotated[
        bool, Option("--debug", help="Run every cell afresh in this process, for breakpoint().")
    ] = False,
) -> None:
    """Run a suite, or finish one that was stopped, and report it. --data may be repeated."""
    given = dict(locals())
    from levbench.report.text import terminal
    from levbench.runs.options import Options
    from levbench.runs.run import run_suite

    results, stopped = run_suite(Options(**given))
    if dry_run:
        return
    print(terminal(results), end="")
    if isinstance(stopped, OSError | UserError):
        _fail(f"{_describe(stopped)}. Finished cells are kept: mend that and run it again", 1)
    raise typer.Exit(130 if stopped else 0 if results.succeeded else 1)


@app.command()
def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Made by `levbench run`.")],
    format: Annotated[
        str, Option(metavar="NAME", help="terminal, markdown, latex or csv.")
    ] = "terminal",
    plugin: Plugins = None,
) -> None:
    """Rebuild a folder's reports from its records and print one, or print several as one."""
    from levbench.errors import unknown
    from levbench.report import text
    from levbench.report.report import Report
    from levbench.report.write import write_reports

    formats = {each.__name__: each for each in (text.terminal, text.markdown, text.latex, text.csv)}
    if format not in formats:
        raise unknown("format", format, formats)
    loaded = Report.load(*folders, plugins=plugin or [])
    print(formats[format](loaded), end="")
    if len(folders) == 1:
        write_reports(loaded, folders[0])
    raise typer.Exit(int(loaded.has_failure))


@app.command("list")
def list_(
    what: Annotated[
        str | None, Argument(metavar="[methods|indexes|tools|tasks|sections|suites|datasets]")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Show the plugins with their parameters and source, the suites and the data sets."""
    from levbench.cli.listing import listing

    print(listing(what, plugin or []))


@app.command()
def inspect(
    data: Annotated[list[str], Argument(metavar="NAME|PATH...")],
    references: References = None,
    unclustered: Unclustered = False,
) -> None:
    """Describe reads: their counts and lengths, and their errors or else their qualities."""
    from levbench.cli.inspect import describe

    print(
        describe(
            data[0] if len(data) == 1 else data,
            _one("--references", references),
            unclustered=unclustered,
        )
    )


@app.command()
def check(selector: Selector, plugin: Plugins = None) -> None:
    """Test that a method keeps the contract."""
    from levbench.check import check_method

    problems = check_method(selector, plugin or [])
    for name, problem in problems.items():
        print(f"FAIL  {name}: {problem}" if problem else f"ok    {name}")
    raise typer.Exit(int(any(problems.values())))


@app.command()
def fit(
    selector: Selector,
    out: Annotated[Path, Option(metavar="MODEL", help="Where to save the model.")],
    data: Data = None,
    references: References = None,
    unclustered: Unclustered = False,
    budget: Budget = "quick",
    seed: Annotated[int, Option(min=0, metavar="N")] = 0,
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Fit a method and save it, for `levbench embed` and `levbench.load_model`."""
    from levbench.runs.export import fit_model

    result = fit_model(
        selector,
        out,
        data=_one("--data", data),
        references=_one("--references", references),
        unclustered=unclustered,
        budget=budget,
        seed=seed,
        device=device,
        plugins=plugin or [],
    )
    if result.status != "ok":
        print(result.traceback, end="", file=sys.stderr)
        _fail(f"{selector} {result.status}: {result.reason}", 1)


@app.command()
def embed(
    model: Annotated[Path, Argument(help="A file from `levbench fit`.")],
    reads: Reads,
    out: Annotated[Path, Option(metavar="FILE.npy", help="One row for each read, in input order.")],
    device: Device = "auto",
    plugin: Plugins = None,
) -> None:
    """Turn reads into vectors with a saved model, each on the strand that it is written in."""
    from levbench.cli.embedding import embed_files

    embed_files(model, reads, out, device, plugin or [])


@app.command()
def cluster(
    reads: Reads,
    out: Annotated[Path, Option(metavar="FILE.tsv", help="Each read's cluster, in input order.")],
    consensus: Annotated[
        Path | None, Option(metavar="FILE.fasta", help="Each cluster's oligo and size.")
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Add each read's strand and distance to the consensus.")
    ] = False,
    sequences: Annotated[
        bool,
        Option("--sequences", help="Add a column of sequences, so that --data takes the file."),
    ] = False,
    threshold: Annotated[
        int | None,
        Option(
            min=0,
            metavar="EDITS",
            help="Join reads within so many edits. [default: follow the evidence]",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            "--model",
            metavar="MODEL",
            help="Find neighbours with a file from `levbench fit`. [default: by shared k-mers]",
        ),
    ] = None,
    index: Annotated[
        str | None, Option(metavar="SELECTOR", help="Search an embedding's vectors with this.")
    ] = None,
    jobs: Jobs = None,
    plugin: Plugins = None,
) -> None:
    """Group raw reads by the oligo that they came from, on either strand."""
    threads = _prepare_for_reads(jobs)
    from levbench.cli.clustering import cluster_files

    cluster_files(
        reads,
        out,
        consensus=consensus,
        details=details,
        sequences=sequences,
        threshold=threshold,
        model=model,
        index=index,
        plugins=plugin or [],
        threads=threads,
    )


@app.command()
def assign(
    reads: Reads,
    references: Annotated[list[Path], Option(metavar="FILE", help="The designed oligos.")],
    out: Annotated[Path, Option(metavar="FILE.tsv", help="Each read's reference, in input order.")],
    coverage: Annotated[
        Path | None, Option(metavar="FILE.tsv", help="Each reference's number of reads.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Find the designed oligo that each raw read came from, on either strand."""
    if len(references) > 1:
        raise UserError("this command takes one --references: join the files into one")
    threads = _prepare_for_reads(jobs)
    from levbench.cli.assigning import assign_files

    assign_files(reads, references[0], out, coverage=coverage, threads=threads)


def _prepare_for_reads(jobs: int | None) -> int:
    """Set the process up before NumPy is imported, and give the number of threads to use."""
    # Only Linux says which cores this process may use.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    threads = jobs or cores or 1
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS=str(threads))
    gc.set_threshold(1_000_000)  # reads make many objects and no cycles
    atexit.register(gc.freeze)  # or Python ends by searching all of numba's objects for cycles
    _load_numba_without_scipy()
    return threads


def _load_numba_without_scipy() -> None:
    """numba imports SciPy to see whether its convolutions may use BLAS, and these have none."""
    if (unwanted := "scipy.linalg") not in sys.modules:
        sys.modules[unwanted] = None  # type: ignore[assignment]  # so that importing it fails
        try:
            import_module("numba.np.arraymath")
        finally:
            del sys.modules[unwanted]


def main() -> None:
    """Run a command, and turn the errors that users can mend into one line and a status."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # it waits for ever for threads' memory
    try:
        redirect_library_caches()  # before Matplotlib is imported
        app()
    except (UserError, Skip) as error:
        _fail(str(error), 2)
    except Exception as error:
        if is_out_of_memory(error):
            _fail(f"{OUT_OF_MEMORY}: use fewer reads, or a machine with more", 1)
        if not isinstance(error, OSError):
            raise
        _fail(_describe(error), 2)


def _one(option: str, values: list[Any] | None) -> Any:
    if values and len(values) > 1:
        raise UserError(f"this command takes one {option}: for several files, give their folder")
    return values[0] if values else None


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _fail(message: str, status: int) -> None:
    print(f"levbench: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)
