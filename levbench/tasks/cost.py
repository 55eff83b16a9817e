"""What each method costs, with exact distance as a row beside them."""

import numpy as np

from levbench.contracts.task import Context, Measurement
from levbench.contracts.tool import Tool
from levbench.data.dataset import Dataset
from levbench.errors import UserError
from levbench.protocol import GRADED, HOMOLOGOUS, UNRELATED
from levbench.scoring import Compared, absolute_errors
from levbench.tasks.embedding import EmbeddingTask
from levbench.tasks.timing import POOL, PairTimer, sample_reads, summary

_BASES_PER_BYTE = 4  # exact distance needs the read itself, at 2 bits a base
_SCORED_PAIRS = 100  # of each kind: enough to catch a tool that gives up on far pairs
_PAIRS_AT_ONCE = 10  # the tool fills a matrix for these, of which only the diagonal is wanted


class CostTask(EmbeddingTask):
    """The embedding task, with a row for each tool that gives exact distances."""

    name = "cost"
    tool_jobs = ("all_distances",)

    def measure_tool(self, tool: Tool, context: Context) -> Measurement:
        data = context.dataset
        metrics = _errors(tool, data)
        reads = sample_reads(data, context.subset)[:POOL]
        timer = PairTimer(tool.all_distances, reads, brief=context.subset is not None)
        metrics |= summary("pairs_per_s", [timer.rate() for _ in range(self.repeats)])
        size = np.ceil(np.median(data.test.sequences.lengths) / _BASES_PER_BYTE)
        return Measurement(metrics | {"bytes_per_read": size})


def _errors(tool: Tool, data: Dataset) -> dict[str, float]:
    """The errors of the tool's answers on a sample of test pairs, under the methods' names."""
    pairs, graded = data.test_pairs.head(2 * _SCORED_PAIRS), data.test_graded.head(_SCORED_PAIRS)
    reads = data.test.sequences
    on_pairs = _answers(tool, reads[pairs.left].tolist(), reads[pairs.right].tolist())
    on_graded = _answers(tool, reads[graded.source].tolist(), graded.copies.tolist())
    edits = np.append(on_pairs, on_graded)
    truth = np.append(pairs.distance, graded.distance)
    kind = np.append(np.where(pairs.homologous, HOMOLOGOUS, UNRELATED), [GRADED] * len(graded))
    no_vectors = np.empty((len(edits), 0))
    return absolute_errors(on_pairs, pairs, "_cal") | {
        "ae_graded": np.abs(on_graded - graded.distance).mean(),
        "rel_all": Compared(edits, truth, kind, no_vectors, no_vectors).rel_all(edits),
    }


def _answers(tool: Tool, a: list[str], b: list[str]) -> np.ndarray:
    """The tool's distance between each `a[i]` and `b[i]`."""
    answers = np.empty(len(a))
    for start in range(0, len(a), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        matrix = np.asarray(tool.all_distances(a[some], b[some]))
        if matrix.shape != (wanted := (len(a[some]), len(b[some]))):
            raise UserError(f"all_distances gave the shape {matrix.shape}: it must give {wanted}")
        answers[some] = matrix.diagonal()
    return answers
