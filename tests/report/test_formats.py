"""What the commands print. Each format is read back by a parser of its own kind."""

import csv
import io
import re
import subprocess
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from adaptbench.report.rendering import print_summary
from planted_runs import AWKWARD_LABELS, AWKWARD_SPEAKERS, Handicap, planted_run
from small_runs import adaptbench_command, printed
from small_runs import run as run_suite

FORMATS = ("table", "csv", "markdown", "latex", "html")


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def flowing(text):
    return " ".join(text.split())


class Page(HTMLParser):
    """The tags of some HTML, and the text of each table cell."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.cells, self._inside = [], [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag in ("td", "th"):
            self.cells.append("")
            self._inside = True

    def handle_endtag(self, tag):
        self._inside &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._inside:
            self.cells[-1] += data


def test_the_terminal_shows_the_leaderboards_figures_within_80_columns(ranked):
    text = printed("report", ranked.folder)
    without_traceback = re.sub(r"Traceback.*?\n\n", "", text, flags=re.DOTALL)
    assert max(map(len, without_traceback.splitlines())) <= 80
    assert "\x1b" not in text
    for row in ranked.leaderboard().dropna(subset="rank").itertuples():
        figures = (f"{100 * value:.1f}" for value in (row.eer, row.eer_low, row.eer_high))
        line = "{} {} {}{star} ({}, {})".format(row.rank, row.scoring, *figures, star="*" if row.tied else "")
        assert line in flowing(text)
    assert re.search(r"^- +fragile +failed", text, re.MULTILINE)
    for words in (
        "mean over 2 conditions (clean, noisy). Tested at step 1",
        "12 speakers, in 864 trials a step (72 of them target trials)",
        "Not ranked, since they lack cells that the others have: fragile (failed under noisy)",
        "cannot be told from it",
        "too noisy",
        "speakers who fare worst",
    ):
        assert words in flowing(text)
    assert "test set changes" not in text


def test_a_run_prints_conditions_side_by_side_and_explains_only_what_it_shows(ranked, capsys, monkeypatch):
    for width, has_costs in ((120, True), (40, False)):
        monkeypatch.setenv("COLUMNS", str(width))
        print_summary(ranked)
        text = capsys.readouterr().out
        assert bool(re.search("^#.* State", text, re.MULTILINE)) == ("State:" in text) == has_costs
        assert bool(re.search("^scoring +clean +noisy$", text, re.MULTILINE)) == has_costs
        assert "EER % by step, noisy" in text


def test_what_flatters_or_changes_the_figures_is_said(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {"gap": [1, 2]}}, protocol={"test": "remaining"})
    text = flowing(printed("report", run.folder, "--by", "step"))
    assert "The test set changes at each step" in text
    assert "picked here on the test speakers" in text


def test_steps_in_seconds_are_not_called_sessions_and_idle_costs_are_not_shown(tmp_path):
    suite = {
        "task": "words",
        "corpus": {"use": "synthetic", "speakers": 4, "sessions": 2},
        "protocol": {"seconds": [1.5, 4]},
        "frontends": {"few": {"use": "mfcc", "ceps": 6}},
        "models": {"hmm": {"use": "hmm", "states": 3, "iterations": 1}},
        "adaptations": {"none": "none"},
    }
    folder = run_suite(suite, tmp_path / "run").folder
    assert re.search(r" 0 s +1\.5 s +4 s$", printed("report", folder, "--by", "step"), re.MULTILINE)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "Speech adapted on (s)" in page and "Sessions adapted on" not in page
    assert "State" not in Page(page).cells


def test_too_few_speakers_give_no_interval_tie_or_test_and_it_is_said(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {"gap": 4}, "b": {"gap": 1}}, corpus={"names": tuple("abcdef")})
    board = run.leaderboard(against="b")
    assert board[["eer_low", "eer_high", "tied", "p_tags/gmm/remember/b"]].isna().all(axis=None)
    for form in FORMATS:
        for command in (["report", run.folder, "--against", "b"], ["compare", run.folder, "a", "b"]):
            text = flowing(printed(*command, "--format", form))
            assert "Only 4 speakers tested" in text
            assert not re.search(
                r"\d, [-+$\d.]+\)|too close to tell|is better than", text.split("<style>")[0]
            )


def test_a_run_in_which_everything_failed_still_reports(tmp_path, capsys):
    run = planted_run(tmp_path / "run", {"a": {"fragile": True}}, conditions={"noisy": Handicap})
    print_summary(run)
    assert "none is ranked" in capsys.readouterr().out
    for form in FORMATS:
        assert "failed under noisy" in flowing(printed("report", run.folder, "--format", form, "--all"))


def test_several_runs_give_a_column_each_with_marks_against_the_baseline(ranked, tmp_path):
    scorings = {"poor": {"gap": 1.2, "luck": 1}, "good": {"gap": 1.2}, "new": {"gap": 4}}
    other = planted_run(tmp_path / "other", scorings)
    text = printed("report", ranked.folder, other.folder, "--against", "poor", "--format", "markdown")
    rows = {row[0]: row[1:] for line in text.splitlines() if (row := re.findall(r"\| ([^|]+) (?=\|)", line))}
    assert rows["scoring"] == ["ranked", "other"]
    assert ["<sup>a</sup>" in entry for entry in rows["good"]] == [True, False]
    assert [entry.startswith("**") for entry in rows["good"]] == [True, False]
    assert (rows["new"][0], rows["twin"][1], rows["fragile"]) == ("-", "-", ["failed", "-"])
    assert "Same label, but other settings from run to run: scoring good." in text

    table = pd.read_csv(io.StringIO(printed("report", ranked.folder, other.folder, "--format", "csv")))
    assert list(table.query("run == 'other'")["eer"]) == pytest.approx(list(other.leaderboard()["eer"]))
    refused = adaptbench_command("report", ranked.folder, other.folder, "--against", "twin")
    assert refused.exit_code == 2 and f'{other.folder}: There is no system "twin"' in refused.stderr


def test_compare_says_who_is_better_whichever_comes_first(ranked):
    for pair in (["good", "poor"], ["poor", "good"]):
        assert printed("compare", ranked.folder, *pair).startswith("good is better than poor")
    assert "may be chance" in flowing(printed("compare", ranked.folder, "good", "twin"))


def test_labels_stay_text_in_the_terminal(awkward):
    text = printed("report", awkward.folder)
    assert all(f" {label} " in text for label in AWKWARD_LABELS)
    assert sum(f"\n{name} " in text for name in AWKWARD_SPEAKERS) >= 3


def test_control_characters_cannot_drive_the_terminal(tmp_path):
    names = ("x", "y", "a\x1b[2J", "b\x07")
    run = planted_run(
        tmp_path / "run", {"a": {}}, corpus={"names": names}, protocol={"background": ["x", "y"]}
    )
    text = printed("report", run.folder)
    assert ("a\\x1b[2J" in text or "b\\x07" in text) and text.replace("\n", "").isprintable()


def test_labels_stay_text_in_csv(awkward):
    text = printed("report", awkward.folder, "--format", "csv", "--by", "condition", "--against", "=1+1")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["scoring"] for row in rows} == {"'=1+1", *AWKWARD_LABELS} - {"=1+1"}
    assert rows[0]["condition"] == "'@clean"
    assert not any(value.startswith(("=", "@", "+")) for row in rows for value in row.values())


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_labels_stay_text_in_a_page(awkward, form):
    text = printed("report", awkward.folder, "--format", form, "--all")
    page = Page(MarkdownIt().enable(["table", "strikethrough"]).render(text) if form == "markdown" else text)
    assert set(AWKWARD_LABELS) <= set(page.cells) and len(set(AWKWARD_SPEAKERS) & set(page.cells)) >= 3
    assert any(cell.startswith("<i>$a_b$</i>") for cell in page.cells)
    assert "<script>alert" not in text and "<i>$" not in text


def test_the_page_is_written_without_a_plotting_library_once_its_script_is_kept(ranked, tmp_path):
    code = (
        "import sys, pathlib, adaptbench.report.rendering, adaptbench.results as results;"
        "adaptbench.report.rendering.write_html(results.load(sys.argv[1]), pathlib.Path(sys.argv[2]));"
        "sys.exit(any(name in sys.modules for name in ('matplotlib', 'vl_convert', 'adaptbench_plugins')))"
    )
    subprocess.run([sys.executable, "-c", code, ranked.folder, tmp_path / "page.html"], check=True)
