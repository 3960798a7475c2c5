import errno
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import adaptbench
from adaptbench import InputError
from adaptbench.base.errors import StorageError
from adaptbench.cli import main
from small_runs import COMMAND, SUITE_FILE, run, scores_of, small_suite

FAULTY = """
import ctypes, os, re
import numpy as np
from adaptbench import Adaptation, FeatureStep, Scorer, Speaker

class Raises(Adaptation):
    def update(self, speaker, session, context):
        return 1 / 0

class ReturnsNan(Adaptation):
    def update(self, speaker, session, context):
        return Speaker(context.model.with_means(context.model.gaussians.means * np.nan))

class ChangesInput(Adaptation):
    def update(self, speaker, session, context):
        session.frames[:] = 0

class Hangs(Adaptation):
    def update(self, speaker, session, context):
        re.match("(a+)+$", "a" * 99 + "b")  # in compiled code

class Exits(Adaptation):
    def update(self, speaker, session, context):
        os._exit(3)

class NanStep(FeatureStep):
    def process_utterance(self, frames):
        return frames * np.nan

class InfiniteScores(Scorer):
    def score(self, speakers, tests, context):
        return np.full((len(speakers), len(tests)), np.inf)
"""


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    return tmp_path / "faulty.py"


def test_faulty_plugins_fail_their_own_cells_by_name_and_the_rest_are_unharmed(tmp_path, faulty):
    expected = scores_of(run(small_suite(), tmp_path / "clean"))
    reasons = {
        "raises": "ZeroDivisionError",
        "returns-nan": "NaN",
        "changes-input": "read-only",
        "hangs": "time limit",
        "exits": "worker died",
    }
    suite = small_suite(adaptations={name: name for name in [*reasons, "map"]})
    result = run(suite, tmp_path / "run", plugins=[faulty], jobs=2, timeout=5)

    cells = {cell["adaptation"]: cell["failure"] for cell in result.record["cells"]}
    status = dict(zip(result.results["adaptation"], result.results["status"], strict=True))
    for name, reason in reasons.items():
        assert name in status[name] and reason in status[name]
        assert name in ("exits", "returns-nan") or "faulty.py" in cells[name]["traceback"]
    assert result.results.query("adaptation != 'map'")["eer"].isna().all()
    np.testing.assert_array_equal(scores_of(result), expected)


def test_exit_codes_and_streams(tmp_path, faulty):
    (tmp_path / "suite.toml").write_text(SUITE_FILE)

    def command(*more):
        arguments = [
            tmp_path / "suite.toml",
            "--jobs",
            0,
            "--out",
            tmp_path / "run",
            "--plugin",
            faulty,
            *more,
        ]
        return CliRunner().invoke(main, ["run", *map(str, arguments)])

    good = command()
    assert good.exit_code == 0 and "robust" in good.stdout and "Grid: 4 cells" in good.stderr
    some = command("--set", "frontends.bad=['mfcc', 'nan-step']", "--set", "scorings.bad=infinite-scores")
    assert some.exit_code == 1 and "robust" in some.stdout
    assert all(
        word in some.stderr for word in ("Traceback", "nan-step returned NaN", "infinite-scores returned")
    )
    assert command("--set", "adaptations={a='raises'}").exit_code == 1
    refused = command("--set", "adaptations.map=nap")
    assert (refused.exit_code, refused.stdout) == (2, "") and "Traceback" not in refused.stderr
    dry = command("--dry-run", "--set", "adaptations.new=none").stdout
    assert (
        "100%  mfcc/gmm/map/normed under clean" in dry
        and "100%  mfcc/gmm/new" not in dry
        and "background (3)" in dry
    )


def test_a_folder_that_is_not_a_run_is_never_overwritten(tmp_path):
    (tmp_path / "run.json").write_text('{"from": "another tool"}')
    for out in (tmp_path, tmp_path / "run.json"):
        with pytest.raises(InputError, match="not a run folder"):
            run(small_suite(), out)
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_a_rerun_keeps_the_users_files_and_by_default_the_earlier_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = run(small_suite(adaptations={"a": "map", "b": "none"}), None).folder
    (folder / "outputs" / "notes.txt").write_text("mine")
    run(small_suite(adaptations={"a": "map", "b": "none"}), None)
    assert (folder / "outputs" / "notes.txt").exists() and not Path("runs/earlier").exists()

    assert len(run(small_suite(), None).record["cells"]) == 1
    (earlier,) = Path("runs/earlier").iterdir()
    assert len(adaptbench.load(earlier).record["cells"]) == 2 and (earlier / "outputs" / "notes.txt").exists()


def test_a_run_in_memory_never_shows_the_numbers_of_one_that_took_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    suites = [small_suite(adaptations={"a": name}) for name in ("map", "none")]
    apart = [scores_of(run(suite, tmp_path / str(number))) for number, suite in enumerate(suites)]
    for result, expected in zip([run(suite, None) for suite in suites], apart, strict=True):
        np.testing.assert_array_equal(scores_of(result), expected)

    replaced, _ = (run(suite, "same") for suite in suites)
    np.testing.assert_array_equal(scores_of(replaced), apart[0])
    shutil.rmtree(replaced.folder)
    with pytest.raises(InputError, match="no longer holds this run"):
        replaced.scores()


def test_a_run_with_failures_does_not_destroy_the_one_before(tmp_path, faulty):
    before = scores_of(run(small_suite(), tmp_path / "run"))
    assert run(small_suite(adaptations={"map": "raises"}), tmp_path / "run", plugins=[faulty]).failed
    (earlier,) = (tmp_path / "earlier").iterdir()
    np.testing.assert_array_equal(scores_of(adaptbench.load(earlier)), before)


def test_an_unwritable_cache_is_a_clear_error_from_a_worker_too(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ADAPTBENCH_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(StorageError, match="Cannot write to the cache"):
        run(small_suite(), tmp_path / "run", jobs=1)


def test_output_that_the_terminal_cannot_encode_is_escaped():
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    assert b"\\u03bc" in subprocess.check_output([*COMMAND, "plugins", "show", "map"], env=environment)


@pytest.mark.parametrize("writer", ["adaptbench.engine.graph.cache.write_archive", "numpy.savez"])
def test_a_full_disk_is_a_clear_error_and_earlier_results_stay_whole(tmp_path, cache, monkeypatch, writer):
    before = scores_of(run(small_suite(), tmp_path / "runs" / "run"))

    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, full)
    with pytest.raises(StorageError, match="No space left"):
        run(small_suite(adaptations={"none": "none"}), tmp_path / "runs" / "run")
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["run"]
    np.testing.assert_array_equal(scores_of(adaptbench.load(tmp_path / "runs" / "run")), before)
