import gzip
import json

import kaldiio
import numpy as np
import pytest

from adaptbench import InputError
from adaptbench.data import read_lexicon, read_transcripts
from corpus_files import content, open_corpus, record, said, save, sessions_of, sound, utterances_of, write


def kaldi(root, **files):
    for name, text in files.items():
        write(root / "data/train" / name.replace("_", "."), text)
    return root / "data/train"


def test_kaldi_segments_take_their_recording_for_a_session(tmp_path):
    for name in ("r2", "r10"):
        save(tmp_path / f"my audio/{name}.wav", sound(name, 2))
    folder = kaldi(
        tmp_path,
        wav_scp="r10 my audio/r10.wav\r\nr2\tmy audio/r2.wav\r\n",
        segments="u1 r2 0.5 1\nu2 r10 1.0 -1\nu3 r10 0 1\nu4 r10 0 0.5\n",
        utt2spk="u1 007\nu2 007\nu3 007\n",
        text="u1 HELLO  THERE\nu2 YES\n",
    )
    corpus = open_corpus(folder)
    assert sessions_of(corpus) == {"007": ["r2", "r10"]}
    assert utterances_of(corpus)["u1"].text == "HELLO THERE"
    np.testing.assert_array_equal(content(corpus, "u1"), sound("r2", 2)[4000:8000])
    np.testing.assert_array_equal(content(corpus, "u2"), sound("r10", 2)[8000:])
    assert "not in utt2spk: 1 utterance (u4)" in said(corpus)
    write(folder / "utt2session", "u1 b1\nu2 a1\nu3 b1\n")
    assert sessions_of(open_corpus(folder)) == {"007": ["a1", "b1"]}


def test_the_usual_pipes_are_read_directly(tmp_path):
    save(tmp_path / "one.flac", sound(1))
    save(tmp_path / "a call.sph", np.c_[sound(2), sound(3)], format="NIST")
    pipes = 'u1 flac -c -d -s one.flac |\nu2 /opt/tools/sph2pipe -f wav -p -c 2 "a call.sph"|\n'
    corpus = open_corpus(kaldi(tmp_path, wav_scp=pipes, utt2spk="u1 a\nu2 b\n"))
    np.testing.assert_array_equal(content(corpus, "u1"), sound(1))
    np.testing.assert_array_equal(content(corpus, "u2"), sound(3))


@pytest.mark.parametrize(
    "pipe",
    [
        "touch ran |",
        "| touch ran",
        "flac -c -d -s x.flac | sox - -t wav - speed 0.9 |",
        "flac -c -d -s --skip=100 x.flac |",
        "sph2pipe -f wav -t 0:1 x.sph |",
    ],
)
def test_any_other_pipe_is_refused_by_line_and_never_run(tmp_path, monkeypatch, pipe):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"(?s)wav.scp.*Line 2 is a command"):
        open_corpus(kaldi(tmp_path, wav_scp=f"u1 x.wav\nu2 {pipe}\n", utt2spk="u1 a\nu2 a\n"))
    assert not (tmp_path / "ran").exists()


def test_chapters_are_not_taken_for_speakers(tmp_path):
    names = ["1089-134686-0000", "1089-134691-0000", "121-9-0000"]
    record(tmp_path, *(f"{name}.flac" for name in names))
    folder = kaldi(
        tmp_path,
        wav_scp="".join(f"{name} {name}.flac\n" for name in names),
        utt2spk="".join(f"{name} {name[:-5]}\n" for name in names),
    )
    with pytest.raises(InputError, match=r'look like chapters.*--pattern "{speaker}-{session}"'):
        open_corpus(folder)
    for pattern in ("{speaker}-{session}", "{speaker}-{session}-*"):
        assert sessions_of(open_corpus(folder, pattern=pattern)) == {
            "121": ["9"],
            "1089": ["134686", "134691"],
        }
    assert len(open_corpus(folder, pattern="{speaker}").speakers) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"wav_scp": "u1 x.wav\n"}, "utt2spk cannot be read"),
        ({"utt2spk": "u1 a\n"}, "wav.scp cannot be read"),
        ({"wav_scp": "u1 x.wav\n", "utt2spk": "u1 a\nu2 a\n"}, "does not: u2"),
        ({"wav_scp": "u1 x.wav\n", "utt2spk": "u1 a\nu1 b\n"}, 'line 2: "u1" is on line 1 too'),
        ({"wav_scp": "u1 x.wav\n", "utt2spk": "u1\n"}, "Line 1 has an ID and nothing else"),
        ({"wav_scp": "r x.wav\n", "utt2spk": "u1 a\n", "segments": "u1 r 2\n"}, "Line 1 is not"),
    ],
)
def test_a_bad_kaldi_directory_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        open_corpus(kaldi(tmp_path, **files))


