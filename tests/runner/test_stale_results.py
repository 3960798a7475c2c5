"""Whatever a stage really imported or opened decides whether its result is reused."""

import os
import random
import shutil
import sys
from importlib import import_module, invalidate_caches

import numpy as np
import pytest
import soundfile

from adaptbench.engine import Stage
from small_runs import computed_stages, run, scores_of, small_suite, without_html, write_corpus

pytestmark = pytest.mark.usefixtures("cache", "isolated")

PLUGIN = """
import functools, importlib, os, subprocess, sys
from pathlib import Path
import numpy as np, soundfile
from adaptbench import Scorer

HERE = Path(__file__).parent
{top}

class Constant(Scorer):
    where: str = "nowhere"

    def score(self, speakers, tests, context):
        {body}
        return np.full((len(speakers), len(tests)), float(value))
"""
TEXT, MODULE = "amount.txt", "elsewhere/amounts.py"
# How the plugin comes by its number: the file that holds it, code at the top, and code in `score`.
ROUTES = {
    "beside it": (TEXT, "", "value = (HERE / ('amount' + '.txt')).read_text()"),
    "on import": (TEXT, "READ = open(HERE / ('amount' + '.txt')).read().__str__", "value = READ()"),
    "memoised": (TEXT, "read = functools.cache(Path.read_text)", "value = read(HERE / ('amount' + '.txt'))"),
    "by a parameter": (TEXT, "", "value = np.loadtxt(self.where)"),
    "by a program": (TEXT, "", "value = subprocess.check_output(['cat', str(HERE / 'amount') + '.txt'])"),
    "by libsndfile": ("amount.wav", "", "value = 8 * soundfile.read(HERE / ('amount' + '.wav'))[0][0]"),
    "by a listing": ("names", "", "value = len(list((HERE / 'names').glob('*')))"),
    "through sys.path": (
        MODULE,
        "sys.path.append(str(HERE / 'elsewhere')); import amounts",
        "value = amounts.N",
    ),
    "a library": ("site-packages/amounts.py", "import amounts", "value = amounts.N"),
    "a library's own import": ("site-packages/amounts.py", "import front", "value = front.number()"),
    "by name": (
        MODULE,
        "sys.path.append(str(HERE / 'elsewhere'))",
        "value = importlib.import_module('amou' + 'nts').N",
    ),
}


@pytest.fixture
def isolated(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "site-packages")])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with without_html():
        yield
    restart()


def restart():
    """As a new process would, forget the modules that an edit does not reload."""
    for name in ("amounts", "front"):
        sys.modules.pop(name, None)
    invalidate_caches()


def put(path, number):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".wav":
        soundfile.write(path, np.full(9, number / 8), 8000, "FLOAT")
    elif path.suffix:
        path.write_text(f"N = {number}" if path.suffix == ".py" else str(number))
    else:
        path.mkdir(exist_ok=True)
        (path / str(number)).touch()


def constant_of(tmp_path, plugin=None, where=None, **options):
    suite = small_suite(scorings={"it": {"use": "constant", "where": str(where or "nowhere")}})
    with computed_stages() as abouts:
        result = run(suite, tmp_path / "run", plugins=[plugin or tmp_path / "plugin.py"], **options)
    assert not result.failed, result.results["status"][0]
    (value,) = set(scores_of(result))
    return value, set(abouts)


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_is_seen_by_whatever_route_it_comes(tmp_path, route):
    file, top, body = ROUTES[route]
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top=top, body=body))
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages/front.py").write_text("import amounts\nnumber = lambda: amounts.N")
    where = tmp_path / file if route == "by a parameter" else None
    for number in (1, 2):
        put(tmp_path / file, number)
        if route != "through sys.path":
            restart()
        value, abouts = constant_of(tmp_path, where=where)
        assert value == number and (number == 1 or "model gmm" not in abouts)
        assert constant_of(tmp_path, where=where) == (number, set())


def test_a_second_stage_depends_on_what_the_first_memoised(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top=ROUTES["memoised"][1], body=ROUTES["memoised"][2]))
    suite = small_suite(adaptations={"a": "map", "b": "none"}, scorings={"it": "constant"})
    for number in (1, 2):
        put(tmp_path / TEXT, number)
        result = run(suite, tmp_path / "run", plugins=[tmp_path / "plugin.py"], jobs=1)
        assert set(scores_of(result)) == {number}


def test_a_copy_in_another_folder_reads_its_own_files(tmp_path):
    for number in (1, 2):
        put(tmp_path / str(number) / TEXT, number)
        (plugin := tmp_path / str(number) / "plugin.py").write_text(
            PLUGIN.format(top="", body=ROUTES["beside it"][2])
        )
        assert constant_of(tmp_path, plugin)[0] == number


def test_a_variable_of_the_environment(tmp_path, monkeypatch):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top="", body="value = os.environ['AMOUNT']"))
    for number in (1, 2):
        monkeypatch.setenv("AMOUNT", str(number))
        assert constant_of(tmp_path)[0] == number


@pytest.mark.parametrize("jobs", [0, 1])
def test_a_notebook_sets_a_modules_constant(tmp_path, jobs):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top="import amounts", body="value = amounts.N"))
    put(tmp_path / "amounts.py", 1)
    assert constant_of(tmp_path)[0] == 1
    import_module("amounts").N = 2
    assert constant_of(tmp_path, jobs=jobs)[0] == 2


def test_a_plugins_own_scratch_files_are_no_inputs(tmp_path):
    body = "soundfile.write(HERE / 's.au', [0.0] * 3, 99); value = soundfile.read(HERE / 's.au')[0][0]"
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top="", body=body))
    constant_of(tmp_path)
    assert constant_of(tmp_path) == (0, set())


