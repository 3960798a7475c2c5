import shutil

import numpy as np
import pytest
import soundfile

from adaptbench import FeatureStep, InputError
from small_runs import computed_stages, run, scores_of, small_suite, write_corpus

pytestmark = pytest.mark.usefixtures("cache")

PLUGIN = """
import amounts
from adaptbench import Adaptation, Speaker

class Shift(Adaptation):
    def update(self, speaker, session, context):
        shift = amounts.SHARE * session.frames.mean(0)
        return Speaker(context.model.with_means(context.model.gaussians.means + shift))
"""
STORING = """
from dataclasses import dataclass
from adaptbench import Stored
from adaptbench_plugins.adaptation.map import Map

@dataclass(frozen=True)
class Learned(Stored):
    number: int

class Storing(Map):
    def fit(self, model, background):
        return Learned(1)
"""
DOWNSTREAM = {"scoring llr", "metric eer, min-dcf"}


def rerun(suite, out, **options):
    with computed_stages() as abouts:
        result = run(suite, out, **options)
    assert not result.failed
    return abouts, result


def test_shared_work_is_done_once_and_an_unchanged_suite_does_none(tmp_path):
    suite = small_suite(
        conditions={"clean": [], "noisy": {"use": "noise", "snr_db": 10}},
        frontends={"a": ["mfcc", "vad"], "b": ["mfcc", "cmn"]},
        scorings={"llr": "llr", "z": ["llr", "z-norm"]},
    )
    abouts, first = rerun(suite, tmp_path / "first")
    counts = [
        abouts.count(about)
        for about in ("reading", "condition noise", "frontend mfcc", "model gmm", "adaptation map")
    ]
    assert counts == [2 * 3, 2, 2 * 3 + 2, 2, 4]  # background and targets, three sessions each, two noisy

    abouts, second = rerun(suite, tmp_path / "second")
    assert abouts == []
    assert second.results.equals(first.results)  # costs too: those measured when the work was done


def test_order_and_labels_do_not_matter_and_an_addition_computes_only_itself(tmp_path):
    rerun(small_suite(adaptations={"a": "map", "b": "none"}), tmp_path / "run")
    relabelled = {"y": "none", "x": {"use": "map", "relevance": 16.0}}
    assert rerun(small_suite(adaptations=relabelled), tmp_path / "run")[0] == []
    abouts, _ = rerun(small_suite(adaptations={**relabelled, "z": "incremental"}), tmp_path / "run")
    assert set(abouts) == {"adaptation incremental", *DOWNSTREAM} and abouts.count("metric eer, min-dcf") == 1
    assert rerun(small_suite(metrics=["eer"]), tmp_path / "run")[0] == ["metric eer"]


def test_editing_a_plugin_or_its_helper_reruns_exactly_what_depends_on_it(tmp_path):
    plugin, helper = tmp_path / "shift.py", tmp_path / "amounts.py"
    plugin.write_text(PLUGIN)
    helper.write_text("SHARE = 0.1\n")

    def again():
        abouts, result = rerun(
            small_suite(adaptations={"map": "map", "shift": "shift"}), tmp_path / "run", plugins=[plugin]
        )
        return set(abouts), scores_of(result)

    _, before = again()
    assert again()[0] == set()
    for file, text in ((helper, "SHARE = 0.2\n"), (plugin, PLUGIN.replace("+", "-"))):
        file.write_text(text)
        abouts, after = again()
        assert abouts == {"adaptation shift", *DOWNSTREAM}
        assert not np.array_equal(before, after)
        before = after


def test_a_plugin_never_gets_another_plugins_helper_of_the_same_name(tmp_path):
    plugins = [tmp_path / name / f"{name}.py" for name in ("ann", "bob")]
    for share, plugin in enumerate(plugins):
        plugin.parent.mkdir()
        plugin.write_text(PLUGIN.replace("Shift", plugin.stem.title()))
        plugin.with_name("amounts.py").write_text(f"SHARE = {share}")
    with pytest.raises(InputError, match="not the one beside it"):
        run(small_suite(adaptations={"ann": "ann", "bob": "bob"}), tmp_path / "run", plugins=plugins)


def test_a_copy_of_a_plugin_is_not_served_the_originals_stored_classes(tmp_path):
    scores = []
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text(STORING)
        suite = small_suite(adaptations={"a": "storing"}, scorings={name: "robust-llr" if scores else "llr"})
        scores.append(scores_of(rerun(suite, tmp_path / "run", plugins=[tmp_path / f"{name}.py"], jobs=1)[1]))
    assert len(scores[0]) == len(scores[1]) > 0


def test_editing_one_audio_or_noise_file_reruns_exactly_what_depends_on_it(tmp_path):
    corpus, noise = write_corpus(tmp_path / "corpus"), tmp_path / "noise.wav"
    soundfile.write(noise, np.random.default_rng(1).normal(0, 0.1, 8000), 8000)
    conditions = {"clean": [], "noisy": {"use": "noise", "source": str(noise), "on": "test"}}
    suite = small_suite(corpus={"path": str(corpus)}, conditions=conditions)
    rerun(suite, tmp_path / "run")

    def after_reversing(path):
        soundfile.write(path, soundfile.read(path)[0][::-1], 8000)
        return rerun(suite, tmp_path / "run")[0]

    abouts = after_reversing(corpus / "p2/3/1.wav")  # a target's test speech
    assert abouts.count("reading") == 1 and not {"model gmm", "adaptation map"} & set(abouts)
    abouts = after_reversing(corpus / "p2/2/1.wav")  # what a target adapts on
    assert "adaptation map" in abouts and not {"model gmm", "condition noise"} & set(abouts)
    abouts = after_reversing(noise)
    assert (
        abouts.count("condition noise")
        == abouts.count("frontend mfcc")
        == abouts.count("metric eer, min-dcf")
        == 1
    )

    moved = shutil.copytree(corpus, tmp_path / "moved")
    assert "reading" not in rerun(suite, tmp_path / "run", corpus=moved)[0]


def test_a_class_without_a_source_file_is_cached_for_one_run_only(tmp_path):
    power = [1]

    class Notebook(FeatureStep):
        def process_utterance(self, frames):
            return frames[:, :: power[0]]

    suite = small_suite(frontends={"f": ["mfcc", Notebook]})
    before = scores_of(rerun(suite, tmp_path / "run")[1])
    power[0] = 2
    abouts, result = rerun(suite, tmp_path / "run")
    assert "frontend mfcc" not in abouts and not np.array_equal(before, scores_of(result))


@pytest.mark.parametrize("kept", [0, 0.5])
def test_empty_or_truncated_entries_are_recomputed(tmp_path, cache, kept):
    before = scores_of(run(small_suite(), tmp_path / "run"))
    for entry in cache.rglob("*.stage"):
        entry.write_bytes(entry.read_bytes()[: int(kept * entry.stat().st_size)])
    np.testing.assert_array_equal(scores_of(run(small_suite(), tmp_path / "run")), before)


def test_the_cache_is_held_to_its_limit_and_the_run_is_unharmed(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("ADAPTBENCH_CACHE_GB", "0.0002")
    assert not run(small_suite(), tmp_path / "run").failed
    assert 0 < sum(entry.stat().st_size for entry in cache.rglob("*.stage")) <= 200_000
