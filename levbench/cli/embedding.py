"""`levbench embed`: reads in, a vector for each out."""

import sys
from pathlib import Path

import numpy as np

from levbench.cli.reads import model_for, naming_long_reads
from levbench.io.layouts import read_reads
from levbench.io.locate import locate
from levbench.io.outputs import check_output, writing
from levbench.keys.code import code_on_disk
from levbench.runs.machine import probe


def embed_files(
    model: Path, paths: list[Path], out: Path, device: str, plugins: list[Path]
) -> None:
    """Write the vectors as one NumPy array."""
    check_output(out, [*locate(paths).paths, model, *plugins], is_binary=True)
    fitted = model_for({"--out": out}, model, plugins)
    machine = probe(device, set(), uses_torch=code_on_disk(fitted.method).uses_torch)
    if machine.warning:
        print(machine.warning, file=sys.stderr)
    if machine.device != "cpu":
        fitted = model_for({"--out": out}, model, plugins, machine.device)
    reads = read_reads(paths, qualities=False)
    with naming_long_reads(reads):
        vectors = np.ascontiguousarray(fitted.embed(reads.sequences))
    with writing(out) as file:  # `np.save` would need to seek, which a pipe cannot
        np.lib.format.write_array_header_1_0(
            file, np.lib.format.header_data_from_array_1_0(vectors)
        )
        file.write(vectors.data.cast("B"))
    print(f"Saved {len(vectors):,} vectors of {vectors.shape[1]} numbers to {out}", file=sys.stderr)
