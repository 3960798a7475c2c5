import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptbench import InputError
from adaptbench.data import tidy
from adaptbench_plugins.corpora.table import Table
from corpus_files import content, open_corpus, record, said, save, sessions_of, sound, utterances_of, write

CLEAN = "path,speaker,session,text\nwav/1.wav,007,1,no way\nwav/2.wav,007,2,yes\nwav/3.wav,Zoë,1,yes\n"
EXCEL = (
    "\ufeffTakes, May;;;\r\n;;;\r\nPath;Speaker ; Session;Text;\r\nwav\\1.wav;007;1;no  way;\r\n;;;\r\n"
    '"wav\\2.wav"; 007 ;2;yes;\r\n\r\n.\\wav\\3.wav;Zoe\u0308;1;yes\r\n;;;\r\n'
)


@pytest.fixture
def folder(tmp_path):
    return record(tmp_path, *(f"wav/{number}.wav" for number in range(1, 6)))


@pytest.mark.parametrize(
    "text",
    [
        EXCEL,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("007,2", "007\u200e,\u00a02"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("path,speaker,session,text", "File name,Speaker ID,session_id,Transcript"),
        CLEAN.replace("wav/3", "path,speaker,session,text\nwav/3"),
    ],
)
def test_a_table_as_people_save_it_is_the_same_corpus(folder, text):
    clean = open_corpus(write(folder / "clean.csv", CLEAN))
    assert sessions_of(clean) == {"007": ["1", "2"], "Zoë": ["1"]}
    assert open_corpus(write(folder / "saved.csv", text)).speakers == clean.speakers


def test_labels_are_never_read_as_numbers_or_as_missing(folder):
    names = ["007", "7", "NA", "1e3", "Zoë"]
    rows = "".join(f"wav/{number}.wav,{name},1\n" for number, name in enumerate(names, 1))
    assert set(open_corpus(write(folder / "t.csv", "path,speaker,session\n" + rows)).speakers) == set(names)


@given(
    st.lists(st.text(st.characters(categories="LNPS") | st.just(" ")).map(tidy).filter(bool), min_size=1),
    st.sampled_from(",;\t"),
)
def test_any_label_survives_a_csv_writer(tmp_path_factory, labels, delimiter):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(f"{number}.wav", label, label) for number, label in enumerate(labels)]
        csv.writer(file, delimiter=delimiter).writerows([("path", "speaker", "text"), *rows])
    assert [(u.speaker, u.text) for u in Table(path=path).utterances(print)] == [(x, x) for x in labels]


def test_a_stray_quote_in_a_tsv_swallows_no_row(folder):
    table = write(folder / "t.tsv", 'path\tspeaker\ttext\nwav/1.wav\ta\t"Go on\nwav/2.wav\ta\tstop" it\n')
    assert [u.text for u in utterances_of(open_corpus(table)).values()] == ['"Go on', 'stop" it']


@pytest.mark.parametrize(
    "times",
    [
        "start;end\n0.5;1.25",
        "Start (s);End (s)\n0,5;1,25",
        "start;end\n0:00.5;00:00:01.25",
        "start;duration\n.5;.75",
    ],
)
def test_segments_and_channels_are_cut_exactly(tmp_path, times):
    save(tmp_path / "call.flac", np.c_[sound(1, 2), sound(2, 2)])
    heading, row = times.split("\n")
    text = f"path;speaker;channel;{heading}\ncall.flac;a;left;{row}\ncall.flac;b;1;{row}\n"
    corpus = open_corpus(write(tmp_path / "t.csv", text))
    np.testing.assert_array_equal(content(corpus, "call.flac@0.5-1.25#0"), sound(1, 2)[4000:10000])
    np.testing.assert_array_equal(content(corpus, "call.flac@0.5-1.25#1"), sound(2, 2)[4000:10000])


def test_other_columns_serve_keep_and_other_headings_can_be_named(folder):
    table = write(
        folder / "t.csv", "clip,who,date,Room\nwav/1.wav,a,2021-01-02,hall\nwav/2.wav,b,2021-01-01,car\n"
    )
    corpus = open_corpus(table, columns={"path": "clip", "speaker": "Who"}, keep={"room": "car"})
    assert sessions_of(corpus) == {"b": ["2021-01-01"]}


def test_an_id_column_names_utterances_only_if_it_tells_them_apart(folder):
    text = "id,path,speaker\nu1,wav/1.wav,a\nu2,wav/2.wav,a\n"
    assert list(utterances_of(open_corpus(write(folder / "t.csv", text)))) == ["u1", "u2"]
    repeated = write(folder / "t.csv", text.replace("u2", "u1"))
    assert list(utterances_of(open_corpus(repeated))) == ["wav/1.wav", "wav/2.wav"]


