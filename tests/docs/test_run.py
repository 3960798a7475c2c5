"""The marked pages, run from top to bottom on small stand-ins. See tests/manual.py."""

import sys
from pathlib import Path

import pytest

from adaptbench.engine.graph.workers import ThisProcess
from adaptbench_plugins.corpora.synthetic import Synthetic
from corpus_files import save
from manual import PAGES, RUN_MARK, blocks, commands
from small_runs import SMALL_TOML, adaptbench_command, without_html


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    """Simulated speech, laid out as data/arabic-commands is."""
    folder, voices = tmp_path_factory.mktemp("data"), Synthetic(speakers=8, sessions=7, takes=5)
    for each in voices.utterances(print):
        name = f"{each.text}/{each.speaker[1:]:0>8}_NO_{each.session:0>2}.flac"
        save(folder / "arabic-commands" / name, voices.read(each).data)
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUN_MARK in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_page_runs(page, digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr("adaptbench.engine.workspace.LocalWorkers", lambda *_: ThisProcess())
    Path("data").symlink_to(digits, target_is_directory=True)
    Path("quick").write_text(SMALL_TOML.replace('"synthetic"', '"synthetic", speakers = 12, takes = 4'))

    names = {"__name__": "__main__"}
    with without_html():
        for block in blocks(page.read_text("utf-8")):
            if "file" in block.flags:
                Path(block.flags["file"]).write_text(block.code, encoding="utf-8")
            elif "parsed" in block.flags:
                continue
            elif block.language == "python":
                exec(compile(block.code, page.name, "exec"), names)
            elif block.language == "sh":
                for words in commands(block.code):
                    assert words[:2] != ["corpus", "fetch"], "tests download nothing: mark the block `parsed`"
                    result = adaptbench_command(*words)
                    assert result.exit_code == 0, f"adaptbench {' '.join(words)}\n{result.output}"
