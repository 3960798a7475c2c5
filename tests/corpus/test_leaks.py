"""Neither one person nor one recording is ever in two roles."""

import re
import tomllib

import numpy as np
import pytest
import soundfile
import soxr

from adaptbench import InputError
from adaptbench_plugins.corpora.synthetic import Synthetic
from corpus_files import open_corpus, record, said, save, sessions_of, sound, utterances_of, write
from small_runs import adaptbench_command, run, small_suite, without_html, write_corpus


def listed(folder, form, speakers):
    """A corpus in which each of these speakers has one clip."""
    record(folder, *(f"{name}/1/x.wav" for name in speakers))
    if form == "table":
        return write(folder / "t.csv", "path,speaker\n" + "".join(f"{n}/1/x.wav,{n}\n" for n in speakers))
    if form == "kaldi":
        write(folder / "wav.scp", "".join(f"{name}-0 {name}/1/x.wav\n" for name in speakers))
        write(folder / "utt2spk", "".join(f"{name}-0 {name}\n" for name in speakers))
    return folder


def remedy(refusal):
    """The options that a refusal advises."""
    if pattern := re.search(r'--pattern "(.*?)"', str(refusal.value)):
        return {"pattern": pattern[1]}
    return tomllib.loads(str(refusal.value).splitlines()[-1])


@pytest.mark.parametrize("form", ["folder", "table", "kaldi"])
@pytest.mark.parametrize(
    ("layout", "people"),
    [
        ("lbi-{0}-{0}0{1}", ["11", "12"]),
        ("train_clean_{0}_{1}", ["11", "12"]),
        ("{0}-1zcIwhmde-{1}", ["id10001", "id10002"]),
        ("{0}_day{1}", ["ann_lee", "bob"]),
        ("{0}_200{1}", ["AnnLee", "Bob"]),
        ("{0}-{1}", ["ann", "bob-lee", "s3", "tom"]),
    ],
)
def test_names_of_one_persons_sessions_are_refused_with_advice_that_works(tmp_path, form, layout, people):
    path = listed(tmp_path, form, [layout.format(person, session) for person in people for session in (1, 2)])
    with pytest.raises(InputError, match="both sides of a split") as refusal:
        open_corpus(path)
    mended = open_corpus(path, **remedy(refusal))
    assert {name: sum(map(len, own)) for name, own in mended.speakers.items()} == dict.fromkeys(people, 2)
    assert len(open_corpus(path, distinct_speakers=True).speakers) == 2 * len(people)


@pytest.mark.parametrize(
    "speakers", [["2021-001", "2021-002"], ["m_1", "m_2", "f_1", "f_2"], ["007", "7"], ["spk_1", "spk_2"]]
)
def test_ordinary_names_are_other_people(tmp_path, speakers):
    assert len(open_corpus(listed(tmp_path, "table", speakers)).speakers) == len(speakers)


@pytest.mark.parametrize("names", [("s3", "S3"), ("3", "3.0"), ("Ann Lee", "annlee")])
def test_names_that_differ_only_in_spelling_are_refused_until_joined(tmp_path, names):
    record(tmp_path, "1.wav", "2.wav")
    table = write(tmp_path / "t.csv", "path,speaker\n1.wav,{}\n2.wav,{}\n".format(*names))
    with pytest.raises(InputError, match="differ only in spelling") as refusal:
        open_corpus(table)
    assert len(open_corpus(table, **remedy(refusal)).speakers) == 1


@pytest.mark.parametrize(
    ("copy", "tied"), [("sp0.9-{}", True), ("sp1.1-{}", False), ("{}_sp0.9", False), ("slow{}", True)]
)
def test_an_augmented_copy_joins_its_originals_speaker_and_session(tmp_path, copy, tied):
    rows = [
        (form.format(f"ann-{take}"), form.format("ann"), f"ann-{take}")
        for take in "12"
        for form in ("{}", copy)
    ]
    record(tmp_path, *(f"{name}.wav" for name, _, _ in rows))
    write(tmp_path / "wav.scp", "".join(f"{name} {name}.wav\n" for name, _, _ in rows))
    write(tmp_path / "utt2spk", "".join(f"{name} {speaker}\n" for name, speaker, _ in rows))
    if tied:
        write(tmp_path / "utt2uniq", "".join(f"{name} {origin}\n" for name, _, origin in rows))
    corpus = open_corpus(tmp_path)
    assert sessions_of(corpus) == {"ann": ["ann-1", "ann-2"]} and len(utterances_of(corpus)) == 4
    with pytest.raises(InputError, match="has the same origin as"):
        open_corpus(tmp_path, pseudo_sessions=4)


