import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import adaptbench
from adaptbench import InputError
from adaptbench.toolkit.networks import GradientSteps
from small_runs import computed_stages, run, without_html
from tiny_networks import random_network, save, trained_network, write_corpus

STEPS = {"use": "fine-tune", "rate": 0.01}


class Contrary(GradientSteps):
    """A user's own loss."""

    def loss(self, output):
        return -output.negative_log_likelihood()


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("tones") / "corpus", [0.94, 0.935, 0.94])


def suite(corpus, source, **tables):
    return {
        "task": "words",
        "corpus": corpus,
        "protocol": {"background": 0},
        "frontends": {"audio": "waveform"},
        "models": {"net": {"use": "pretrained", "source": str(source), "precision": "float32"}},
        "adaptations": {"none": "none"},
        "scorings": {"greedy": "greedy"},
        **tables,
    }


@pytest.fixture(scope="module")
def result(corpus, trained, tmp_path_factory):
    adaptations = {
        "none": "none",
        "tuned": STEPS,
        "kept": {"use": "retrain-all", "training": STEPS},
        "robust": {"use": "robust-incremental", "training": STEPS},
        "own": {"use": "incremental", "training": {"use": Contrary, "rate": 0.01}},
        "unlabelled": {"use": "unsupervised", "adapt": "incremental"},
        "suta": {"use": "suta", "passes": 1, "scope": ["utterance", "session", "speaker"]},
    }
    with without_html():
        return run(suite(corpus, trained, adaptations=adaptations), tmp_path_factory.mktemp("run") / "run")


def test_every_adaptation_runs_and_the_supervised_ones_learn(result):
    assert not result.failed
    table = result.results.set_index(["adaptation", "step"])
    unadapted = table["wer"]["none", 2]
    at_test_time = ["suta[scope=utterance]", "suta[scope=session]"]
    assert set(table["wer"][:, 0].drop(at_test_time)) == {unadapted}
    assert max(table["wer"][name, 2] for name in ("tuned", "kept", "robust")) < 0.8 * unadapted
    assert table["wer"]["own", 2] > 1.5 * unadapted
    assert table["state_bytes"]["unlabelled", 2] > 0


def test_a_saved_speaker_is_the_adapter_and_recognises_as_the_run_did(result, corpus, tmp_path):
    folder = Path(corpus["path"]).parent
    rows = [line.split(",") for line in Path(corpus["path"]).read_text().splitlines() if ",s0," in line]
    system, person = adaptbench.load_system(result, "robust"), None
    for session in (rows[:6], rows[6:12]):
        person = system.adapt([folder / row[0] for row in session], [row[3] for row in session], person, "s0")
    person.save(tmp_path / "s0.speaker")
    assert (tmp_path / "s0.speaker").stat().st_size < 4000
    found = system.recognise(
        [folder / row[0] for row in rows[12:]], system.load_speaker(tmp_path / "s0.speaker")
    )
    in_run = result.scores().query("adaptation == 'robust' and step == 2 and speaker == 's0'")
    assert [each.text for each in found] == list(in_run["hypothesis"])
    np.testing.assert_allclose(found[0].confidences, in_run["confidences"].iloc[0], rtol=1e-5)


def test_the_cache_follows_the_weights_and_a_loaded_system_refuses_others(corpus, tmp_path):
    folder = save(tmp_path / "net", trained_network())
    with without_html():
        first = run(suite(corpus, folder), tmp_path / "first")
        with computed_stages() as again:
            run(suite(corpus, folder), tmp_path / "again")
        save(folder, random_network())
        other = run(suite(corpus, folder), tmp_path / "other")
    assert not again
    assert other.results["wer"].min() > 2 * first.results["wer"].max()
    clip = Path(corpus["path"]).with_name("0-0-0.wav")
    program = f"import adaptbench; adaptbench.load_system({str(first.folder)!r}).recognise({str(clip)!r})"
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "are not those of revision" in failed.stderr


