import hashlib
import subprocess
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from click.testing import CliRunner

from adaptbench import InputError
from adaptbench.cli import main
from adaptbench.data.corpus import downloads
from adaptbench_plugins.corpora.public import An4, ArabicCommands, Fsdd, LibrispeechTestClean, Speechocean762
from corpus_files import open_corpus, record, save, sessions_of, sound, utterances_of, write


def corpus_command(*arguments):
    return CliRunner().invoke(main, ["corpus", *map(str, arguments)], catch_exceptions=False)


def test_inspect_shows_sessions_in_order_with_durations_and_rates(tmp_path):
    record(tmp_path, "[bold]/s10/x.wav", "[bold]/s2/x.wav", "[bold]/s2/y.wav", "007/s1/x.wav")
    result = corpus_command("inspect", tmp_path, "--jobs", 0)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert "2 speakers, 3 sessions, 4 usable clips" in lines[0]
    assert {"Rates 8000 Hz (4 clips)", "[bold] 3 0.8 s s2 (2), s10 (1)", "007 1 0.2 s s1 (1)"} <= set(lines)


def test_inspect_shows_every_problem_at_once_from_worker_processes(tmp_path):
    record(tmp_path, "a/3-4-2021/x.wav")
    save(tmp_path / "a/3-4-2021/stereo.wav", np.c_[sound(1), sound(2)])
    (tmp_path / "a/3-4-2021/empty.wav").touch()
    result = corpus_command("inspect", tmp_path, "--jobs", 1)
    assert result.exit_code == 2
    for part in ("stereo.wav", "channel = 0", "empty.wav", "day-first", "1 speaker"):
        assert part in result.stdout


