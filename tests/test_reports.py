import csv
import html
import io
import re

import numpy as np
import pytest
from levbench_suites.paper.claims import Claims
from levbench_suites.paper.table1 import LOSSES, published, published_networks
from markdown_it import MarkdownIt

from levbench import UserError
from levbench.report import text
from levbench.report.blocks import Note
from levbench.report.intervals import interval, winner
from levbench.report.page import page
from levbench.report.plotting import distinct_rows, first_and_users
from levbench.report.report import Report
from levbench.report.results import Results
from levbench.report.write import check_results_folder, write_reports
from tests.made import COUNT, fifteen_methods, made, made_leaderboard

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
    [block] = Claims().report(results)
    return block.text if isinstance(block, Note) else [row[1] for row in block.rows if row[1]]


def test_names_stay_text_in_every_format():
    results = made(dict.fromkeys(HOSTILE, 1), name="=<script>|_&", sections=["errors", "frontier"])
    for document in (
        page(Report([results])),
        MarkdownIt().enable("table").render(text.markdown(Report([results]))),
    ):
        cells = [html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", document)]
        assert set(HOSTILE) <= set(cells) and "<script" not in document
    rows = list(csv.DictReader(io.StringIO(text.csv(Report([results])))))
    assert [row["method"] for row in rows] == [name.replace("=", "'=") for name in HOSTILE]
    assert rows[0]["dataset"] == "'=<script>|_&" and results.table().method.tolist() == HOSTILE
    for escaped in r"a\textbar{}b", r"\_a\_b\_", r"R\&D", r"\$\textbackslash{}oops\$ 5\%":
        assert escaped in text.latex(Report([results]))


def test_the_page_needs_no_other_file():
    document = page(
        Report([made({"a": 1, "b": 2}, sections=["errors", "by-distance", "frontier"])])
    )
    assert re.findall(r'(?:src|href)="(.{5})', document) == ["data:", "data:"]


def test_the_whole_table_fits_100_columns_and_marks_what_is_published():
    results = whole_table(as_the_paper_says, seeds=2)
    shown = text.terminal(Report([results]))
    assert max(map(len, shown.splitlines())) <= 100 and shown.count("AE_h published") == 10
    assert re.search(r"AE_h published +0.62 ± 0.00 +0.54 ± 0.00 +0.84 ± 0.00 +0.47 ± 0.00", shown)
    assert len(published()) == 80
    assert (
        max(map(len, text.terminal(Report([made({"long" * 30: 1}, seeds=2)])).splitlines())) <= 100
    )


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
    assert "footnotesize" not in text.latex(Report([made({"long" * 20: 1})]))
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
    assert verdicts(whole_table(as_the_paper_says, seeds=3)) == [yes, yes, undecided, yes, yes]
    contrary = whole_table(lambda *cell: 1 - abs(as_the_paper_says(*cell)), seeds=3)
    assert verdicts(contrary) == [no, no, undecided, no, no]
    for too_little in {"seeds": 2}, {"seeds": 3, "sequences": 100_000}:
        assert "--budget full --seeds 3" in verdicts(whole_table(as_the_paper_says, **too_little))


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


def test_only_a_fast_setting_that_validation_chose_wins():
    methods = {
        "slow": {"error": 0.01, "speedup": 1.9},
        "grid[k=1]": {"error": 0.05, "val": 0.5},
        "grid[k=2]": {"error": 0.1},
        "other": {"error": 0.3},
        "old": {"error": 0.02, "same_pairs": False, "borrowed_from": "theirs"},
    }
    shown = text.terminal(Report([made_leaderboard(methods)]))
    assert re.findall(r"^(\S+) \* ", shown, re.M) == ["grid[k=2]"] and "val. %" in shown
    assert shown.index("\nother ") < shown.index("\nexact ") < shown.index("\nslow ")
    assert "scored on other pairs or under" in shown and "† marks" in shown


def test_several_data_sets_share_one_table_and_say_the_rest_once():
    report = Report([fifteen_methods(name) for name in ("a", "b", "a")])
    latex = text.latex(report)
    labels = re.findall(r"\\label{(.*)}", latex)
    assert labels[0] == "tab:all-data-sets" and len(set(labels)) == len(labels) == 10
    assert r"\multicolumn{3}{c}{b}" in latex and r"\textbf{" in latex
    assert latex.count("What cgk does") == latex.count("A graded pair is") == 1
    assert max(map(len, text.terminal(report).splitlines())) <= 100


def test_a_crowded_plot_keeps_the_users_row():
    methods = {f"m{i}": {"error": 0.1} for i in range(20)}
    results = made_leaderboard(methods | {"mine": {"error": 0.9, "is_users": True}})
    assert first_and_users(distinct_rows(results))[-1].label == "mine"


def test_figure_files_are_repeatable_and_never_replace_the_users(tmp_path):
    def write(*sections):
        results = made_leaderboard({"a": {"error": 0.1}}, sections=sections)
        write_reports(Report([results]), tmp_path)
        return {path: path.read_bytes() for path in (tmp_path / "figures").iterdir()}

    (tmp_path / "records").mkdir()
    files = write("frontier")
    [link] = re.findall(r"!\[.*\]\((.*)\)", (tmp_path / "report.md").read_text("utf-8"))
    assert len(files) == 2 and tmp_path / link in files and write("frontier") == files
    (tmp_path / link).write_bytes(files[tmp_path / link].replace(b"<svg", b"<svg id='mine'"))
    with pytest.raises(UserError, match="not as levbench wrote it"):
        check_results_folder(tmp_path)
    kept = (tmp_path / link).rename(tmp_path / "figures/mine.svg")
    assert list(write("errors")) == [kept]
