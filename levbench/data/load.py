"""The front door: a name or a path in, a prepared data set out, with a cache between.

Whatever is slow to import is imported only where the cache misses.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Annotated, get_type_hints

from levbench.data import stored
from levbench.data.dataset import MIN_CLUSTERS, Dataset
from levbench.errors import UserError
from levbench.io.files import cache_dir, write_atomically
from levbench.io.inputs import Input, rereadable
from levbench.io.locate import Located, Sources, exists, locate, paths_in
from levbench.selector import Selector, convert

DATASETS = {
    "fountain-sim": "Simulated Illumina reads with DNA Fountain's error rates (offline)",
    "families-sim": "Simulated families of 1,024-nt sequences, after Corso et al. 2021 (offline)",
    "fountain": "Real Illumina reads of DNA Fountain, a seeded sample (2 GB download)",
    "cnr": "Real nanopore reads, Microsoft's Clustered Nanopore Reads (32 MB download)",
}
FOUNTAIN_WIDTH = 160  # the input width for Fountain's oligos of 152 nt

# The modules that decide what a prepared data set holds, within the package. Their source is part
# of the cache key, so that a change to any of them has the data prepared again.
PREPARING_MODULES = ("data/*.py", "io/*.py", "reads/*.py", "sequences.py")
_PACKAGE = Path(__file__).parent.parent
_KEY_DIGITS = 32


def load_dataset(
    data: Sources = "fountain-sim",
    references: str | Path | None = None,
    *,
    unclustered: bool = False,
) -> Dataset:
    """A built-in data set, or the reads in a file or folder, cleaned and split.

        load_dataset("fountain-sim[oligos=2000,coverage=6]")
        load_dataset("reads.fastq.gz", references="oligos.fasta")
        load_dataset("amplicons.fasta", unclustered=True)

    The result is cached by content, so a second load is quick. In `levbench.data.split`,
    `make_dataset` and `make_unclustered` prepare data that is already in memory.

    Args:
        data: "fountain-sim" or "families-sim", which are simulated, or "fountain" or "cnr", which
            are downloaded on first use. Parameters follow the name in brackets. It may instead be
            the path of a file, folder or pipe in a layout that docs/data.md lists, or a list or a
            pattern of such paths. "-" is the standard input. An existing path wins over a name.
        references: A file of the designed oligos, for a file of reads that does not hold them.
        unclustered: Whether the sequences have no clusters, as in an amplicon survey. They are
            then paired with their nearest neighbours and at random.

    Returns:
        The training, validation and test clusters, with the pairs that methods are scored on.

    Raises:
        UserError: The name or a parameter is unknown, a file cannot be read or downloaded, or
            there are too few usable clusters. The message gives the cause and the fix.
    """
    if unclustered and references:
        raise UserError(
            "unclustered sequences have no references: leave out --unclustered or --references"
        )
    if not _is_built_in(data):
        return _load_local(locate(data, references), _name_of(paths_in(data)), unclustered)
    selector = Selector.parse(str(data))
    if references:
        has = "has no" if selector.name == "families-sim" else "has its own"
        raise UserError(f"{selector.name} {has} references: leave out --references")
    if selector.name == "families-sim":
        return _load_families(selector)
    if unclustered:
        raise UserError(f"{selector.name} has clusters: leave out --unclustered")
    loaders = {"fountain-sim": _load_simulated, "fountain": _load_fountain, "cnr": _load_cnr}
    return loaders[selector.name](selector)


def files_of(data: Sources, references: str | Path | None = None) -> list[Path]:
    """The user's files that `load_dataset` would read."""
    return [] if _is_built_in(data) else locate(data, references).paths


def _is_built_in(data: Sources) -> bool:
    if not isinstance(data, str | Path) or (data and exists(paths_in(data)[0])):
        return False
    if str(data).partition("[")[0].strip() not in DATASETS:
        raise UserError(
            f"no file, folder or data set is named {str(data)!r}: "
            f"check the path, or choose from {', '.join(DATASETS)}"
        )
    return True


def _name_of(paths: list[Path]) -> str:
    """Records get published, so a data set is named without its folder."""
    first, *others = (Path(os.path.normpath(path.absolute())).name for path in paths)
    name = "stdin" if first == "-" else first
    return f"{name} and {len(others)} more" if others else name


def _load_local(located: Located, name: str, unclustered: bool = False) -> Dataset:
    with ExitStack() as stack:
        files = [stack.enter_context(rereadable(path)) for path in located.paths]
        reads, references = files[: len(located.reads)], files[-1] if located.references else None

        def build() -> Dataset:
            from levbench.data.prepare import prepare

            return prepare(reads, references, unclustered)

        recipe = f"{'unclustered' if unclustered else 'local'} {len(reads)}"
        return _cached(name, recipe, [file.path for file in files], build)


