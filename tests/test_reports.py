import csv
import html
import io
import re

import numpy as np
import pytest
from levbench_suites.paper.claims import Claims
from levbench_suites.paper.table1 import LOSSES, published, published_networks
from markdown_it import MarkdownIt

from levbench.report import text
from levbench.report.report import Report
from levbench.report.intervals import interval, winner
from levbench.report.page import page
from levbench.report.results import Results
from tests.made import COUNT, made

HOSTILE = ["<script>x</script>", "a|b", "_a_b_", "R&D", "=1+1", r"$\oops$ 5% *b*"]


def noise(seed, scale=1.0):
    return np.random.default_rng(seed).normal(0, scale, COUNT)


def whole_table(offset, **options):
    """Results for every cell of Table 1, whose estimates are off by `offset(net, dim, loss)`."""
    cells = [(net, dim, loss) for net, dim in published_networks() for loss in LOSSES]
    offsets = {
        f"siamese[net={net},dim={dim},loss={loss}]": offset(net, dim, loss)
        for net, dim, loss in cells
    }
    return made(offsets, sections=["errors", "table1", "claims"], **options)


def as_the_paper_says(net, dim, loss):
    size = 0.9 - 0.1 * (loss == "pnll") - 0.1 * (dim > 80) - 0.1 * net.endswith("w")
    return -size if loss == "chi2" else size


def verdicts(results):
    return [row[1] for row in Claims().report(results)[0].rows if row[1]]


def test_names_stay_text_in_every_format():
    results = made(dict.fromkeys(HOSTILE, 1), name="=<script>|_&", sections=["errors", "frontier"])
    for document in page(Report([results])), MarkdownIt().enable("table").render(text.markdown(results)):
        cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", document)]
        assert set(HOSTILE) <= set(cells) and "<script" not in document
    rows = list(csv.DictReader(io.StringIO(text.csv(Report([results])))))
    assert [row["method"] for row in rows] == [name.replace("=", "'=") for name in HOSTILE]
    assert rows[0]["dataset"] == "'=<script>|_&" and results.table().method.tolist() == HOSTILE
    for escaped in r"a\textbar{}b", r"\_a\_b\_", r"R\&D", r"\$\textbackslash{}oops\$ 5\%":
        assert escaped in text.latex(Report([results]))


def test_the_page_needs_no_other_file():
    document = page(Report([made({"a": 1, "b": 2}, sections=["errors", "by-distance", "frontier"])]))
    assert re.findall(r'(?:src|href)="(.{5})', document) == ["data:", "data:"]


def test_the_whole_table_fits_100_columns_and_marks_what_is_published():
    results = whole_table(as_the_paper_says, seeds=2)
    shown = text.terminal(Report([results]))
    assert max(map(len, shown.splitlines())) <= 100 and shown.count("AE_h published") == 10
    assert re.search(r"AE_h published +0.62 ± 0.00 +0.54 ± 0.00 +0.84 ± 0.00 +0.47 ± 0.00", shown)
    assert len(published()) == 80
    assert max(map(len, text.terminal(Report([made({"long" * 30: 1}, seeds=2)).splitlines())])) <= 100


def test_table1_says_what_stands_behind_each_cell():
    even = made(
        {f"siamese[loss={loss},near=0.2]": 1 for loss in LOSSES}, seeds=3, sections=["table1"]
    )
    assert "the levbench recipe at near=0.2" in text.markdown(Report([even]))
    records = {record.key: record for each in even.outcomes[2:] for record in each.records.values()}
    assert re.search(r"seeds +1 +3 +3 +3", text.terminal(Report([Results(even.plan, records)])))
    assert "3 seeds." in text.markdown(Report([Results(even.plan, {})]))


def test_a_wide_or_tall_latex_table_is_set_smaller():
    assert "footnotesize" in text.latex(Report([made({"short": 1})]))
    assert "footnotesize" not in text.latex(Report([made({"long" * 10: 1})]))
    assert "scriptsize" in text.latex(Report([made({f"m{i}": 1 for i in range(50)})]))


def test_a_winner_needs_a_paired_interval():
    def best(offsets, seeds=1):
        results = made(offsets, seeds=seeds)
        return winner(results, results.rows, "ae_h")

    assert best({"a": noise(0), "b": noise(1)}) is None
    assert best({"a": noise(0) * 1.01, "b": noise(0)}) == "records/1"  # small, but paired
    assert best({"a": lambda seed: [0.1, 0.2, 1.1][seed], "b": 0.5}, seeds=3) is None


def test_intervals_resample_clusters_and_not_pairs():
    results = made({"a": 0})
    apart = interval(results, noise(0)[None], "ae_h").margin
    together = interval(results, noise(0)[None, :200].repeat(10, axis=1), "ae_h").margin
    assert apart == pytest.approx(1.96 / 1000**0.5, rel=0.2)
    assert together == pytest.approx(1.96 / 200**0.5, rel=0.2)


def test_claims_follow_the_records():
    yes, no, undecided = "reproduced", "not reproduced", "undecided"
    assert verdicts(whole_table(as_the_paper_says, seeds=5)) == [yes, yes, undecided, yes, yes]
    contrary = whole_table(lambda *cell: 1 - abs(as_the_paper_says(*cell)), seeds=5)
    assert verdicts(contrary) == [no, no, undecided, no, no]
    assert set(verdicts(whole_table(as_the_paper_says, seeds=4))) == {undecided}
    assert set(verdicts(whole_table(as_the_paper_says, seeds=5, sequences=100_000))) == {undecided}


@pytest.mark.parametrize(
    ("error", "earlier_rank", "expected"),
    [(0.5, 120, "reproduced"), (0.3, 120, "not reproduced"), (0.5, 90, "undecided")],
)
def test_levelling_off_needs_a_converged_rank(error, earlier_rank, expected):
    ranks = {
        "siamese[dim=120]": 120,
        "siamese[dim=200]": 120,
        "siamese[dim=200,share=0.25]": earlier_rank,
    }
    spectra = {label: np.arange(200) < rank for label, rank in ranks.items()}
    results = made(dict(zip(ranks, (0.5, error, 1), strict=True)), seeds=5, spectra=spectra)
    assert verdicts(results)[2] == expected
