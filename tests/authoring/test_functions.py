import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import Field, ValidationError

import adaptbench
from adaptbench import Audio, Features, audio_step, extractor, feature_step
from adaptbench.engine.graph.keys import Keys
from adaptbench.registry import Registry
from small_runs import SMALL


@feature_step
def shift_down(frames, by=1, *, times: int = Field(2, ge=1)):
    """Subtracts."""
    frames -= by * times
    return frames


def test_arguments_become_checked_parameters():
    features = Features.of([np.ones((3, 2)), np.zeros((1, 2))])
    assert (shift_down.name, shift_down.kind, shift_down.__doc__) == ("shift-down", "frontend", "Subtracts.")
    assert shift_down(by=0.25)(features).frames[:, 0].tolist() == [0.5, 0.5, 0.5, -0.5]
    assert features.frames.sum() == 6  # although it works in place
    for wrong in ({"times": 0}, {"by": "much"}, {"other": 1}):
        with pytest.raises(ValidationError):
            shift_down(**wrong)


def test_functions_of_samples_are_told_the_rate():
    @audio_step
    def first_second(samples, rate):
        return samples[:rate]

    @extractor
    def seconds(samples, rate):
        return np.array([len(samples) / rate])

    audio = Audio.of([np.ones(300), np.ones(50)], 100)
    assert seconds()(first_second()(audio)).frames.tolist() == [[1], [0.5]]


@pytest.mark.parametrize(
    "function", [lambda samples, gain=1: 0, lambda samples, rate, on=1: 0, lambda a, b, **more: 0]
)
def test_a_signature_that_cannot_work_is_refused(function):
    with pytest.raises(TypeError):
        audio_step(function)


def test_it_pickles():
    assert pickle.loads(pickle.dumps(shift_down(by=3))) == shift_down(by=3)


def test_its_key_follows_its_code_and_parameters(tmp_path):
    def key(factor, **parameters):
        code = f"import adaptbench\n@adaptbench.feature_step\ndef gain(frames, k=1): return frames * {factor}"
        (tmp_path / "gain.py").write_text(code)
        return Keys().of(Registry([tmp_path / "gain.py"]).find("frontend", "gain")(**parameters))

    assert key(2) == key(2)
    assert len({key(2), key(3), key(2, k=2)}) == 3


def test_two_methods_made_from_functions_of_one_name_have_different_keys(tmp_path):
    (tmp_path / "made.py").write_text("""
from adaptbench import feature_step
def gain(frames): return frames * 2
twice = feature_step(gain)
def gain(frames): return frames * 3
gain = feature_step(gain)
twice.name = "twice"
""")
    keys = Keys()
    assert len({keys.of(method()) for method in Registry([tmp_path / "made.py"]).given}) == 2


NOTEBOOK = """
from dataclasses import dataclass
import numpy as np
import adaptbench
from adaptbench import Adaptation, Speaker, Stored
from small_runs import SMALL, without_html

without_html().start()
STRENGTH = 0.5

@adaptbench.feature_step
def squash(frames, power=0.9):
    return np.sign(frames) * abs(frames) ** power

@dataclass(frozen=True)
class Memory(Stored):
    sessions: int

class Nudge(Adaptation):
    def update(self, speaker, session, context):
        seen, means = context.model.statistics(session), speaker.model.gaussians.means
        step = STRENGTH * (seen.first - seen.counts[:, None] * means) / (seen.counts[:, None] + 4)
        return Speaker(context.model.with_means(means + step), Memory(1))

    def for_utterance(self, speaker, utterance, context):
        assert speaker.state in (None, Memory(1))
        return speaker

def scores(jobs):
    changes = {"frontends.plain": ["mfcc", "squash"], "adaptations": {"mine": Nudge}, "protocol.sessions": 2}
    run = adaptbench.run(SMALL, plugins=[squash], set=changes, jobs=jobs, out="run", quiet=True)
    assert not run.failed, run.results.status[0]
    return run.scores().score

here = scores(jobs=0)
assert here.equals(scores(jobs=2))
STRENGTH = 0.1  # another cell changes what the class does
assert not here.equals(scores(jobs=0))
"""


def test_methods_from_a_notebook_run_on_two_workers_and_are_never_stale(tmp_path):
    # Code from standard input has, like a notebook's, the module `__main__` and no file.
    code = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})\n{NOTEBOOK}"
    subprocess.run([sys.executable, "-"], input=code, text=True, cwd=tmp_path, check=True)


def test_a_function_in_a_loose_file_runs_on_two_workers(tmp_path, monkeypatch):
    (tmp_path / "steps.py").write_text("""
from __future__ import annotations
from adaptbench import Floats, feature_step

@feature_step
def first_columns(frames: Floats, count: int = 4) -> Floats:
    return frames[:, :count]
""")
    found = []
    for jobs in (0, 2):
        monkeypatch.setenv("ADAPTBENCH_CACHE", str(tmp_path / f"cache{jobs}"))
        changes = {"frontends.plain": ["mfcc", {"use": "first-columns", "count": [3, 6]}]}
        options = {"plugins": [tmp_path / "steps.py"], "out": tmp_path / "run", "quiet": True}
        found.append(adaptbench.run(SMALL, set=changes, jobs=jobs, **options).scores())
    assert found[0].score.equals(found[1].score) and found[0].frontend.nunique() == 2


def test_completion_offers_each_public_name_once():
    names = dir(adaptbench)
    assert {"run", "load_system", "feature_step"} <= set(names) and len(set(names)) == len(names)
    assert all(hasattr(adaptbench, name) for name in names)
