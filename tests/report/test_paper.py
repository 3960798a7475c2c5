"""LaTeX tables and figures, set in an article and read back from the PDF."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from planted_runs import AWKWARD_LABELS, Handicap, planted_run
from small_runs import adaptbench_command

needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext"
)


def printed(*arguments):
    result = adaptbench_command("report", *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def typeset(body, folder, options="twocolumn"):
    """The text of the article, which must compile with nothing sticking out of its column or page."""
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    (folder / "paper.tex").write_text(preamble + "Results.\n" + body + r"\end{document}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and not re.search("Overfull|Float too large", done.stdout), done.stdout
    return subprocess.check_output(["pdftotext", "-layout", folder / "paper.pdf", "-"], text=True)


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [
        planted_run(
            folder / name,
            {"plain": {"gap": gap}, "adaptive": {"gap": gap, "gain": 0.4}, "oracle": {"gap": 3}},
            corpus={"sessions": 5},
            protocol={"test": 1},
            conditions={"clean": [], "noise": {"use": Handicap, "snr_db": [10]}},
            bounds=[{"scoring": "oracle"}],
        )
        for name, gap in (("digits", 1.5), ("books", 2))
    ]


@needs_latex
def test_two_corpora_by_condition_and_step_make_one_table(corpora, tmp_path):
    options = ["--by", "condition", "--by", "step", "--against", "plain", "--format", "latex"]
    table = printed(*(run.folder for run in corpora), *options)
    assert table.count(r"\begin{table") == table.count(r"\label{tab:") == 1
    assert re.search(r"\\multicolumn\{\d+\}\{c\}\{digits\}", table) and r"\multicolumn{4}{c}{clean}" in table
    [note] = re.findall(r"\\footnotesize (.*)", table)
    assert len(note.split()) < 60 and "(bound)" in note

    text = typeset(table, tmp_path).replace("\u2212", "-")
    for system in ("plain", "adaptive"):
        lines = re.findall(rf"^ *{system} +(\d.*)", text, re.MULTILINE)
        expected = [
            f"{100 * eer:.1f}"
            for run in corpora
            for eer in run.leaderboard(by=["condition", "step"], only=system)["eer"]
        ]
        assert re.findall(r"[\d.]+", " ".join(lines)) == expected


@needs_latex
@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_every_table_compiles_and_fits_with_labels_as_text(awkward, ranked, corpora, tmp_path, options):
    tables = printed(awkward.folder, "--format", "latex", "--all")
    assert r"a\_b\&c" in tables
    assert r"\_\$x\textasciicircum{}2\$ 50\%\textbar{}\#\{\textasciitilde{}\}\textbackslash{}" in tables
    tables += printed(ranked.folder, "--format", "latex", "--against", "poor")
    tables += printed(*(run.folder for run in corpora), "--format", "latex", "--width", "80")
    text = typeset(tables, tmp_path, options)
    assert "=1+1" in text and "[bold]" in text


@needs_latex
def test_a_table_taller_than_a_page_loses_no_row(tmp_path):
    run = planted_run(
        tmp_path / "run",
        {"s": {"luck": list(range(70))}},
        corpus={"names": tuple("abcdefg"), "takes": 2},
        conditions={"clean": []},
    )
    text = typeset(printed(run.folder, "--format", "latex"), tmp_path)
    assert sorted(map(int, re.findall(r"luck\D(\d+)", text))) == list(range(70))


@needs_latex
def test_figures_fit_a_column_with_the_corpora_as_panels(corpora, tmp_path):
    printed(*(run.folder for run in corpora), "--figures", tmp_path, "--only", "adaptive", "--only", "oracle")
    for name in ("by-step", "det"):
        svg = ElementTree.parse(tmp_path / f"{name}.svg").getroot()
        assert 77 < float(svg.get("width").removesuffix("pt")) / 72 * 25.4 <= 80
        texts = set(svg.itertext())
        assert {"digits", "books", "noise, SNR 10 dB", "adaptive", "oracle (bound)"} <= texts
        assert "plain" not in texts
    assert "Sessions adapted on" in typeset(r"\par\noindent\includegraphics{by-step.pdf}", tmp_path)


def test_figures_take_the_width_asked_for_with_labels_as_text(awkward, tmp_path):
    printed(awkward.folder, "--figures", tmp_path, "--width", "170")
    svg = ElementTree.parse(tmp_path / "by-severity.svg").getroot()
    assert 167 < float(svg.get("width").removesuffix("pt")) / 72 * 25.4 <= 170
    assert {*AWKWARD_LABELS, "<i>$a_b$</i>", "SNR (dB)"} <= set(svg.itertext())