COPIES = {
    "exact.wav": lambda path, samples: save(path, samples),
    "quiet.wav": lambda path, samples: save(path, -0.2 * samples),
    "coded.mp3": lambda path, samples: save(path, np.r_[np.zeros(1105), 0.9 * samples]),
    "coded.ogg": lambda path, samples: save(path, samples, subtype="OPUS"),
    "cut.flac": lambda path, samples: save(path, samples[len(samples) // 5 + 3 :]),
    "finer.wav": lambda path, samples: save(path, soxr.resample(samples, 8000, 44100), 44100),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_in_another_session_is_refused_and_only_it(tmp_path, name):
    voices = Synthetic(speakers=2, sessions=2, takes=3)
    for number, each in enumerate(voices.utterances(print)):
        save(tmp_path / f"{each.speaker}/{each.session}/{number}.wav", voices.read(each).data)
    original = min(tmp_path.glob("*/*/0.wav"))
    COPIES[name](tmp_path / "z/1" / name, soundfile.read(original)[0])
    with pytest.raises(InputError, match="two roles") as refusal:
        open_corpus(tmp_path)
    assert remedy(refusal) == {"drop": [f"z/1/{name}"]}
    assert len(utterances_of(open_corpus(tmp_path, copies="drop"))) == number + 1
    assert "may be optimistic" in open_corpus(tmp_path, copies="keep").caveats[-1]


def test_copies_of_real_words_are_found_among_other_takes(tmp_path, data):
    files = sorted(data.glob("arabic-commands/five/0000001*"))
    rows = [f"{file},{file.name[:8]},{file.stem[-2:]}" for file in files]
    for number, (name, make) in enumerate(COPIES.items()):
        make(tmp_path / name, soundfile.read(files[17 * number])[0])
        rows.append(f"{name},z,1")
    with pytest.raises(InputError) as refusal:
        open_corpus(write(tmp_path / "t.csv", "\n".join(["path,speaker,session", *rows])))
    assert sorted(remedy(refusal)["drop"]) == sorted(COPIES)


def test_takes_of_one_tone_and_speech_over_one_noise_are_no_copies(tmp_path):
    rng, tone = np.random.default_rng(1), 0.3 * np.sin(0.3 * np.arange(8000)) * np.hanning(8000)
    for number in range(3):
        save(tmp_path / f"tone/{number}/x.wav", tone + rng.normal(0, 0.002, 8000))
        save(
            tmp_path / f"noise/{number}/x.wav",
            sound("noise", 2) / 2 + np.r_[np.zeros(8000), sound(number, 1)],
        )
    assert len(utterances_of(open_corpus(tmp_path))) == 6


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("arabic-commands", "{text}/{speaker}_NO_{session}"),
        ("an4/wav", "*/{speaker}/{session}"),
        ("librispeech", "*/{speaker}/{session}/*"),
        ("speechocean762", "{speaker}/{session}"),
    ],
)
def test_no_honest_corpus_holds_a_copy(data, path, pattern):
    drop = ["test-clean-16k/*"] if path == "librispeech" else []
    assert "more than one name" not in said(open_corpus(data / path, pattern=pattern, drop=drop))


@pytest.mark.parametrize(
    ("second", "refused"),
    [("1,3,0,2", True), (",,0,2", True), ("1.9,4,0,2", False), ("1,3,1,2", False), ("1,3,0,1", False)],
)
def test_segments_may_overlap_only_at_their_margins_or_in_one_session(tmp_path, second, refused):
    save(tmp_path / "x.wav", np.c_[sound(1, 4), sound(2, 4)])
    table = write(
        tmp_path / "t.csv", f"path,speaker,start,end,channel,session\nx.wav,a,0,2,0,1\nx.wav,a,{second}"
    )
    if refused:
        with pytest.raises(InputError, match="overlaps"):
            open_corpus(table)
    else:
        assert len(utterances_of(open_corpus(table))) == 2


def test_a_background_that_names_a_tested_person_in_another_way_is_refused(tmp_path):
    corpus = write_corpus(tmp_path / "corpus")
    background = listed(tmp_path / "background", "folder", ["P2", "p3_day1", "p30"])
    with pytest.raises(InputError, match=r'drop = { speaker = \["P2", "p3_day1"\] }'):
        run(small_suite(corpus={"path": str(corpus)}, background={"path": str(background)}), tmp_path / "run")


def test_a_copy_in_a_separate_background_is_refused_but_not_one_within_it(tmp_path):
    corpus, background = write_corpus(tmp_path / "corpus"), tmp_path / "background"
    for name in "ab":
        save(background / name / "1/x.wav", sound(1, 1))
    save(background / "b/1/y.wav", 0.9 * soundfile.read(corpus / "p2/3/1.wav")[0])
    suite = small_suite(corpus={"path": str(corpus)}, background={"path": str(background)})
    with pytest.raises(
        InputError, match=r"(?s)to \[background\].*b/1/y.wav holds the same audio as p2/3/1.wav"
    ):
        run(suite, tmp_path / "run")
    with without_html():
        assert not run(suite, tmp_path / "run", set=['background.drop = ["b/1/y.wav"]']).failed


@pytest.mark.parametrize(
    ("copy", "more", "code"),
    [
        ("p2/1/copy.wav", "", 0),
        ("p3/2/copy.wav", "", 2),
        ("p2/1/copy.wav", "protocol.sessions = 9", 2),
        ("p2/1/copy.wav", 'background.path = "corpus"', 2),
    ],
)
def test_inspect_and_run_give_one_verdict(tmp_path, copy, more, code):
    corpus = write_corpus(tmp_path / "corpus")
    (corpus / copy).write_bytes((corpus / "p2/1/1.wav").read_bytes())
    suite = write(
        tmp_path / "s.toml", f'corpus.path = "corpus"\nfrontends.a = "mfcc"\nadaptations.a = "map"\n{more}'
    )
    assert adaptbench_command("run", suite, "--dry-run", "--jobs", 0).exit_code == code
    assert adaptbench_command("corpus", "inspect", suite, "--jobs", 0).exit_code == code
    assert adaptbench_command("corpus", "inspect", corpus, "--jobs", 0).exit_code == (0 if more else code)