def test_inspect_applies_a_suites_table(tmp_path):
    record(tmp_path, "audio/a/1/x.wav", "audio/b/1/x.wav")
    suite = write(tmp_path / "suite.toml", '[corpus]\npath = "audio"\ndrop = { speaker = ["a"] }\n')
    assert "1 speaker," in corpus_command("inspect", suite, "--jobs", 0).stdout
    assert "2 speakers," in corpus_command("inspect", suite, "--jobs", 0, "--set", "corpus.drop=[]").stdout


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.archive
        self.server.requests += 1
        self.send_response(404 if self.path == "/missing" else 200)
        if self.path != "/unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        altered = body[:-6] + bytes([body[-6] ^ 1]) + body[-5:]
        if self.path == "/stalled":
            self.rfile.read()  # until the client gives up
            return
        self.wfile.write(
            {"/cut": body[:1000], "/altered": altered, "/page": b"<p>".ljust(len(body))}.get(self.path, body)
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTBENCH_CORPORA", str(tmp_path / "corpora"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def publish(server, tmp_path, monkeypatch, source, commit=None):
    """Serve a small archive in the source's layout, and point the source at it."""
    download, folder = source.download, tmp_path / "published"
    if download.sha256:
        write(record(folder, "1/7/1-7-0.flac", "2/8/2-8-0.flac") / "1/7/1-7.trans.txt", "1-7-0 HELLO\n")
    else:
        record(folder, "0_a_1.wav", "0_a_2.wav")
    headers = {"comment": commit or download.commit} if download.commit else {}
    with tarfile.open(tmp_path / "archive.tar.gz", "w:gz", pax_headers=headers) as tar:
        tar.add(folder, download.inside)
    server.archive = (tmp_path / "archive.tar.gz").read_bytes()
    checksum = download.sha256 and hashlib.sha256(server.archive).hexdigest()
    monkeypatch.setattr(
        source, "download", replace(download, url=f"{server.url}/whole", sha256=checksum, recordings=2)
    )


def test_a_fetched_corpus_opens_by_name_and_is_fetched_once(server, tmp_path, monkeypatch):
    publish(server, tmp_path, monkeypatch, LibrispeechTestClean)
    with pytest.raises(InputError, match="adaptbench corpus fetch librispeech-test-clean"):
        open_corpus("librispeech-test-clean")
    for _ in range(2):
        result = corpus_command("fetch", "librispeech-test-clean")
        assert (result.exit_code, server.requests) == (0, 1)
    assert "CC BY 4.0" in result.stderr and "346 MB" in result.stderr
    assert utterances_of(open_corpus("librispeech-test-clean"))["1/7/1-7-0.flac"].text == "HELLO"
    assert "librispeech-test-clean fetched" in " ".join(corpus_command("fetch").stdout.split())


@pytest.mark.parametrize("source", [Fsdd, LibrispeechTestClean])
@pytest.mark.parametrize("fault", ["cut", "altered", "page", "missing"])
def test_a_broken_download_leaves_nothing_and_can_be_tried_again(
    server, tmp_path, monkeypatch, source, fault
):
    publish(server, tmp_path, monkeypatch, source)
    result = corpus_command("fetch", source.name, "--from", f"{server.url}/{fault}")
    assert (result.exit_code, list((tmp_path / "corpora").iterdir())) == (2, [])
    assert "again" in result.stderr
    assert corpus_command("fetch", source.name, "--from", f"{server.url}/unsized").exit_code == 0


def test_a_stalled_download_is_given_up(server, tmp_path, monkeypatch):
    publish(server, tmp_path, monkeypatch, Fsdd)
    monkeypatch.setattr(downloads, "STALL_SECONDS", 0.2)
    result = corpus_command("fetch", "fsdd", "--from", f"{server.url}/stalled")
    assert (result.exit_code, list((tmp_path / "corpora").iterdir())) == (2, [])
    assert "timed out" in result.stderr


def test_speechocean_is_read_from_its_two_kaldi_directories(server, tmp_path, monkeypatch):
    folder, download = tmp_path / "published", replace(Speechocean762.download, recordings=2)
    for part, speaker in {"train": "0001", "test": "0003"}.items():
        record(folder, file := f"WAVE/SPEAKER{speaker}/0{speaker}0011.WAV")
        for name, value in {"wav.scp": file, "utt2spk": speaker, "text": "WE CALL IT"}.items():
            write(folder / part / name, f"0{speaker}0011\t{value}\n")
        write(folder / part / "spk2age", f"{speaker}\t6\n")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz", pax_headers={"comment": download.commit}) as tar:
        tar.add(folder, download.inside)
    monkeypatch.setattr(Speechocean762, "download", download)
    assert corpus_command("fetch", "speechocean762", "--from", tmp_path / "a.tar.gz").exit_code == 0
    found = utterances_of(open_corpus("speechocean762"))["000030011"]
    assert (found.speaker, found.session, found.text) == ("0003", "", "WE CALL IT")
    assert found.extra == {"age": "6", "part": "test"}


def test_an_archive_of_another_commit_or_with_files_missing_is_refused(server, tmp_path, monkeypatch):
    publish(server, tmp_path, monkeypatch, Fsdd, commit="0" * 40)
    assert "not of commit 26eb9aaf" in corpus_command("fetch", "fsdd").stderr
    publish(server, tmp_path, monkeypatch, Fsdd)
    monkeypatch.setattr(Fsdd, "download", replace(Fsdd.download, recordings=3))
    assert "2 of 3 recordings" in corpus_command("fetch", "fsdd").stderr


def test_an_archive_on_disk_needs_no_network(server, tmp_path, monkeypatch):
    publish(server, tmp_path, monkeypatch, Fsdd)
    assert corpus_command("fetch", "fsdd", "--from", tmp_path / "archive.tar.gz").exit_code == 0
    assert (sessions_of(open_corpus("fsdd")), server.requests) == ({"a": ["1", "2"]}, 0)
    assert 'Did you mean "fsdd"' in corpus_command("fetch", "fsd").stderr


def test_an_archive_writes_nothing_outside_its_folder(server, tmp_path):
    with tarfile.open(tmp_path / "odd.tar.gz", "w:gz", pax_headers={"comment": Fsdd.download.commit}) as tar:
        tar.add(write(tmp_path / "note.txt", "hello"), "../../stray.txt")
    assert "lies outside" in corpus_command("fetch", "fsdd", "--from", tmp_path / "odd.tar.gz").stderr
    assert list((tmp_path / "corpora").iterdir()) == []


@pytest.mark.parametrize(
    ("source", "name", "labels"),
    [
        (ArabicCommands, "dataset/zoom in/00000003_NO_07.wav", ("00000003", "07", "zoom in")),
        (Fsdd, "recordings/4_theo_12.wav", ("theo", "12", "4")),
        (An4, "wav/an4_clstk/fash/an251-fash-b.wav", ("fash", "", "YES")),
    ],
)
def test_an_archive_made_by_git_unpacks_to_the_published_layout(tmp_path, monkeypatch, source, name, labels):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path / "repository", text=True)

    write(record(tmp_path / "repository", name) / "etc/an4_train.transcription", "YES (an251-fash-b)\n")
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "--no-gpg-sign", "--message", "Publish")
    top = source.download.inside.partition("/")[0]
    git("archive", f"--prefix={top}/", "--output=../archive.tar.gz", "HEAD")
    ours = replace(source.download, commit=git("rev-parse", "HEAD").strip(), recordings=1)
    monkeypatch.setattr(source, "download", ours)
    monkeypatch.setenv("ADAPTBENCH_CORPORA", str(tmp_path / "corpora"))

    assert corpus_command("fetch", source.name, "--from", tmp_path / "archive.tar.gz").exit_code == 0
    (utterance,) = utterances_of(open_corpus(source.name)).values()
    assert (utterance.speaker, utterance.session, utterance.text) == labels
