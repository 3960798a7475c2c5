"""All that a file holds is read, or the file is refused."""

import av
import numpy as np
import pytest
import soundfile

from adaptbench import InputError, Utterance
from adaptbench.data import read_recording
from adaptbench.data.corpus import audio_files
from corpus_files import open_corpus, save, sound, write
from small_runs import run, small_suite

RATE = 16000
# Rich at first and then plain, so that a variable bit rate varies.
TIME = np.arange(4 * RATE) / RATE
SWEEP = (0.3 * np.sin(2 * np.pi * (300 + 40 * TIME) * TIME)).astype(np.float32)
VARIED = SWEEP + np.r_[sound(1, 1, RATE), np.zeros(3 * RATE, np.float32)]


def read(path, **segment):
    return read_recording(Utterance("", "", path=path, **segment)).data


def edited(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def without_length_frame(data):
    assert b"Xing" in data[:64] or b"Info" in data[:64]
    return data[data.index(data[:2], 100) :]


def through_ffmpeg(path, codec, rate=RATE, **options):
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(SWEEP[None], format="flt", layout="mono")
        frame.rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.mark.parametrize(
    "form", ["WAV", "WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC", "OGG", "MP3"]
)
@pytest.mark.parametrize("segment", [{}, {"start": 3, "end": 3.9}])
def test_a_file_cut_short_is_refused(tmp_path, form, segment):
    path = save(tmp_path / "x.wav", VARIED, RATE, format=form)
    assert len(read(path, **segment)) == (14400 if segment else len(VARIED))
    with pytest.raises(InputError, match=r"Cut short|Damaged"):
        read(edited(path, lambda data: data[: len(data) * 3 // 4]), **segment)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_wav_written_to_a_pipe_is_read_whole(tmp_path, size):
    field = size.to_bytes(4, "little")
    path = edited(
        save(tmp_path / "x.wav", sound(1)), lambda data: b"RIFF" + field + data[8:40] + field + data[44:]
    )
    np.testing.assert_array_equal(read(path), sound(1))


@pytest.mark.parametrize(
    "change", [lambda data: data[:40] + bytes([0, 4, 0, 0]) + data[44:], lambda data: data * 2]
)
def test_a_wav_with_more_than_its_header_says_is_refused(tmp_path, change):
    with pytest.raises(InputError, match="more than its header says"):
        read(edited(save(tmp_path / "x.wav", sound(1)), change))


@pytest.mark.parametrize("tail", [b"LIST\xe9\x03\0\0" + b"x" * 1001, b"ID3\4" + b"\1" * 999, bytes(4096)])
def test_tags_after_a_wavs_data_are_no_audio(tmp_path, tail):
    path = edited(save(tmp_path / "x.wav", sound(1)), lambda data: data + tail)
    np.testing.assert_array_equal(read(path), sound(1))


@pytest.mark.parametrize("samples", [VARIED, VARIED[::-1]])
@pytest.mark.parametrize("segment", [{}, {"start": 3.0}])
def test_an_mp3_without_a_length_frame_is_read_whole(tmp_path, monkeypatch, samples, segment):
    monkeypatch.setattr(audio_files, "_MOST_HELD", 0)
    path = edited(save(tmp_path / "x.mp3", samples, RATE), without_length_frame)
    assert len(read(path, **segment)) / RATE == pytest.approx(4 - segment.get("start", 0), abs=0.15)


def test_two_mp3s_joined_are_read_whole(tmp_path):
    path = edited(save(tmp_path / "x.mp3", VARIED, RATE), lambda data: data * 2)
    assert len(read(path)) / RATE == pytest.approx(8, abs=0.25)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_two_oggs_joined_are_refused(tmp_path, subtype):
    second = save(tmp_path / "y.ogg", SWEEP, RATE, subtype=subtype).read_bytes()
    with pytest.raises(InputError, match="ffmpeg"):
        read(edited(save(tmp_path / "x.ogg", VARIED, RATE, subtype=subtype), lambda data: data + second))


def test_without_pyav_a_plain_mp3_is_read_and_the_rest_name_the_extra(tmp_path, monkeypatch):
    monkeypatch.setattr(audio_files, "find_spec", lambda name: None)
    steady = save(tmp_path / "steady.mp3", VARIED, RATE, bitrate_mode="CONSTANT", compression_level=0.5)
    tagged = edited(steady, lambda data: without_length_frame(data) + b"TAG".ljust(128, b"x"))
    assert len(read(tagged)) / RATE == pytest.approx(4, abs=0.15)
    varied = edited(save(tmp_path / "x.mp3", VARIED, RATE), without_length_frame)
    for path in (varied, through_ffmpeg(tmp_path / "x.m4a", "aac")):
        with pytest.raises(InputError, match=r'pip install "\.\[media\]"'):
            read(path)


def test_a_flac_of_unknown_length_is_read_whole(tmp_path):
    path = edited(save(tmp_path / "x.flac", sound(1, 9)), lambda data: data[:22] + bytes(20) + data[42:])
    np.testing.assert_array_equal(read(path), sound(1, 9))
    np.testing.assert_array_equal(read(path, start=8, end=9), sound(1, 9)[64000:])


@pytest.mark.parametrize("encoding", [{"format": "WAV", "subtype": "GSM610"}, {"format": "MP3"}])
@pytest.mark.parametrize("held", [0, 10**6])
def test_segments_are_those_of_the_whole_and_cost_one_pass(tmp_path, monkeypatch, encoding, held):
    monkeypatch.setattr(audio_files, "_MOST_HELD", held)
    passes, original = [], audio_files._decoded
    monkeypatch.setattr(audio_files, "_decoded", lambda *given: passes.append(1) or original(*given))
    for name in "ab":
        save(tmp_path / f"{name}.wav", sound(name, 20), **encoding)
    rows = "".join(
        f"{start}{name},{name}.wav,x,{start},{start + 1}\n" for start in range(20) for name in "ab"
    )
    corpus = open_corpus(write(tmp_path / "t.csv", "id,path,speaker,start,end\n" + rows))
    assert len(passes) == 2
    with soundfile.SoundFile(tmp_path / "a.wav") as file:
        whole = file.read(160_000, "float32")
    for clip in corpus.clips():
        if clip.utterance.id.endswith("a"):
            expected = whole[round(clip.utterance.start * 8000) :][:8000]
            np.testing.assert_allclose(corpus.source.read(clip.utterance).data, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "options"),
    [
        ("x.m4a", "aac", RATE, {"movflags": "faststart"}),
        ("x.webm", "libopus", 48000, {}),
        ("x.webm", "libopus", 48000, {"live": "1"}),
    ],
)
def test_what_phones_and_browsers_record(tmp_path, name, codec, rate, options):
    path = through_ffmpeg(tmp_path / name, codec, rate, **options).rename(tmp_path / "blob.wav")
    np.testing.assert_allclose(read(path, start=1, end=3)[:: rate // RATE], SWEEP[RATE : 3 * RATE], atol=0.1)
    assert len(read(path)) / rate == pytest.approx(4, abs=0.1)
    if "live" not in options:  # which states no length
        with pytest.raises(InputError, match=r"Cut short|Damaged"):
            read(edited(path, lambda data: data[: len(data) // 2]))


@pytest.mark.parametrize("name", ["a/1/x.wav", "a/1/x.m4a", "a/1/x.npy", "list.csv"])
def test_a_git_lfs_pointer_is_named_as_one(tmp_path, name):
    pointer = write(tmp_path / name, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    with pytest.raises(InputError, match="git lfs pull"):
        open_corpus(pointer if name == "list.csv" else tmp_path)


@pytest.mark.parametrize("samples", [np.zeros(8000), np.r_[sound(1, 1), np.nan]])
@pytest.mark.parametrize("use", ["noise", "reverb", "bursts"])
def test_a_sound_that_cannot_be_played_is_refused_before_any_work(tmp_path, cache, samples, use):
    source = save(tmp_path / "hum.wav", samples, subtype="FLOAT")
    with pytest.raises(InputError, match=r"hum\.wav holds"):
        run(small_suite(conditions={"c": {"use": use, "source": str(source)}}), tmp_path / "run")
    assert not list(cache.rglob("*.stage"))


@pytest.mark.parametrize("chain", [["array", "lombard"], ["echo", "noise", "drift"], ["echo", "echo"]])
def test_conditions_in_an_impossible_order_are_refused_before_any_work(tmp_path, cache, chain):
    with pytest.raises(InputError, match=f"{chain[-1]} cannot come after {chain[0]}"):
        run(small_suite(conditions={"c": chain}), tmp_path / "run")
    assert not list(cache.rglob("*.stage"))
