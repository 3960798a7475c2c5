import json

import numpy as np
import pytest
import soundfile

from adaptbench import CorpusSource
from adaptbench.engine.suite.grammar import EntryParser
from adaptbench.registry import Registry
from adaptbench.testing import assert_conforms
from adaptbench.testing.manual import Manual
from adaptbench.toolkit.networks import FromCheckpoint

REGISTRY = Registry()
BUILT_INS = [each.method for each in REGISTRY.entries.values() if each.built_in]

# What a method cannot do without, as a suite would say it.
PARAMETERS = {
    "one-of": {"choices": [[], "noise", "outliers"]},
    "schedule": {"sessions": [[], "noise", "telephone"]},
    "unsupervised": {"adapt": "map"},
    "spot": {"keywords": ["zero", "one"]},
    "folder": {"path": "."},
    "table": {"path": "list.csv"},
    "kaldi": {"path": "kaldi"},
    "lhotse": {"path": "lhotse"},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """One recording, listed in every format."""
    folder = tmp_path_factory.mktemp("corpus")
    audio = folder / "ann" / "1" / "a.wav"
    source = {"type": "file", "channels": [0], "source": str(audio)}
    spoken = {"id": "a", "recording_id": "a", "start": 0, "duration": 0.5, "speaker": "ann"}
    for name, text in {
        audio: "",
        "list.csv": "path,speaker,session\nann/1/a.wav,ann,1",
        "kaldi/wav.scp": f"a {audio}",
        "kaldi/utt2spk": "a ann",
        "lhotse/recordings.jsonl": json.dumps({"id": "a", "sources": [source]}),
        "lhotse/supervisions.jsonl": json.dumps(spoken),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    soundfile.write(audio, 0.1 * np.sin(np.arange(4000)), 8000)
    return folder


def is_a_download(method):
    """Their layouts are tested with the download, against a local server."""
    return issubclass(method, CorpusSource) and method.download is not None


def needs_a_source(method):
    """They are tried on tiny ones in tests/networks."""
    return issubclass(method, FromCheckpoint)


@pytest.mark.parametrize(
    "method",
    [each for each in BUILT_INS if not is_a_download(each) and not needs_a_source(each)],
    ids=lambda each: each.name,
)
def test_it_conforms(method, files):
    for instance in EntryParser(REGISTRY, files).methods(
        method, PARAMETERS.get(method.name, {}), method.name
    ):
        assert_conforms(instance)


def test_all_load_and_explain_themselves():
    assert not [problem for problem in REGISTRY.problems() if "adaptbench_plugins" in problem]
    assert not [each.name for each in BUILT_INS if not Manual(each).summary]
    assert not [
        (each.name, one.name) for each in BUILT_INS for one in Manual(each).parameters if not one.meaning
    ]