def test_a_noise_folders_linked_subfolder(tmp_path):
    for name in ("noises", "real"):
        (tmp_path / name).mkdir()
    (tmp_path / "noises/linked").symlink_to(tmp_path / "real", target_is_directory=True)
    suite = small_suite(conditions={"noisy": {"use": "noise", "source": str(tmp_path / "noises")}})
    scores = []
    for seed in (1, 2):
        soundfile.write(tmp_path / "real/noise.wav", np.random.default_rng(seed).normal(0, 0.1, 8000), 8000)
        scores.append(scores_of(run(suite, tmp_path / "run")))
    assert not np.array_equal(*scores)


def acting_before(stage_number, action, monkeypatch, about=""):
    """Calls `action` once, just before so many stages of that kind have been computed."""
    compute, begun = Stage.compute, []

    def watched(stage):
        if stage.about.startswith(about):
            begun.append(stage)
            if len(begun) == stage_number + 1:
                action()
        compute(stage)

    monkeypatch.setattr(Stage, "compute", watched)


def test_features_that_are_edited_during_a_run_and_restored(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for speaker, session in np.ndindex(8, 3):
        (folder := tmp_path / f"corpus/p{speaker}/{session}").mkdir(parents=True)
        np.save(folder / "1.npy", rng.normal(speaker / 4, 1, (60, 4)))
    suite = small_suite(corpus={"path": str(tmp_path / "corpus")}, frontends={"given": []})
    file, original = folder / "1.npy", (folder / "1.npy").read_bytes()
    with monkeypatch.context() as patch:
        acting_before(0, lambda: np.save(file, 5 * np.load(file)), patch, "reading")
        assert "changed during the run" in run(suite, tmp_path / "run").results["status"][0]
    file.write_bytes(original)
    rerun = scores_of(run(suite, tmp_path / "run"))
    monkeypatch.setenv("ADAPTBENCH_CACHE", str(tmp_path / "empty"))
    np.testing.assert_array_equal(rerun, scores_of(run(suite, tmp_path / "run")))


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_a_helper_that_is_edited_before_a_worker_imports_it_and_restored(tmp_path, monkeypatch, folder):
    from adaptbench.engine.graph.workers import LocalWorkers

    helper, begin = tmp_path / folder / "amounts.py", LocalWorkers.begin
    top = f"sys.path.append(str(HERE / {folder!r})); import amounts"
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top=top, body="value = amounts.N()"))

    def restore():
        put(helper, "lambda: 1")
        for file in (helper, tmp_path / "plugin.py"):
            os.utime(file, (1e9, 1e9))  # as from a backup

    restore()
    with monkeypatch.context() as patch:
        patch.setattr(LocalWorkers, "begin", lambda *given: (put(helper, "lambda: 2"), begin(*given)))
        suite = small_suite(scorings={"it": "constant"})
        result = run(suite, tmp_path / "first", plugins=[tmp_path / "plugin.py"], jobs=1)
    restore()
    assert constant_of(tmp_path)[0] == 1
    # One beside the plugin is sent as it was; for any other, the run fails rather than mix versions.
    assert result.failed == (folder != ".")


EVERYTHING = """
import functools
from pathlib import Path
import amounts
from adaptbench import feature_step

@functools.cache
def number(name):
    return float(Path(__file__).with_name(name + ".txt").read_text())

@feature_step
def bent(frames):
    import front
    return frames + frames**2 * ({} + 4 * amounts.N + 16 * front.N + 64 * number("amount")) / 9999
"""


@pytest.mark.parametrize("seed", range(2))
def test_after_random_edits_a_rerun_equals_a_run_from_an_empty_cache(tmp_path, monkeypatch, seed):
    chance, corpus = random.Random(seed), write_corpus(tmp_path / "corpus")
    clips = {path: soundfile.read(path)[0] for path in (corpus / "p1/1/1.wav", corpus / "p2/3/1.wav")}
    editors = [
        lambda number: (tmp_path / "plugin.py").write_text(EVERYTHING.format(number)),
        lambda number: put(tmp_path / "amounts.py", number),
        lambda number: put(tmp_path / "site-packages/front.py", number),
        lambda number: put(tmp_path / TEXT, number),
        *(
            lambda number, path=path: soundfile.write(path, clips[path][:: 1 - 2 * number], 8000)
            for path in clips
        ),
    ]
    state = dict.fromkeys(editors, 0)
    for editor in editors:
        editor(0)
    suite = small_suite(corpus={"path": str(corpus)}, frontends={"bent": ["mfcc", "bent"]})

    def scores(cache):
        restart()
        monkeypatch.setenv("ADAPTBENCH_CACHE", str(tmp_path / cache))
        result = run(suite, tmp_path / "run", plugins=[tmp_path / "plugin.py"])
        return None if result.failed else scores_of(result)

    truths = {}
    for editor in chance.sample(editors * 2, 10):
        state[editor] = 1 - state[editor]
        editor(state[editor])
        if chance.random() < 0.6:
            meddler = chance.choice(editors)
            with monkeypatch.context() as patch:
                acting_before(chance.randrange(5), lambda m=meddler: m(1 - state[m]), patch)
                scores("cache")
            meddler(state[meddler])
        if (now := tuple(state.values())) not in truths:
            shutil.rmtree(tmp_path / "empty", ignore_errors=True)
            truths[now] = scores("empty")
        np.testing.assert_array_equal(scores("cache"), truths[now])
    assert len({each.tobytes() for each in truths.values()}) == len(truths)


def test_touching_a_file_reruns_nothing(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(top="", body=ROUTES["beside it"][2]))
    put(tmp_path / TEXT, 1)
    constant_of(tmp_path)
    os.utime(tmp_path / TEXT, (0, 0))
    assert constant_of(tmp_path) == (1, set())