def test_hidden_states_tell_speakers_apart(untrained, tmp_path):
    pooled = {"use": "hidden-states", "source": str(untrained), "layer": 0, "pool": "mean-std"}
    verification = {
        "corpus": write_corpus(tmp_path / "corpus", [0.3, 0.45, 0.7, 1.0, 0.55, 0.37], sessions=2),
        "protocol": {"background": 2},
        "frontends": {"pooled": [pooled, "centre"]},
        "models": {"template": "template"},
        "adaptations": {"map": "map"},
        "scorings": {"cosine": "cosine"},
    }
    with without_html():
        assert run(verification, tmp_path / "run").results["eer"].max() < 0.3


def test_what_cannot_work_is_refused_before_any_work(corpus, trained, tmp_path):
    pickled = shutil.copytree(trained, tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    headless = save(tmp_path / "headless", random_network("Wav2Vec2Model"))
    for message, changes in {
        "is not a folder": {"source": "./nowhere"},
        "no readable config.json": {"source": str(tmp_path)},
        "no model.safetensors": {"source": str(pickled)},
        "no CTC head": {"source": str(headless)},
        "layers 0 to 2": {"layers": [3]},
        "no choice of language": {"language": "en"},
        "no such GPU": {"device": "cuda:99"},
    }.items():
        model = {"use": "pretrained", "source": str(trained), "precision": "float32", **changes}
        with pytest.raises(InputError, match=message):
            run(suite(corpus, trained, models={"net": model}), tmp_path / "run")
    with pytest.raises(InputError, match="needs the waveform"):
        run(suite(corpus, trained, frontends={"mfcc": "mfcc"}), tmp_path / "run")
    with (
        mock.patch("huggingface_hub.snapshot_download", side_effect=OSError("unreachable")),
        pytest.raises(InputError, match="Check the name and the connection"),
    ):
        run(suite(corpus, "some/model"), tmp_path / "run")


def test_without_the_extra_all_plugins_load_and_these_say_how_to_install_it():
    program = """
import sys
sys.modules.update(torch=None, transformers=None, huggingface_hub=None)
from adaptbench.registry import Registry
registry = Registry()
assert not registry.problems()
registry.find("model", "pretrained")(source="some/model")
"""
    failed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'pip install ".[neural]"' in failed.stderr


@pytest.mark.parametrize(
    "chain",
    [
        ["fine-tune", "robust-incremental"],
        [{"use": "unsupervised", "adapt": "fine-tune"}, {"use": "suta", "scope": "speaker"}],
        {"use": "unsupervised", "adapt": ["incremental", "fine-tune"]},
    ],
    ids=str,
)
def test_a_chain_whose_second_step_would_discard_the_first_is_refused(chain, corpus, untrained, tmp_path):
    with pytest.raises(InputError, match="would discard"):
        run(suite(corpus, untrained, adaptations={"both": chain}), tmp_path / "run")


def test_suta_may_follow_fine_tuning_and_its_saved_speaker_keeps_the_first_norm(corpus, trained, tmp_path):
    suta = {"use": "suta", "passes": 1, "rate": 0.01}
    adaptations = {"chain": [{**STEPS, "passes": 1}, suta], "kept": {**suta, "scope": "speaker"}}
    with without_html():
        result = run(suite(corpus, trained, adaptations=adaptations), tmp_path / "run")
    assert not result.failed
    system, folder = adaptbench.load_system(result, "kept"), Path(corpus["path"]).parent
    first, second, tested = (sorted(folder.glob(f"0-{session}-*.wav")) for session in range(3))
    system.adapt(first, name="s0").save(tmp_path / "s0.speaker")
    person = system.adapt(second, person=system.load_speaker(tmp_path / "s0.speaker"))
    in_run = result.scores().query("adaptation == 'kept' and step == 2 and speaker == 's0'")
    found = [each for transcript in system.recognise(tested, person) for each in transcript.confidences]
    np.testing.assert_allclose(found, np.concatenate(list(in_run["confidences"])), rtol=1e-4)
