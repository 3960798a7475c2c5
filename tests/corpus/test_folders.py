import unicodedata
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import CorpusSource, InputError, Pattern, Recording, Utterance
from adaptbench.data.corpus import recordings
from adaptbench.engine.intake import opening
from corpus_files import open_corpus, record, said, save, sessions_of, sound, utterances_of, write

GRID = [f"{word}/{speaker}_{session}.wav" for word in ("no", "yes") for speaker in "ab" for session in "123"]
GRID_PATTERN = "{text}/{speaker}_{session}.wav"


@pytest.fixture
def grid(tmp_path):
    return record(tmp_path / "grid", *GRID)


@pytest.fixture
def decoded(monkeypatch):
    """The files that are opened as audio."""
    names, original = [], recordings.open_audio

    def spy(name, *arguments, **options):
        names.append(name)
        return original(name, *arguments, **options)

    monkeypatch.setattr(recordings, "open_audio", spy)
    return names


def test_other_files_are_passed_over_and_missed_audio_is_counted(tmp_path):
    record(tmp_path, "a/1/x.wav", "b/1/y.flac", "stray.wav", "a/1/deeper/z.wav")
    for junk in (".DS_Store", "a/1/._x.wav", "a/1/a-1.trans.txt", "README.md", "__MACOSX/1/x.wav"):
        write(tmp_path / junk, "junk")
    corpus = open_corpus(tmp_path)
    assert list(utterances_of(corpus)) == ["a/1/x.wav", "b/1/y.flac"]
    assert "misses 2 files: a/1/deeper/z.wav, stray.wav" in said(corpus)
    assert 'Read a/1/x.wav as speaker "a", session "1"' in said(corpus)


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    record(tmp_path, "corpus/a/1/x.wav", "elsewhere/1/x.wav")
    try:
        (tmp_path / "corpus/b").symlink_to(tmp_path / "elsewhere")
        (tmp_path / "corpus/a/loop").symlink_to(tmp_path / "corpus")
    except OSError:
        pytest.skip("cannot make links here")
    assert sessions_of(open_corpus(tmp_path / "corpus")) == {"a": ["1"], "b": ["1"]}


@pytest.mark.parametrize(
    "pattern",
    ["{text}/{speaker}_{session}", "{Text}\\{speaker}_{session}.WAV", "./{text}/{speaker}_{session}.*"],
)
def test_patterns_as_people_type_them(grid, pattern):
    assert sessions_of(open_corpus(grid, pattern=pattern)) == {"a": ["1", "2", "3"], "b": ["1", "2", "3"]}


@given(st.lists(st.text(st.characters(exclude_characters="/_"), min_size=1), min_size=3, max_size=3))
def test_a_pattern_recovers_any_labels(labels):
    fields = dict(zip(("text", "speaker", "session"), labels, strict=True))
    assert Pattern(GRID_PATTERN).match(GRID_PATTERN.format(**fields)) == fields


def test_a_repeated_field_must_agree_with_itself():
    pattern = Pattern("**/{speaker}/{speaker}-{session}-*")
    assert pattern.match("x/y/ann-lee/ann-lee-2-0") == {"speaker": "ann-lee", "session": "2"}
    assert pattern.match("ann/bob-2-0") is None


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "fits no file in .*, which holds no/a_1.wav"),
        ({"pattern": "{text}/*"}, "needs a {speaker}"),
        ({"pattern": "*/{speaker}_{sesion}"}, "Did you mean {session}"),
        ({"pattern": "{speaker/*"}, "braces"),
        ({"patern": "x"}, 'suite.toml: corpus: .* no key "patern". Did you mean "pattern"'),
        ({"kep": {}}, 'Did you mean "keep"'),
        ({"use": "foldr"}, 'Did you mean "folder"'),
        (
            {"pattern": GRID_PATTERN, "keep": {"text": ["yess"]}},
            'no utterance has text "yess". Did you mean "yes"',
        ),
        ({"pattern": GRID_PATTERN, "drop": {"speakers": ["a"]}}, 'Did you mean "speaker"'),
        ({"pattern": GRID_PATTERN, "drop": "*"}, "leave no utterance"),
        ({"pattern": GRID_PATTERN, "rename": {"a": "b"}}, "say which column"),
    ],
)
def test_mistakes_in_the_table_are_named(grid, table, message):
    with pytest.raises(InputError, match=message):
        open_corpus(grid, **table)


def test_a_name_that_is_no_path_is_a_plugin():
    corpus = open_corpus("synthetic", speakers=2, sessions=3, takes=1)
    assert [len(own) for own in corpus.speakers.values()] == [3, 3]
    assert "simulated" in corpus.caveats[0]
    other = open_corpus("synthetic", speakers=2, sessions=3, takes=1, seed=2)
    assert len({clip.digest for clip in [*corpus.clips(), *other.clips()]}) == 12
    with pytest.raises(InputError, match=r'does not exist.*Did you mean "synthetic"'):
        open_corpus("synthetik")


def test_keep_drop_and_rename(grid):
    corpus = open_corpus(
        grid,
        pattern=GRID_PATTERN,
        rename={"text": {"yes": "aye"}},
        keep={"text": "aye", "session": [1, 2]},
        drop=["*/a_2.wav", {"speaker": "b", "session": "1"}, "*.mp3"],
    )
    assert {name: u.text for name, u in utterances_of(corpus).items()} == {
        "yes/a_1.wav": "aye",
        "yes/b_2.wav": "aye",
    }
    assert "drop names *.mp3, which matches nothing" in said(corpus)
    assert list(open_corpus(grid, pattern=GRID_PATTERN, drop={"speaker": ["a"]}).speakers) == ["b"]


