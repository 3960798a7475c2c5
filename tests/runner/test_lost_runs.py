"""No command destroys a run, a corpus or a report that it did not replace on purpose and whole."""

import errno
import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import adaptbench
from adaptbench import Metric
from adaptbench.base.errors import StorageError
from adaptbench.results.destination import replacing
from small_runs import adaptbench_command, run, scores_of, small_suite, without_html, write_corpus


def fill(folder, key):
    (folder / "run.json").write_text(json.dumps({"versions": {"adaptbench": "0"}, "key": key}))


def keys_under(folder):
    return sorted(json.loads(path.read_bytes())["key"] for path in folder.rglob("run.json"))


@pytest.mark.parametrize("attempt", range(5))
def test_runs_that_finish_together_are_all_kept(tmp_path, attempt):
    keys, together = list("abcdef"), threading.Barrier(6)

    def finish(key):
        with replacing(tmp_path / "run", print, keep_users_files=attempt % 2) as new:
            fill(new, key)
            together.wait()

    threads = [threading.Thread(target=finish, args=[key]) for key in keys]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    assert keys_under(tmp_path) == keys and sorted(path.name for path in tmp_path.iterdir()) == [
        "earlier",
        "run",
    ]


def test_a_run_that_finishes_while_another_is_being_written_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    others = []

    def meanwhile(*_):
        with without_html():
            others.append(run(small_suite(seeds=[2]), None))

    monkeypatch.setattr("adaptbench.runner.write_html", meanwhile)
    result = run(small_suite(seeds=[1]), None)
    assert [adaptbench.load(each.folder).record["seeds"] for each in (result, *others)] == [[1], [2]]


def test_a_changed_suite_moves_the_earlier_run_aside_and_says_where(tmp_path, capsys):
    with without_html():
        before = scores_of(run(small_suite(), tmp_path / "run"))
        (tmp_path / "run/notes.txt").write_text("mine")
        run(small_suite(adaptations={"none": "none"}), tmp_path / "run", quiet=False)
    (earlier,) = (tmp_path / "earlier").iterdir()
    assert f"is now in {earlier}" in capsys.readouterr().err and (tmp_path / "run/notes.txt").exists()
    np.testing.assert_array_equal(scores_of(adaptbench.load(earlier)), before)


def test_the_next_run_clears_what_a_killed_one_left_and_nothing_of_a_live_ones(tmp_path):
    script = (
        "import os, sys, pathlib; from adaptbench.results.destination import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1]), print, False): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "run"])
    (left,) = tmp_path.iterdir()
    (hidden := left.with_suffix(".old")).mkdir()
    fill(hidden, "hidden")
    with replacing(tmp_path / "live", print, False) as live:
        fill(live, "live")
        with replacing(tmp_path / "run", print, False) as new:
            fill(new, "next")
    assert keys_under(tmp_path) == ["hidden", "live", "next"] and not list(tmp_path.glob(".*"))


def test_an_error_in_the_report_does_not_lose_the_results(tmp_path, monkeypatch):
    monkeypatch.setattr("adaptbench.runner.write_html", lambda *_: 1 / 0)
    with pytest.raises(StorageError, match=r"results are kept.*ZeroDivisionError"):
        run(small_suite(), tmp_path / "run")
    assert adaptbench_command("report", tmp_path / "run").exit_code == 0


def test_a_metric_with_a_parameter_called_keywords(tmp_path):
    class Spotting(Metric):
        keywords: tuple[str, ...] = ("go",)

        def measure(self, outcomes, weights):
            return outcomes.mean(outcomes["score"], outcomes["target"], weights)

    assert (run(small_suite(metrics=[Spotting]), tmp_path / "run").folder / "report.html").exists()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    clips = sorted(write_corpus(folder / "clips").rglob("*.wav"))
    rows = [f"{path},{path.parts[-3]},{path.parts[-2]}" for path in clips]
    (folder / "corpus.csv").write_text("\n".join(["path,speaker,session", *rows]))
    (folder / "suite.toml").write_text(
        'corpus.path = "corpus.csv"\nfrontends.a = "mfcc"\nadaptations.a = "map"\n'
        'models.a = { use = "gmm", components = 4 }'
    )
    run(folder / "suite.toml", folder / "run")
    return folder


@pytest.mark.parametrize(
    "name", ["run/run.json", "run/results.parquet", "corpus.csv", "suite.toml", "clips/p1/1/1.wav"]
)
def test_a_report_never_overwrites_the_run_or_its_inputs(finished, name):
    before = (finished / name).read_bytes()
    result = adaptbench_command("report", finished / "run", "--format", "csv", "--out", finished / name)
    assert result.exit_code == 2 and "left alone" in result.stderr
    assert (finished / name).read_bytes() == before


def test_a_report_is_written_whole_or_not_at_all(finished, tmp_path, monkeypatch):
    command = ("report", finished / "run", "--format", "csv", "--out", tmp_path / "table.csv")
    (tmp_path / "table.csv").write_text("earlier")
    opened = Path.open

    def full_disk(path, mode="r", *more, **options):
        if "w" in mode:
            with opened(path, "w") as file:
                file.write("half")
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full_disk)
        assert "No space left" in adaptbench_command(*command).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    assert adaptbench_command(*command).exit_code == 0 and "eer" in (tmp_path / "table.csv").read_text()
