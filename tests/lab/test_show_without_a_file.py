import numpy as np
import soundfile

from adaptbench_plugins.corpora.synthetic import Synthetic
from small_runs import adaptbench_command as command


def test_it_takes_a_clip_of_a_tested_speaker(tmp_path):
    result = command(
        *("show", "lab", "--out", tmp_path, "--set", "frontends={plain='mfcc'}"),
        *("--set", "corpus.speakers=3", "--set", "protocol.background=['s01', 's02']"),
    )
    assert result.exit_code == 0, result.output
    corpus = Synthetic(style="natural")
    said = next(each for each in corpus.utterances(print) if each.speaker == "s03")
    assert said.id in result.stderr
    np.testing.assert_allclose(soundfile.read(tmp_path / "clean.wav")[0], corpus.read(said).data, atol=1e-6)


def test_a_corpus_of_features_is_refused(tmp_path):
    for number in range(36):
        (folder := tmp_path / "vectors" / f"s{number % 6}" / str(number // 12)).mkdir(
            parents=True, exist_ok=True
        )
        np.save(folder / f"{number}.npy", np.random.default_rng(number).normal(size=(50, 4)))
    result = command(
        "show",
        "sessions",
        "--corpus",
        tmp_path / "vectors",
        "--set",
        "frontends={given=[]}",
        "--set",
        "conditions={clean=[]}",
    )
    assert result.exit_code == 2
    assert "no audio to show" in result.stderr
