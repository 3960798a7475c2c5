import numpy as np
import pytest
from scipy.io import wavfile

from adaptbench import Audio, InputError, Utterance
from adaptbench.data import read_recording
from adaptbench_plugins.frontends.mfcc import Mfcc
from corpus_files import content, open_corpus, record, said, save, sessions_of, sound, utterances_of

ENCODINGS = {
    "16.wav": {"subtype": "PCM_16"},
    "24.wav": {"subtype": "PCM_24"},
    "float.wav": {"subtype": "FLOAT"},
    "packed.flac": {},
    "sphere.wav": {"format": "NIST"},
    "LOUD.WAV": {"subtype": "PCM_32"},
}


def test_every_encoding_of_a_clip_gives_the_same_samples_and_digest(tmp_path):
    for name, encoding in ENCODINGS.items():
        save(tmp_path / "a" / "1" / name, sound(1), **encoding)
    corpus = open_corpus(tmp_path)
    for name in ENCODINGS:
        np.testing.assert_array_equal(content(corpus, f"a/1/{name}"), sound(1))
    assert len({clip.digest for clip in corpus.clips()}) == 1
    assert "Under more than one name: 1 recording" in said(corpus)


@pytest.mark.parametrize("suffix", ["mp3", "ogg", "aiff"])
def test_other_containers_are_read(tmp_path, suffix):
    tone = 0.3 * np.sin(0.3 * np.arange(4000)) * np.hanning(4000)
    save(tmp_path / f"a/1/x.{suffix}", tone)
    np.testing.assert_allclose(content(open_corpus(tmp_path), f"a/1/x.{suffix}"), tone, atol=0.03)


def test_the_digest_follows_one_sample_and_the_rate(tmp_path):
    nudged = sound(1)
    nudged[700] += 1 / 32768
    save(tmp_path / "a/1/plain.wav", sound(1))
    save(tmp_path / "a/1/nudged.wav", nudged)
    save(tmp_path / "a/1/fast.wav", sound(1), 16000)
    assert len({clip.digest for clip in open_corpus(tmp_path).clips()}) == 3


def test_a_quiet_float_clip_is_kept_at_its_own_scale_with_the_same_cepstra(tmp_path):
    save(tmp_path / "a/1/loud.wav", sound(1), subtype="FLOAT")
    save(tmp_path / "a/1/quiet.wav", sound(1) * 1e-4, subtype="FLOAT")
    corpus = open_corpus(tmp_path)
    clips = [content(corpus, f"a/1/{name}.wav") for name in ("loud", "quiet")]
    np.testing.assert_allclose(clips[1], clips[0] * 1e-4, rtol=1e-6)
    loud, quiet = Mfcc()(Audio.of(clips, 8000))
    np.testing.assert_allclose(quiet[:, 1:], loud[:, 1:], atol=1e-3)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_ordinary_wav_encodings_agree_with_scipy(data):
    files = [path for path in (data / "formats").glob("*.wav") if "ulaw" not in path.name]
    assert len(files) >= 10
    for path in files:
        rate, expected = wavfile.read(path)
        if expected.dtype.kind != "f":
            half = 2.0 ** (8 * expected.itemsize - 1)
            expected = expected / half - (expected.dtype.kind == "u")
        recording = read_recording(Utterance("", "", path=path, channel=0))
        assert recording.rate == rate
        np.testing.assert_allclose(recording.data, expected.reshape(len(expected), -1)[:, 0], atol=1e-6)


def test_clips_without_speech_are_named_counted_and_left_out(tmp_path):
    record(tmp_path, "a/1/good.wav")
    save(tmp_path / "a/1/late.wav", np.r_[np.zeros(400), sound(2)])
    save(tmp_path / "a/1/none.wav", np.zeros(0))
    save(tmp_path / "a/1/short.wav", sound(1)[900:1071])
    save(tmp_path / "a/1/zeros.wav", np.zeros(1000))
    save(tmp_path / "a/1/offset.wav", np.full(4000, 0.01))
    corpus = open_corpus(tmp_path)
    assert list(utterances_of(corpus)) == ["a/1/good.wav", "a/1/late.wav"]
    assert "as empty: 1 clip (a/1/none.wav)" in said(corpus)
    assert "as shorter than 0.1 s: 1 clip (a/1/short.wav)" in said(corpus)
    assert "as silent: 2 clips (a/1/offset.wav, a/1/zeros.wav)" in said(corpus)


