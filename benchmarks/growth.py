"""CPU time and memory of a whole run at one and ten times the size, along each way in which a job grows."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from adaptbench_plugins.corpora.synthetic import Synthetic
from benchmarks.timing import ADAPTBENCH, run_process

HEADER = ("Job", "Size", "CPU seconds", "Peak memory, MB", "Cache, MB")

_RATE = 8000
_SYSTEM = 'frontends.cmn = ["mfcc", "deltas", "vad", "cmn"]\nadaptations.map = "map"\n'
_NETWORK = """
task = "words"
corpus = {{ use = "synthetic", speakers = {count}, sessions = 2, takes = 4, words = 4, rate = 16000 }}
protocol.background = 0
frontends.audio = "waveform"
models.w2v = {{ use = "pretrained", source = "facebook/wav2vec2-base-960h", device = "cpu" }}
adaptations.robust = "robust-incremental"
scorings.greedy = "greedy"
"""


def _spoken(speakers: int, takes: int) -> dict[str, list[tuple[np.ndarray, str]]]:
    """Each speaker's digits, with their text."""
    source, clips = Synthetic(speakers=speakers, sessions=1, takes=takes, seed=2), {}
    for utterance in source.utterances(print):
        clips.setdefault(utterance.speaker, []).append((source.read(utterance).data, utterance.text))
    return clips


def _long_utterances(task: str) -> Callable[[Path, int], str]:
    """Two speakers each adapt on one utterance of so many seconds."""

    def suite(folder: Path, seconds: int) -> str:
        rows, rng = ["path,speaker,session,text"], np.random.default_rng(0)
        for speaker, clips in _spoken(2, 40).items():
            count = round(seconds * _RATE / np.mean([len(samples) for samples, _ in clips[20:]]))
            long = [clips[number] for number in rng.integers(20, 40, count)]
            sessions = [clips[:10]] * (task == "verification") + [long, clips[10:20]]
            for number, session in enumerate(sessions):
                name, text = f"long{speaker}-{number}.wav", " ".join(text for _, text in session)
                soundfile.write(folder / name, np.concatenate([samples for samples, _ in session]), _RATE)
                rows.append(f"{name},long{speaker},{number},{text}")
        (folder / "corpus.csv").write_text("\n".join(rows))
        return (
            f'task = "{task}"\ncorpus.path = "corpus.csv"\nprotocol.test = 1\n'
            'background = { use = "synthetic", speakers = 10, sessions = 1, words = 2 }\n' + _SYSTEM
        )

    return suite


def _segments_of_one_mp3(folder: Path, minutes: int) -> str:
    rng, count = np.random.default_rng(0), minutes * 20
    with soundfile.SoundFile(folder / "long.mp3", "w", _RATE, 1) as file:
        for _ in range(count):
            level = np.interp(np.linspace(0, 11, 3 * _RATE), np.arange(12), rng.random(12) ** 3)
            file.write(level * rng.normal(0, 0.1, 3 * _RATE))
    rows = (f"long.mp3,s{n % 10},{n // 10 % 3},{3 * n},{3 * n + 2.9}" for n in range(count))
    (folder / "corpus.csv").write_text("\n".join(["path,speaker,session,start,end", *rows]))
    return 'corpus.path = "corpus.csv"\n' + _SYSTEM


def _sessions(folder: Path, count: int) -> str:
    return f'corpus = {{ use = "synthetic", speakers = 15, sessions = {count}, takes = 5 }}\n' + _SYSTEM


def _speakers(folder: Path, count: int) -> str:
    return f'corpus = {{ use = "synthetic", speakers = {count}, sessions = 5, takes = 11 }}\n' + _SYSTEM


def _triphones(folder: Path, count: int) -> str:
    """A word's letters stand for its phones."""
    words = {text for clips in _spoken(1, 20).values() for _, text in clips}
    (folder / "lexicon.txt").write_text("".join(f"{word} {' '.join(word)}\n" for word in words))
    return (
        f'task = "words"\ncorpus = {{ use = "synthetic", speakers = {count}, sessions = 2, words = 4 }}\n'
        'models.hmm = { use = "hmm", lexicon = "lexicon.txt" }\n' + _SYSTEM
    )


def _network(folder: Path, count: int) -> str:
    return _NETWORK.format(count=count)


_JOBS = {
    "Speakers": (_speakers, 100, "speakers"),
    "Words: adapting on one utterance": (_long_utterances("words"), 60, "s"),
    "Verification: adapting on one utterance": (_long_utterances("verification"), 60, "s"),
    "Segments of one MP3": (_segments_of_one_mp3, 5, "min"),
    "Sessions, with the default protocol": (_sessions, 10, "sessions"),
    "Triphones": (_triphones, 15, "speakers"),
    "Adapting wav2vec2": (_network, 2, "speakers"),
}


def rows() -> Iterator[tuple[str, ...]]:
    for job, (suite, size, unit) in _JOBS.items():
        for amount in (size, 10 * size):
            with TemporaryDirectory() as scratch:
                folder = Path(scratch)
                (folder / "job.toml").write_text(suite(folder, amount))
                done = run_process([*ADAPTBENCH, "run", "job.toml", "--jobs", "0"], folder, watch_memory=True)
                cached = sum(path.stat().st_size for path in folder.rglob("*.stage"))
            sizes = (f"{each / 1e6:,.0f}" for each in (done.peak_bytes, cached))
            yield job, f"{amount} {unit}", f"{done.cpu_seconds:.1f}", *sizes
