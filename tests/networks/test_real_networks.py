"""wav2vec2-base-960h and whisper-tiny, which are downloaded on first use, on a few seconds of speech."""

import numpy as np
import pytest
import soundfile
import torch
import transformers

from adaptbench import Context, Speaker
from adaptbench_plugins.adaptation.fine_tune import FineTune
from small_runs import run, without_html
from tiny_networks import RATE, network_in, speech_of

WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-tiny"
WORDS = (("we", "call", "it", "bear"),)


@pytest.fixture(scope="module")
def clips(data):
    names = ("0001/000010011.flac", "2179/021790039.flac")
    return [soundfile.read(data / "speechocean762" / name, dtype="float32")[0] for name in names]


def texts(network, clips):
    return [" ".join(words) for words in network.recognise(speech_of(clips)).transcripts]


def test_wav2vec2_says_what_plain_transformers_says(clips):
    processor = transformers.AutoProcessor.from_pretrained(WAV2VEC2)
    model = transformers.AutoModelForCTC.from_pretrained(WAV2VEC2)
    with torch.no_grad():
        best = [
            model(**processor(each, sampling_rate=RATE, return_tensors="pt")).logits.argmax(-1)
            for each in clips
        ]
    assert texts(network_in(WAV2VEC2), clips) == [processor.decode(each[0]) for each in best]


def test_whisper_says_what_plain_transformers_says_and_can_be_kept_from_numerals(clips):
    processor = transformers.AutoProcessor.from_pretrained(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER)
    tokens = model.generate(**processor(clips, sampling_rate=RATE, return_tensors="pt"), language="en")
    expected = [each.strip() for each in processor.batch_decode(tokens, skip_special_tokens=True)]
    assert texts(network_in(WHISPER, language="en"), clips) == expected
    assert any(map(str.isdigit, expected[1]))
    assert not any(map(str.isdigit, texts(network_in(WHISPER, language="en", numerals=False), clips[1:])[0]))


def test_whisper_learns_a_transcript(clips):
    network, speech = network_in(WHISPER, language="en", layers=[3]), speech_of(clips[:1], WORDS)
    adapted = (
        FineTune(passes=2, rate=0.02, temperature=1).update(Speaker(network), speech, Context(network)).model
    )
    before, after = (each.examples(speech, Context(each))[0].loss for each in (network, adapted))
    assert after < 0.9 * before


def test_a_short_run_on_read_speech(data, tmp_path):
    folder = data / "librispeech/test-clean-16k"
    suite = {
        "task": "words",
        "corpus": {
            "path": str(folder),
            "transcripts": str(folder / "61/*/*.trans.txt"),
            "keep": {"speaker": ["61"]},
        },
        "protocol": {"background": 0, "seconds": [5]},
        "frontends": {"audio": "waveform"},
        "models": {"w2v": {"use": "pretrained", "source": WAV2VEC2}},
        "adaptations": {"robust": "robust-incremental"},
        "scorings": {"greedy": "greedy"},
    }
    with without_html():
        results = run(suite, tmp_path / "run").results
    assert np.all(results["wer"] < 0.15)
    assert list(results["state_bytes"] > 0) == [False, True]


def test_whisper_is_taught_its_own_digits_where_they_are_right(clips):
    network, tokenizer = (
        network_in(WHISPER, language="en"),
        transformers.AutoTokenizer.from_pretrained(WHISPER),
    )
    assert texts(network, clips[1:]) == ["9, 6, 3, 7."]
    (example,) = network.examples(speech_of(clips[1:], [("nine", "six", "two", "seven")]), Context(network))
    assert example.errors == 1
    assert tokenizer.decode(example.tokens, skip_special_tokens=True) == " 9, 6, two 7."