def test_steady_hiss_is_named_but_kept_since_it_may_hide_speech(tmp_path):
    record(tmp_path, "a/1/good.wav")
    save(tmp_path / "a/1/hiss.wav", np.random.default_rng(1).normal(0, 0.01, 8000))
    corpus = open_corpus(tmp_path)
    assert len(utterances_of(corpus)) == 2
    assert "too steady in level to be speech: 1 clip (a/1/hiss.wav)" in said(corpus)


def test_a_corpus_of_silence_is_refused(tmp_path):
    save(tmp_path / "a/1/zeros.wav", np.zeros(1000))
    with pytest.raises(InputError, match=r"(?s)No clip is left.*silent"):
        open_corpus(tmp_path)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (0, 1, 1)])
def test_identical_or_silent_channels_just_work(tmp_path, gains):
    save(tmp_path / "a/1/x.wav", np.outer(sound(1), gains))
    np.testing.assert_array_equal(content(open_corpus(tmp_path), "a/1/x.wav"), sound(1))


def test_a_channel_with_only_faint_hiss_counts_as_silent(tmp_path):
    save(tmp_path / "a/1/x.wav", np.c_[sound(2) / 1000, sound(1)])
    np.testing.assert_array_equal(content(open_corpus(tmp_path), "a/1/x.wav"), sound(1))


def test_different_channels_need_a_choice_which_reaches_the_digest(tmp_path):
    save(tmp_path / "a/1/x.wav", np.c_[sound(1), sound(2)])
    with pytest.raises(InputError, match=r"(?s)channels differ.*channel = 0.*a/1/x.wav"):
        open_corpus(tmp_path)
    left, right = (open_corpus(tmp_path, channel=channel) for channel in (0, 1))
    np.testing.assert_array_equal(content(right, "a/1/x.wav"), sound(2))
    assert next(left.clips()).digest != next(right.clips()).digest
    with pytest.raises(InputError, match="no channel 2: it has 2, counted from 0"):
        open_corpus(tmp_path, channel=2)


def test_mixed_rates_are_reported(tmp_path):
    for rate in (8000, 16000, 48000):
        save(tmp_path / f"a/1/{rate}.wav", rate=rate)
    corpus = open_corpus(tmp_path)
    assert {(clip.rate, clip.seconds) for clip in corpus.clips()} == {
        (8000, 0.25),
        (16000, 0.25),
        (48000, 0.25),
    }
    assert "Sample rates differ" in said(corpus)


def test_one_message_lists_every_bad_file_with_its_remedy(tmp_path):
    folder = record(tmp_path, "a/1/good.wav", "a/1/cut.flac") / "a/1"
    header = (
        b"NIST_1A\n   1024\nsample_count -i 9\nchannel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 2\n"
    )
    coding = b"sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    (folder / "shorten.wav").write_bytes((header + coding).ljust(1024) + b"ajkg" * 500)
    (folder / "phone.m4a").write_bytes(b"\0\0\0\x1cftypM4A " + bytes(100))
    (folder / "empty.wav").touch()
    (folder / "words.wav").write_text("not audio")
    (folder / "cut.flac").write_bytes((folder / "cut.flac").read_bytes()[:1500])
    save(folder / "nan.wav", np.r_[sound(1), np.nan], subtype="FLOAT")
    save(folder / "nan2.wav", np.c_[np.r_[sound(1), 0], np.r_[sound(1), np.inf]], subtype="FLOAT")
    with pytest.raises(InputError) as refusal:
        open_corpus(tmp_path)
    message = " ".join(str(refusal.value).split())
    assert "sph2pipe -f wav IN.sph OUT.wav a/1/shorten.wav" in message
    assert "The file is empty. Copy it again, or drop it. a/1/empty.wav" in message
    assert "ffmpeg -i IN OUT.wav a/1/cut.flac a/1/phone.m4a a/1/words.wav" in message
    assert "NaN or infinite values. Make it again, or drop it. a/1/nan.wav a/1/nan2.wav" in message
    assert "good.wav" not in message


def test_a_dropped_file_is_never_decoded(tmp_path):
    record(tmp_path, "a/1/good.wav")
    (tmp_path / "a/1/bad [1].wav").touch()
    assert sessions_of(open_corpus(tmp_path, drop=["a/1/bad [1].wav"])) == {"a": ["1"]}
