"""A run checks other people's methods, and a loaded system refuses another version of them."""

import pytest

from adaptbench import InputError, InputPath, load_system
from adaptbench_plugins.scoring.llr import Llr
from small_runs import computed_stages, run, small_suite, without_html

METHODS = """
import numpy as np
from adaptbench import FeatureStep
from adaptbench_plugins.scoring.llr import Llr

class Honest(Llr):
    def score(self, speakers, tests, context):
        return 2 * super().score(speakers, tests, context)

class OverSpeakers(Llr):
    def score(self, speakers, tests, context):
        scores = super().score(speakers, tests, context)
        return (scores - scores.mean(0)) / scores.std(0)

class OverUtterances(Llr):
    def score(self, speakers, tests, context):
        scores = super().score(speakers, tests, context)
        return scores - scores.mean(1, keepdims=True)

seen = []

class Remembers(Llr):
    def score(self, speakers, tests, context):
        scores = super().score(speakers, tests, context)
        seen.append(scores.mean())
        return scores - np.mean(seen)

class PooledMean(FeatureStep):
    def process(self, features, learned=None):
        return features.with_frames(features.frames - features.frames.mean(0))
"""


@pytest.fixture(autouse=True)
def no_page():
    with without_html():
        yield


def test_methods_that_depend_on_their_batch_or_on_earlier_calls_are_not_ranked(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(METHODS)
    suite = small_suite(
        frontends={"plain": "mfcc", "pooled": ["mfcc", "pooled-mean"]},
        scorings={name: name for name in ("llr", "honest", "over-speakers", "over-utterances", "remembers")},
    )
    options = {"plugins": [tmp_path / "mine.py"], "quiet": False, "checked": True}
    board = run(suite, tmp_path / "run", **options).leaderboard()
    ranked = board.dropna(subset="rank")
    assert (set(ranked["frontend"]), set(ranked["scoring"])) == ({"plain"}, {"llr", "honest"})
    assert board["eer"].notna().all() and capsys.readouterr().err.count("Not ranked") == 4

    with computed_stages() as abouts:
        assert run(suite, tmp_path / "run", **options).leaderboard().equals(board)
    assert abouts == []


AXES = """
from pathlib import Path
import amounts
from adaptbench import feature_step
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.models.gmm import Gmm
from adaptbench_plugins.scoring.llr import Llr

def offset():
    return 1 + amounts.N + float(Path(__file__).with_name("offset" + ".txt").read_text())
"""
OVERRIDE = "class Mine({0}):\n    def {1}(self, *given):\n        return offset() and super().{1}(*given)"
BY_AXIS = {
    "frontends": "@feature_step\ndef mine(frames):\n    return frames + 1e-6 * offset()",
    "models": OVERRIDE.format("Gmm", "train"),
    "adaptations": OVERRIDE.format("Map", "update"),
    "scorings": OVERRIDE.format("Llr", "score"),
}


@pytest.mark.parametrize("axis", BY_AXIS)
def test_a_loaded_system_refuses_changed_code_on_every_axis(tmp_path, axis):
    files = {"mine.py": AXES + BY_AXIS[axis], "amounts.py": "N = 1 + 1", "offset.txt": "1 "}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    entry = {"frontends": ["mfcc", "mine"], "models": {"use": "mine", "components": 4}}.get(axis, "mine")
    result = run(small_suite(**{axis: {"mine": entry}}), tmp_path / "run", plugins=[tmp_path / "mine.py"])

    for name, text in files.items():
        (tmp_path / name).write_text(text.replace("1 ", "2 "))
        with pytest.raises(InputError, match="has changed since"):
            load_system(result, plugins=[tmp_path / "mine.py"])
        (tmp_path / name).write_text(text)

    (tmp_path / "elsewhere").mkdir()
    for name, text in files.items():
        (tmp_path / "elsewhere" / name).write_text(
            text.replace("\nimport", '\n"""Words."""  # more\n\nimport')
        )
    assert load_system(result, plugins=[tmp_path / "elsewhere/mine.py"])


def test_a_loaded_system_refuses_a_changed_folder_that_it_did_not_copy(tmp_path):
    class Weighted(Llr):
        weights: InputPath

    (file := tmp_path / "weights" / "first").parent.mkdir()
    file.write_text("1")
    result = run(small_suite(scorings={"it": Weighted(weights=file.parent)}), tmp_path / "run")
    assert load_system(result, plugins=[Weighted])
    file.write_text("2")
    with pytest.raises(InputError, match="has changed since"):
        load_system(result, plugins=[Weighted])


def test_a_loaded_system_refuses_a_notebooks_class_that_was_defined_anew(tmp_path):
    def defined(offset):
        class Shifted(Llr):
            def score(self, speakers, tests, context):
                return super().score(speakers, tests, context) + offset

        return Shifted

    result = run(small_suite(scorings={"it": defined(1)}), tmp_path / "run")
    assert load_system(result, plugins=[defined(1)])
    with pytest.raises(InputError, match="has changed since"):
        load_system(result, plugins=[defined(2)])