@pytest.mark.parametrize("cell", ["1200.5", "1200,5", "1,200.5", "1.200,5", "1 200,5", "1200.5 s", "20:00.5"])
def test_seconds_as_spreadsheets_write_them(tmp_path, cell):
    table = write(tmp_path / "t.csv", f"path;speaker;start\nx.wav;a;{cell}\n")
    assert Table(path=table).utterances(print)[0].start == 1200.5


def test_sessions_that_differ_only_in_padding_are_pointed_out(folder):
    table = write(folder / "t.csv", "path,speaker,session\nwav/1.wav,a,1\nwav/2.wav,a,01\n")
    assert 'different sessions: "01" and "1"' in said(open_corpus(table))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("path,talker\n", "it has path, talker"),
        ("path,speaker\n", "lists no utterances"),
        ("path,speaker,Speaker\nwav/1.wav,a,b\n", 'two columns "speaker"'),
        ("path,speaker\nwav/1.wav,a\nwav/2.wav,\nwav/3.wav\n", r"Line 3 \(like 4\) has no speaker"),
        ("path,speaker,session\nwav/1.wav,a,1\nwav/2.wav,a,\n", "Line 3 has no session"),
        ("path,speaker,session\nwav/1.wav,Lee, Ann,1\n", "Line 2 has more cells"),
        ('path,speaker\nwav/1.wav,"a\nwav/2.wav,b\n', "line 2: a quote is not closed"),
        ("path,speaker\nwav/1.wav,a\nwav/1.wav,b\n", "listed once; these are not: wav/1.wav"),
        ("path,speaker\nwav/9.wav,a\n", r"(?s)Cannot be opened.*wav.9\.wav"),
        ("path,speaker,start,end\nwav/1.wav,a,2,1\n", "ends before it starts"),
        ("path,speaker,start,end\nwav/1.wav,a,n/a,1\n", "an end but no start"),
        ("path,speaker\nwav/1.wav\0,a\n", "not UTF-8"),
        ("path,speaker,start,end\nwav/1.wav,a,0,250\n", "past the end of the file"),
        ('path,speaker,start\nwav/1.wav,a,"1,234"\n', "thousands or decimals"),
        ("path,speaker,start\nwav/1.wav,a,soon\n", '"soon" for a time'),
        ("path,speaker,channel\nwav/1.wav,a,phone\n", '"phone" for a channel'),
    ],
)
def test_a_bad_table_is_refused_with_its_line(folder, text, message):
    with pytest.raises(InputError, match=message):
        open_corpus(write(folder / "t.csv", text))


def test_other_encodings_and_workbooks_are_refused_with_the_remedy(folder):
    (folder / "t.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        open_corpus(folder / "t.csv")
    with pytest.raises(InputError, match="saved as CSV"):
        open_corpus(write(folder / "t.xlsx", "PK"))


def test_clips_of_one_day_are_one_session_and_sessions_of_one_clip_are_a_caveat(tmp_path):
    record(tmp_path, "1.wav", "2.wav", "3.wav")
    rows = "1.wav,a,2021-01-15 10:03:00\n2.wav,a,2021-01-15 10:04:00\n3.wav,a,2021-02-01T09:00\n"
    by_day = open_corpus(write(tmp_path / "t.csv", "path,speaker,date\n" + rows))
    assert sessions_of(by_day) == {"a": ["2021-01-15", "2021-02-01"]} and not by_day.caveats
    by_clip = open_corpus(write(tmp_path / "t.csv", "path,speaker,session\n" + rows))
    assert "optimistic" in by_clip.caveats[0]


def test_ids_do_not_say_where_absolute_paths_lead(tmp_path):
    record(tmp_path / "audio", "a/1.wav", "b/1.wav")
    rows = "".join(f"{tmp_path / 'audio' / name / '1.wav'},{name},1\n" for name in "ab")
    corpus = open_corpus(write(tmp_path / "lists" / "t.csv", "path,speaker,session\n" + rows))
    assert [clip.utterance.id for clip in corpus.clips()] == ["a/1.wav", "b/1.wav"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "audio_filepath,speaker,offset,duration\ntalk.wav,a,2.0,0.5"),
        ("t.csv", "path,speaker,Onset (s),Offset (s)\ntalk.wav,a,2,2.5"),
        ("t.csv", "path,speaker,start_ms,end_ms,duration\ntalk.wav,a,2000,2500,500"),
        ("t.csv", "path,speaker,start_sample,end_sample\ntalk.wav,a,16000,20000"),
        ("t.csv", "ID,duration,wav,start,stop,spk_id\nu,0.5,talk.wav,16000,20000,a"),
        ("t.csv", "ID,duration,wav,start,stop,spk_id\nu,3.0,$data_root/talk.wav,16000,20000,a"),
        ("t.csv", "ID,duration,wav,start,stop,spk_id\nu,0.5,talk.wav,2,2.5,a"),
        ("lists/t.json", '{"audio_filepath": "talk.wav", "offset": 2, "duration": 0.5, "label": "a"}\n'),
        ("t.json", '[{"path": "talk.wav", "start": 2, "end": 2.5, "speaker": "a"}]'),
        ("t.json", '{"u": {\n"wav": "{data_root}/talk.wav", "start": 16000, "stop": 20000, "spk_id": "a"}}'),
    ],
)
def test_a_segment_is_read_however_a_toolkit_writes_it(tmp_path, name, text):
    save(tmp_path / "talk.wav", sound(1, 3))
    corpus = open_corpus(write(tmp_path / name, text))
    ((clip,),) = corpus.speakers["a"]
    np.testing.assert_array_equal(content(corpus, clip.utterance.id), sound(1, 3)[16000:20000])