def test_an_emptied_session_is_counted_and_later_ones_move_up(grid):
    save(grid / "no/a_2.wav", np.zeros(1000))
    corpus = open_corpus(grid, pattern=GRID_PATTERN, drop=["yes/a_2.wav"])
    assert sessions_of(corpus) == {"a": ["1", "3"], "b": ["1", "2", "3"]}
    assert "No clip is left of 1 session, so later ones move up: a/2" in said(corpus)
    assert "from 2 to 3 sessions" in said(corpus)


def test_odd_speakers_keep_their_spelling(tmp_path):
    record(
        tmp_path,
        *(f"{name}/1/x.wav" for name in ("007", "7", "NA", "1e3", unicodedata.normalize("NFD", "Zoë"))),
    )
    assert set(open_corpus(tmp_path).speakers) == {"007", "7", "NA", "1e3", "Zoë"}


REGIONS = ("north/S1", "north/S2", "south/S1", "south/S2")


def test_one_name_under_two_folders_is_never_silent(tmp_path):
    record(tmp_path, *(f"{folder}/1/{clip}.wav" for folder in REGIONS for clip in "xy"))
    (caveat,) = open_corpus(tmp_path, pattern="*/{speaker}/{session}/*").caveats
    assert "north/S1 and south/S1 were read as one speaker (2 such names" in caveat
    apart = open_corpus(tmp_path, pattern="{speaker.1}/{speaker.2}/{session}/*")
    assert (list(apart.speakers), apart.caveats) == (["north-S1", "north-S2", "south-S1", "south-S2"], ())
    assert open_corpus(tmp_path, pattern="{session}/{speaker}/*/*").caveats == ()


def test_regions_taken_for_speakers_are_never_silent(tmp_path):
    record(tmp_path, *(f"{folder}/{clip}.wav" for folder in REGIONS for clip in "xy"))
    assert "one folder deeper" in open_corpus(tmp_path).caveats[0]
    assert open_corpus(tmp_path, pattern="{speaker}/{session}/*").caveats == ()


def test_the_default_pattern_on_an4_is_never_silent(data):
    (caveat,) = open_corpus(data / "an4/wav").caveats
    assert "an4_clstk with 74, an4test_clstk with 10" in caveat
    assert '--pattern "*/{speaker}/*"' in caveat
    mended = open_corpus(data / "an4/wav", pattern="*/{speaker}/*", transcripts="etc/*.transcription")
    assert (len(mended.speakers), mended.caveats) == (84, ())
    assert all(clip.utterance.text for clip in mended.clips())
    assert utterances_of(mended)["an4_clstk/fash/an251-fash-b.flac"].text == "YES"


@pytest.mark.parametrize(
    ("name", "shape"), [("dev/a/1/x.wav", "*/*/*/*.wav"), ("go left/Zoë_2-b.flac", "*/*_*-*.flac")]
)
def test_a_pattern_that_fits_nothing_is_given_one_to_start_from(tmp_path, name, shape):
    with pytest.raises(InputError) as refusal:
        open_corpus(record(tmp_path, name))
    assert f'--pattern "{shape}"' in str(refusal.value)
    assert open_corpus(tmp_path, pattern=shape.replace("*", "{speaker}", 1)).speakers


def test_a_mistyped_path_is_offered_its_neighbour(tmp_path):
    with pytest.raises(InputError, match='Did you mean "recordings"'):
        open_corpus(record(tmp_path, "recordings/a/1/x.wav") / "recording")


def test_librispeech_needs_no_pattern(data):
    corpus = open_corpus(data / "librispeech/test-clean")
    assert (len(corpus.speakers), sum(map(len, corpus.speakers.values())), corpus.caveats) == (40, 87, ())
    assert "steady" not in said(corpus)


def test_pseudo_sessions_share_out_the_words_and_say_so(grid):
    corpus = open_corpus(grid, 3, pattern="{text}/{speaker}_*")
    assert sessions_of(corpus) == {"a": ["1", "2", "3"], "b": ["1", "2", "3"]}
    assert all([clip.utterance.text for clip in session] == ["no", "yes"] for session in corpus.speakers["a"])
    assert sorted(utterances_of(corpus)) == GRID
    assert "optimistic" in corpus.caveats[0]
    assert "pseudo_sessions" in said(open_corpus(grid, pattern="{text}/{speaker}_*"))


def test_a_rerun_decodes_nothing_and_an_edit_changes_one_digest(grid, decoded):
    before = list(open_corpus(grid, pattern=GRID_PATTERN).clips())
    decoded.clear()
    assert list(open_corpus(grid, pattern=GRID_PATTERN).clips()) == before
    assert decoded == []
    save(grid / "edited.tmp", sound("other"), format="WAV").replace(grid / "no/a_2.wav")
    after = open_corpus(grid, pattern=GRID_PATTERN).clips()
    assert [new.utterance.id for old, new in zip(before, after, strict=True) if old != new] == ["no/a_2.wav"]


def test_a_corpus_past_the_limit_is_refused_before_decoding(grid, decoded, monkeypatch):
    monkeypatch.setattr(opening, "MOST_UTTERANCES", 10)
    with pytest.raises(InputError, match="12 utterances; the limit is 10"):
        open_corpus(grid, pattern=GRID_PATTERN)
    assert decoded == []


class Database(CorpusSource):
    rows: ClassVar[dict] = {}

    def utterances(self, note):
        return [Utterance(name, "a") for name in self.rows]

    def read(self, utterance):
        return Recording(self.rows[utterance.id], 8000)


def test_clips_that_come_from_no_file_are_checked_afresh(monkeypatch):
    digests = set()
    for seed in (1, 2):
        monkeypatch.setitem(Database.rows, "x", sound(seed))
        digests.add(next(open_corpus("database", plugins=[Database]).clips()).digest)
    assert len(digests) == 2
