"""Runs with planted results: each frame names its speaker, and the scorer is told how well to do."""

import numpy as np

from adaptbench import (
    Adaptation,
    Condition,
    CorpusSource,
    Extractor,
    Recording,
    Scorer,
    Speaker,
    Utterance,
    seeded,
)
from adaptbench_plugins.models.gmm import Gmm
from small_runs import run

SPEAKER, UTTERANCE, HANDICAP = COLUMNS = range(3)
AWKWARD_SPEAKERS = ("007", "7", "NA", "1e3", "Zoë")
AWKWARD_LABELS = (
    "<script>alert(1)</script>",
    "=1+1",
    "a_b&c",
    "[bold]",
    "../x",
    "_$x^2$ 50%|#{~}\\",
    '"007"',
)


class Named(CorpusSource):
    names: tuple[str, ...] = tuple(f"p{number:02}" for number in range(14))
    sessions: int = 3
    takes: int = 6

    def utterances(self, note):
        return [
            Utterance(f"{speaker}-{session}-{take}", self.names[speaker], str(session))
            for speaker, session, take in np.ndindex(len(self.names), self.sessions, self.takes)
        ]

    def promise(self, utterance):
        return 8000, 0.1

    def read(self, utterance):
        speaker, session, take = map(int, utterance.id.split("-"))
        frames = np.tile([speaker, (speaker * 10 + session) * 100 + take, 0], (20, 1))
        return Recording(frames.ravel().astype(np.float32), 8000)


class Unpack(Extractor):
    def process_utterance(self, samples, rate):
        return samples.reshape(-1, len(COLUMNS))


class Handicap(Condition):
    """Takes a tenth from the scorer's gap for each decibel below 20."""

    snr_db: float = 10

    def corrupt_audio(self, audio, draws):
        samples = audio.samples.copy()
        samples[0, HANDICAP :: len(COLUMNS)] = (20 - self.snr_db) / 10
        return audio.with_samples(samples)


class Remember(Adaptation):
    """The model's mean holds the speaker's number and the step. The state grows with each session."""

    def update(self, speaker, session, context):
        step = 0 if speaker.state is None else len(speaker.state)
        means = np.array([[session.frames[0, SPEAKER], step, 0]], float)
        return Speaker(context.model.with_means(means), np.zeros(step + 1))


class Planted(Scorer):
    """Unit normal noise; a target trial gains `gap`, and `gain` for each session adapted on."""

    gap: float = 2
    gain: float = 0
    luck: int = 0
    friends: int | None = None
    """If given, only every third speaker from this one on gets the gap."""
    fragile: bool = False

    def score(self, speakers, tests, context):
        tags = tests.frames[tests.features.offsets[:-1]]
        if self.fragile and tags[:, HANDICAP].any():
            raise RuntimeError("<b>too noisy</b>")
        owners, steps, _ = (
            np.array([each.model.gaussians.means[0] for each in speakers]).round().astype(int).T
        )
        noise = [seeded("luck", self.luck, int(tag)).normal(size=40)[owners] for tag in tags[:, UTTERANCE]]
        gaps = self.gap + self.gain * steps
        if self.friends is not None:
            gaps *= owners % 3 == self.friends
        return np.transpose(noise) + (owners[:, None] == tags[:, SPEAKER]) * (
            gaps[:, None] - tags[:, HANDICAP]
        )


def planted_run(folder, scorings, corpus=(), protocol=(), **tables):
    """`scorings` has the parameters of `Planted` under each label, or else a chain."""
    suite = {
        "corpus": {"use": Named, **dict(corpus)},
        "protocol": {"background": 2, **dict(protocol)},
        "conditions": {"clean": [], "noisy": Handicap},
        "frontends": {"tags": Unpack},
        "models": {"gmm": Gmm(components=1, iterations=1)},
        "adaptations": {"remember": Remember},
        "scorings": {
            label: each if isinstance(each, list) else {"use": Planted, **each}
            for label, each in scorings.items()
        },
        **tables,
    }
    return run(suite, folder)
