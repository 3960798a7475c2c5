"""HMMs of noises, which may stand between words."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Background, Condition, Floats, Ints, Setting, Speech, Unsuitable
from adaptbench.base import owners
from adaptbench.data import Words
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.hmm_start import FIRST_STAY, NOISE_PENALTY, NOISE_STATES, SILENCES
from adaptbench_plugins.models.stereo_data import NOISE, StereoData, clustered, likeliest


class NoiseModels(Hmm):
    """`hmm`, with three-state HMMs of noises that may stand before, between and after words.

    The training speech is used twice: as it is, and with `noise` added. Each noise that falls in a
    pause is written into its transcript, as one of `kinds` labels. Then all HMMs are trained; the
    transcripts are relabelled by an alignment in which any noise is optional at any pause; and the HMMs
    are trained again. That lets a noise change its kind, and finds the corpus's own breaths and knocks.
    Source: Salvi's lecture "Adaptation and Environmental Robustness" (KTH, 2016). Noises that the
    corpus's own transcripts label, as `[cough]`, go through the same loop.

    A frame is either speech or noise, so a noise over a word is not explained: see `decomposition`.
    """

    noise: Condition = NOISE
    kinds: int = Field(3, ge=1, le=32, description="The most noise HMMs.")
    relabellings: int = Field(1, ge=0, le=20, description="Rounds of relabelling and retraining.")
    penalty: float = Field(
        NOISE_PENALTY, ge=0, le=1000, description="Taken from a path's log score for each of these noises."
    )

    def check(self, setting: Setting) -> None:
        super().check(setting)
        StereoData.check(self.noise, setting)

    def train(self, background: Background) -> HmmSet:
        plain = HmmSet.required(background.trained(Hmm(**{key: vars(self)[key] for key in Hmm.model_fields})))
        stereo = StereoData.of(self.noise, background)
        model, labels = self.introduced(plain, stereo, background.rng("noise models"))
        spoken = Speech.join([stereo.clean, stereo.noisy])
        model = self.converged(model, Speech.join([stereo.clean, replace(stereo.noisy, labels=labels)]))
        for _ in range(self.relabellings):
            model = self.converged(model, relabelled(model, spoken))
        return model

    def introduced(
        self, plain: HmmSet, stereo: StereoData, rng: np.random.Generator
    ) -> tuple[HmmSet, tuple[Words, ...]]:
        """`plain` with a first HMM for each kind of noise, and the noisy speech's transcripts with noises."""
        spans, words_before = _noises_in_pauses(plain, stereo)
        events = [stereo.noisy.frames[first:end] for first, end in spans]
        averages = np.array([event.mean(axis=0) for event in events])
        kinds = likeliest(clustered(averages, self.kinds, plain.gaussians, rng), averages)
        names = [f"<noise-{kind + 1}>" for kind in kinds]
        model = plain
        for name in sorted(set(names)):
            own = [
                np.array_split(each, NOISE_STATES)
                for each, its in zip(events, names, strict=True)
                if its == name
            ]
            states = [self._state(np.concatenate(parts), plain, rng) for parts in zip(*own, strict=True)]
            model = _with_filler(model, name, states, -self.penalty)
        labels = [list(words) for words in relabelled(plain, stereo.clean).labels or ()]
        utterances = owners(stereo.clean.features.offsets)[spans[:, 0]]
        for utterance, place, name in reversed(list(zip(utterances, words_before, names, strict=True))):
            labels[utterance].insert(place, name)
        return model, tuple(map(tuple, labels))

    def _state(self, frames: Floats, plain: HmmSet, rng: np.random.Generator) -> Gaussians:
        count = min(self.components, max(1, len(frames) // self.frames_per_component))
        return clustered(frames, count, plain.gaussians, rng)


def relabelled(model: HmmSet, speech: Speech) -> Speech:
    """The speech with its words, and with the noises that its best alignment puts between them."""
    labels: list[list[str]] = [[] for _ in range(len(speech))]
    for utterance, name, _, _ in model.segments(speech):
        if name not in SILENCES:
            labels[utterance].append(name)
    pairs = zip(labels, speech.labels or (), strict=True)
    return replace(speech, labels=tuple(tuple(found) or said for found, said in pairs))


def _noises_in_pauses(plain: HmmSet, stereo: StereoData) -> tuple[Ints, Ints]:
    """Each noise's first and end row, and how many labels of its utterance come before it."""
    features = stereo.clean.features
    audible, free = np.flatnonzero(features.audible), stereo.swamped.copy()
    starts = []
    for _, name, first, end in plain.segments(stereo.clean):
        if name not in SILENCES:
            free[audible[first] : audible[end - 1] + 1] = False
            starts.append(audible[first])
    utterances = owners(features.offsets)
    spans = np.flatnonzero(np.diff(free * (utterances + 1), prepend=0, append=0))
    spans = np.stack([spans[:-1], spans[1:]], axis=1)
    spans = spans[free[spans[:, 0]] & (spans[:, 1] - spans[:, 0] >= NOISE_STATES)]
    if not len(spans):
        raise Unsuitable(
            "No noise fell in a pause of the training speech. If the clips are trimmed, give them pauses: "
            'a faint `noise` condition with `pad_seconds` and on = ["background", "adapt", "test"].'
        )
    before = np.searchsorted(starts, [features.offsets[utterances[spans[:, 0]]], spans[:, 0]])
    return spans, before[1] - before[0]


def _with_filler(model: HmmSet, name: str, states: list[Gaussians], weight: float) -> HmmSet:
    old, topology = model.gaussians, model.topology
    parts = [old, *(state.with_covariance_type(old.covariance) for state in states)]
    added = len(topology) + np.repeat(np.arange(len(states)), [len(state) for state in states])
    gaussians = Gaussians(
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.means for part in parts]),
        np.concatenate([part.covariances for part in parts]),
        old.floor,
        np.concatenate([np.asarray(old.mixtures), added]),
    )
    topology = topology.with_filler(name, len(states), weight)
    stay = np.append(model.stay, np.full(len(states), FIRST_STAY))
    return replace(model, gaussians=gaussians, topology=topology, stay=stay)