@pytest.mark.parametrize(
    ("heading", "row", "message", "remedy", "seconds"),
    [
        ("duration", "0.5", "longer than the duration", {"columns": {"duration": ""}}, 3),
        ("duration", "12", "shorter than the duration", {"columns": {"duration": ""}}, 3),
        ("start,end,duration", "0,1,2.2", "than the duration", {"columns": {"duration": ""}}, 1),
        (
            "cut_from,cut_to",
            "1,2",
            "looks like the time",
            {"columns": {"start": "cut_from", "end": "cut_to"}},
            1,
        ),
        ("stop_count", "1", "looks like the time", {"columns": {"start": ""}}, 3),
        ("start,end", "1000,2000", "time_unit", {"time_unit": "ms"}, 1),
    ],
)
def test_a_length_that_disagrees_is_refused_with_a_remedy(tmp_path, heading, row, message, remedy, seconds):
    save(tmp_path / "talk.wav", sound(1, 3))
    table = write(tmp_path / "t.csv", f"path,speaker,{heading}\ntalk.wav,a,{row}\n")
    with pytest.raises(InputError, match=message):
        open_corpus(table)
    assert next(open_corpus(table, **remedy).clips()).seconds == seconds


def test_common_voice_as_it_ships(tmp_path):
    record(tmp_path, "clips/1.mp3", "clips/2.mp3")
    rows = 'client_id\tpath\tsentence\tage\np\t1.mp3\t"Yes," he said, "no."\tteens\nq\t2.mp3\t"Go."\t\n'
    for path in (write(tmp_path / "validated.tsv", rows), tmp_path):
        found = [(u.id, u.speaker, u.text, u.extra) for u in utterances_of(open_corpus(path)).values()]
        assert found == [
            ("1.mp3", "p", '"Yes," he said, "no."', {"age": "teens"}),
            ("2.mp3", "q", '"Go."', {}),
        ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "file_name,transcription,speaker_id,age\nwav/1.wav,Go on,1.10,7\n"),
        ("metadata.jsonl", '{"file_name": "wav/1.wav", "sentence": "Go on", "speaker_id": 1.10, "age": 7}\n'),
        ("t.csv", "ID,duration,wav,spk_id,wrd,age\nu,0.25,wav/1.wav,1.10,Go on,7\n"),
        (
            "t.json",
            '{"audio_filepath": "wav/1.wav", "duration": null, "text": "Go on", "speaker": "1.10", "age": 7}',
        ),
    ],
)
def test_labels_from_hugging_face_speechbrain_and_nemo(folder, name, text):
    table = write(folder / name, text)
    (found,) = utterances_of(open_corpus(folder if name.startswith("metadata") else table)).values()
    assert (found.speaker, found.text, found.extra["age"]) == ("1.10", "Go on", "7")


def test_a_manifest_without_speakers_takes_them_from_its_paths(tmp_path):
    record(tmp_path, "dev/ann/1/x.wav", "dev/bob/2/x.wav")
    lines = "".join(f'{{"audio_filepath": "dev/{name}/x.wav"}}\n' for name in ("ann/1", "bob/2"))
    with pytest.raises(InputError, match="give a pattern"):
        open_corpus(manifest := write(tmp_path / "dev.json", lines))
    assert sessions_of(open_corpus(manifest, pattern="**/{speaker}/{session}/*")) == {
        "ann": ["1"],
        "bob": ["2"],
    }
    with pytest.raises(InputError, match="line 3, is not JSON"):
        open_corpus(write(manifest, lines + "{oops"))


def test_rare_labels_among_a_fixed_set_are_named(tmp_path):
    texts = [*"0123456789" * 6, "06", "99", "5wav"]
    record(tmp_path, *(f"{number}.wav" for number in range(len(texts))))
    rows = "".join(f"{number}.wav,a,{text}\n" for number, text in enumerate(texts))
    slips = '"06" (60.wav), "99" (61.wav), "5wav" (62.wav).'
    assert slips in said(open_corpus(write(tmp_path / "t.csv", "path,speaker,text\n" + rows)))