def lhotse(root, supervisions, part="dev", **recording):
    save(root / "both.wav", np.c_[sound(1, 2), sound(2, 2)])
    save(root / "third.wav", sound(3, 2))
    sources = [
        {"type": "file", "channels": [0, 1], "source": "both.wav"},
        {"type": "file", "channels": [2], "source": "third.wav"},
    ]
    usual = {"recording_id": "meeting", "start": 0.5, "duration": 1, "speaker": "a"}
    write(
        root / f"manifests/x_recordings_{part}.jsonl",
        json.dumps({"id": "meeting", "sources": sources, **recording}),
    )
    lines = "".join(json.dumps({"id": f"u{n}", **usual, **row}) + "\n" for n, row in enumerate(supervisions))
    (root / f"manifests/x_supervisions_{part}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    return root / "manifests"


def test_lhotse_durations_are_lengths_and_channels_find_their_file(tmp_path):
    folder = lhotse(
        tmp_path, [{"channel": 1, "text": "hi"}, {"channel": [2], "speaker": 7, "custom": {"session": 3}}]
    )
    corpus = open_corpus(folder)
    assert sessions_of(corpus) == {"7": ["3"], "a": ["meeting"]}
    assert utterances_of(corpus)["u0"].text == "hi"
    np.testing.assert_array_equal(content(corpus, "u0"), sound(2, 2)[4000:12000])
    np.testing.assert_array_equal(content(corpus, "u1"), sound(3, 2)[4000:12000])


def test_one_of_several_lhotse_pairs_must_be_chosen(tmp_path):
    lhotse(tmp_path, [{}])
    folder = lhotse(tmp_path, [{"speaker": "b"}], "test")
    with pytest.raises(InputError, match=r"Give one of: x_recordings_dev.jsonl"):
        open_corpus(folder)
    assert list(open_corpus(folder / "x_recordings_test.jsonl").speakers) == ["b"]
    assert list(open_corpus(folder / "x_supervisions_dev.jsonl.gz").speakers) == ["a"]


@pytest.mark.parametrize(
    ("supervision", "recording", "message"),
    [
        ({"speaker": None}, {}, "Line 1 has a bad speaker"),
        ({"recording_id": "other"}, {}, "the other manifest lacks"),
        ({"channel": 5}, {}, "names channels"),
        ({}, {"sources": [{"type": "command", "channels": [0], "source": "cat x"}]}, 'type "command"'),
        ({}, {"transforms": [{"name": "Speed"}]}, "transforms"),
    ],
)
def test_what_lhotse_cannot_give_us_is_refused(tmp_path, supervision, recording, message):
    with pytest.raises(InputError, match=message):
        open_corpus(lhotse(tmp_path, [supervision], **recording))


@pytest.mark.parametrize(
    "text",
    [
        "u1 GO ON\nu2 YES\n",
        "\ufeffu1\tGO  ON \r\n\r\nu2 YES",
        "<s> GO ON </s> (u1)\n<s> YES </s> (u2)\n",
        "GO <sil> ON(2) (u1)\nYES (u2)\n",
    ],
)
def test_kaldi_and_sphinx_transcripts_agree(tmp_path, text):
    assert read_transcripts(write(tmp_path / "text", text)) == {"u1": "GO ON", "u2": "YES"}


def test_transcripts_join_on_file_names_and_gaps_are_counted(tmp_path):
    folder = record(tmp_path / "audio", "a/1/u1.wav", "a/1/u2.wav", "a/1/u3.wav")
    write(tmp_path / "one.txt", "u1 YES\n")
    write(tmp_path / "two.txt", "NO (a/1/u2)\n")
    corpus = open_corpus(folder, transcripts=["one.txt", "two.txt"])
    assert [u.text for u in utterances_of(corpus).values()] == ["YES", "NO", None]
    assert "No transcript for 1 utterance: a/1/u3.wav" in said(corpus)
    with pytest.raises(InputError, match="No transcript belongs to an utterance"):
        open_corpus(folder, transcripts=write(tmp_path / "other.txt", "x YES\n"))


def test_a_transcript_is_not_given_to_every_file_of_its_name(tmp_path):
    folder = record(tmp_path / "audio", "a/1/take.wav", "b/1/take.wav")
    with pytest.raises(InputError, match=r"a/1/take.wav and b/1/take.wav"):
        open_corpus(folder, transcripts=write(tmp_path / "text", "take YES\n"))


def test_a_lexicon_gathers_variants(tmp_path):
    text = ";;; a comment\nA  AH\nA(2)\tEY\r\nA AH\n\nREAD R IY D # verb\nREAD R EH D\n"
    expected = {"A": [("AH",), ("EY",)], "READ": [("R", "IY", "D"), ("R", "EH", "D")]}
    assert read_lexicon(write(tmp_path / "words.dic", text)) == expected
    with pytest.raises(InputError, match='line 2: "B" has no phones'):
        read_lexicon(write(tmp_path / "words.dic", "A AH\nB\n"))


@pytest.mark.parametrize(
    "text",
    [
        "go g 2\nnew 9 u\n",
        "go 1.0 g 2\nnew 0.5 9 u\n",
        "go 1 g 2\nnew 1 9 u\n",
        "go 1 g 2\nnew 5e-1 9 u\n",
        "go\t0.99\t0.2\t1\t1.0\tg 2\nnew\t9 u\n",
        "go [GO] 0,5 g 2\nnew [] 1,0 9 u\n",
    ],
)
def test_probabilities_in_a_lexicon_are_no_phones_but_digits_may_be(tmp_path, text):
    assert read_lexicon(write(tmp_path / "words.dic", text)) == {"go": [("g", "2")], "new": [("9", "u")]}


def test_every_kaldi_file_about_speakers_or_utterances_is_a_column(tmp_path):
    record(tmp_path, "x.wav")
    files = {
        "wav_scp": "u1 x.wav",
        "utt2spk": "u1 a",
        "spk2utt": "a u1",
        "spk2age": "a 7",
        "utt2lang": "u1 en",
    }
    folder = kaldi(tmp_path, spk2gender="a f", utt2dur="u1 0.25", **files)
    assert utterances_of(open_corpus(folder))["u1"].extra == {"age": "7", "gender": "f", "lang": "en"}
    write(folder / "utt2dur", "u1 1.25")
    with pytest.raises(InputError, match="shorter than the duration that is listed"):
        open_corpus(folder)


def test_kaldi_vectors_find_the_data_directory_that_labels_them(tmp_path):
    vectors, script = (
        {"u1": np.ones(3), "u2": np.arange(3.0)},
        tmp_path / "exp/nnet/xvectors_test/xvector.scp",
    )
    script.parent.mkdir(parents=True)
    kaldiio.save_ark(str(script.with_suffix(".ark")), vectors, str(script))
    with pytest.raises(InputError, match='labels = "data/test"'):
        open_corpus(script)
    write(tmp_path / "data/train/utt2spk", "t1 c\n")
    write(tmp_path / "data/test/utt2spk", "u1 a\nu2 b\nu3 b\n")
    corpus = open_corpus(script)
    assert list(corpus.speakers) == ["a", "b"] and "not in xvector.scp: u3" in said(corpus)
    write(tmp_path / "data/by_chapter/utt2spk", "u1 x\nu2 y\n")
    with pytest.raises(InputError, match="no one data directory"):
        open_corpus(script)
    assert list(open_corpus(script, labels=tmp_path / "data/by_chapter").speakers) == ["x", "y"]


@pytest.mark.parametrize("ranges", ["[0:20]", "[3:29,1:2]", "[:,0:1]"])
def test_ranges_of_a_kaldi_matrix_agree_with_kaldiio(tmp_path, ranges):
    kaldiio.save_ark(str(tmp_path / "feats.ark"), {"r": sound(1)[:120].reshape(30, 4)})
    place = f"{tmp_path / 'feats.ark'}:2{ranges}"
    corpus = open_corpus(kaldi(tmp_path, feats_scp=f"u1 {place}", utt2spk="u1 a"))
    np.testing.assert_array_equal(content(corpus, "u1"), kaldiio.load_mat(place))
    with pytest.raises(InputError, match="outside the matrix"):
        open_corpus(kaldi(tmp_path, feats_scp="u1 feats.ark:2[10:40]"))


def test_audio_in_a_kaldi_archive(tmp_path):
    waves = {name: (8000, (sound(name, 1) * 32768).astype(np.int16)) for name in ("r1", "r2", "r3")}
    folder = kaldi(tmp_path, utt2spk="u1 a\n", segments="u1 r2 0.5 1\n")
    kaldiio.save_ark(str(folder / "wav.ark"), waves, str(folder / "wav.scp"))
    np.testing.assert_array_equal(content(open_corpus(folder), "u1"), sound("r2", 1)[4000:])


def test_lhotse_with_a_file_for_each_channel(tmp_path):
    folder = lhotse(tmp_path, [{"channel": [0, 1, 2]}])
    corpus = open_corpus(folder)
    np.testing.assert_array_equal(content(corpus, "u0"), sound(1, 2)[4000:12000])
    assert "Only the first channel" in said(corpus)
    for channel in (1, 2):
        chosen = open_corpus(folder, channel=channel)
        np.testing.assert_array_equal(content(chosen, "u0"), sound(channel + 1, 2)[4000:12000])


def cuts(root, *changes, seconds=3):
    save(root / "talk.wav", sound(1, 3))
    recording = {
        "id": "talk",
        "duration": seconds,
        "sources": [{"type": "file", "channels": [0], "source": "talk.wav"}],
    }
    spoken = {"id": "s", "recording_id": "talk", "start": 0.25, "duration": 1, "speaker": "a", "gender": "f"}
    lines = [
        {"id": "cut", "type": "MonoCut", "start": start, "recording": recording, "custom": {"age": 7}}
        | {"supervisions": [{**spoken, "start": 1.25 - start}], **change}
        for start, change in changes
    ]
    return write(root / "manifests/cuts_dev.jsonl", "\n".join(map(json.dumps, lines)))


def test_a_supervision_starts_within_its_cut_and_is_read_once(tmp_path):
    file = cuts(tmp_path, (1, {}), (2, {}), (0, {"supervisions": []}))
    as_list = write(
        tmp_path / "all.json", json.dumps(list(map(json.loads, file.read_text().split("\n"))), indent=2)
    )
    for path in (file, file.parent, as_list):
        corpus = open_corpus(path)
        assert {name: u.extra for name, u in utterances_of(corpus).items()} == {
            "s": {"gender": "f", "age": "7"}
        }
        np.testing.assert_array_equal(content(corpus, "s"), sound(1, 3)[10000:18000])
        assert "without a supervision: 1 cut" in said(corpus)


@pytest.mark.parametrize(
    ("change", "seconds", "message"),
    [
        ({"type": "MixedCut"}, 3, "is a MixedCut"),
        ({"recording": None}, 3, "no recording"),
        ({}, 6, "shorter than"),
    ],
)
def test_cuts_that_are_not_what_the_file_holds_are_refused(tmp_path, change, seconds, message):
    with pytest.raises(InputError, match=message):
        open_corpus(cuts(tmp_path, (1, change), seconds=seconds))