def _load_families(selector: Selector) -> Dataset:
    def build() -> Dataset:
        from levbench.data.families import Families, simulate_families

        types = get_type_hints(Families, include_extras=True)
        settings = Families(**convert(selector.name, selector.params, types))
        origin = "Simulated families of sequences, to the recipe of Corso et al. 2021"
        return simulate_families(settings, str(selector), origin + _exceptions(selector))

    return _cached(str(selector), f"families {sorted(selector.params.items())}", [], build)


def _exceptions(selector: Selector) -> str:
    """The end of the sentence on a simulation's origin, with the parameters that were set."""
    changes = ", ".join(f"{key}={value}" for key, value in sorted(selector.params.items()))
    return f" except for {changes}." if changes else "."


def _load_simulated(selector: Selector) -> Dataset:
    def build() -> Dataset:
        from levbench.data.simulate import Simulation, simulate
        from levbench.data.split import make_dataset

        types = get_type_hints(Simulation, include_extras=True)
        simulation = Simulation(**convert(selector.name, selector.params, types))
        return make_dataset(
            simulate(simulation),
            name=str(selector),
            simulated=True,
            origin="Simulated reads, set to the figures of DNA Fountain (Erlich and Zielinski 2017)"
            + _exceptions(selector),
            width=FOUNTAIN_WIDTH if simulation.length == Simulation.length else None,
        )

    return _cached(str(selector), f"simulated {sorted(selector.params.items())}", [], build)


def _load_fountain(selector: Selector) -> Dataset:
    from pydantic import Field

    from levbench.data.download import fetch_fountain

    types = {
        "clusters": Annotated[int, Field(ge=MIN_CLUSTERS)],
        "seed": Annotated[int, Field(ge=0)],
    }
    params = convert(selector.name, selector.params, types)
    path = fetch_fountain()

    def build() -> Dataset:
        from levbench.data.local import sample_binned
        from levbench.data.split import make_dataset

        clusters, set_aside = sample_binned(Input(path, str(path)), **params)
        origin = (
            "A seeded sample of clusters from the Illumina reads of DNA Fountain (Erlich and "
            "Zielinski 2017), as binned in Zenodo record 14296588 (CC BY 4.0)."
        )
        return make_dataset(
            clusters, name=str(selector), origin=origin, width=FOUNTAIN_WIDTH, set_aside=set_aside
        )

    return _cached(str(selector), f"fountain {sorted(params.items())}", [path], build)


def _load_cnr(selector: Selector) -> Dataset:
    from levbench.data.download import fetch_cnr

    convert(selector.name, selector.params, {})  # it has no parameters, so this refuses any
    origin = (
        "The whole Clustered Nanopore Reads set (Srinivasavaradhan, Gopi, Pfister and Yekhanin "
        "2021), labelled by its publishers' q-gram clustering."
    )
    clusters, centers = fetch_cnr()
    return replace(_load_local(Located([clusters], centers), str(selector)), origin=origin)


def _cached(
    name: str, recipe: str, inputs: Iterable[Path], build: Callable[[], Dataset]
) -> Dataset:
    """The data set from the cache, or else from `build`, under the given name.

    Args:
        recipe: The kind of data and its parameters, as text.
        inputs: The files that `build` reads.
    """
    entry = cache_dir() / "data" / f"{_cache_key(recipe, inputs)}.safetensors"
    try:
        return replace(stored.read(entry), name=name)
    except ValueError:
        print(f"The cached copy of {name} is damaged, so it is prepared again.", file=sys.stderr)
    except OSError:
        pass  # it is not in the cache yet
    from rich.console import Console
    from rich.text import Text

    # A spinner leaves nothing behind, so bad input still gives a single line.
    with Console(stderr=True).status(Text(f"Preparing {name}")):
        dataset = replace(build(), name=name)
    try:
        write_atomically(entry, stored.dumps(dataset))
    except OSError as error:
        print(f"Cannot cache {name} in {entry.parent}: {error.strerror}.", file=sys.stderr)
    return dataset


def _cache_key(recipe: str, inputs: Iterable[Path]) -> str:
    """A hash of the recipe, the preparing modules and the inputs' content, but of no path."""
    sources = [path for pattern in PREPARING_MODULES for path in sorted(_PACKAGE.glob(pattern))]
    key = sha256(recipe.encode())
    for path in (*sources, *inputs):
        try:
            with path.open("rb") as file:
                key.update(file_digest(file, "sha256").digest())
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}: give a readable file") from None
    return key.hexdigest()[:_KEY_DIGITS]
