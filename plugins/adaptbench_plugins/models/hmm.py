"""Hidden Markov models of words, trained from transcripts that have no time marks."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Background, Floats, InputPath, Ints, Model, Setting, Speech
from adaptbench.data import read_lexicon
from adaptbench.methods import Frames, Transcripts
from adaptbench.toolkit.gmm import Gaussians
from adaptbench.toolkit.hmm import AlignedFrames, GrammarKind, HmmSet
from adaptbench_plugins.models.hmm_context import in_context
from adaptbench_plugins.models.hmm_start import flat_start

_SPLIT_DEVIATIONS = 0.2


class Hmm(Model):
    """Left-to-right HMMs with a Gaussian mixture in each state, and models of short and long silence.

    Without a `lexicon` each word has its own HMM, with a state for about every 30 ms that it lasts.
    With one, words are built from three-state phones, and every pronunciation is allowed; a word that
    the lexicon lacks gets an HMM of its own. Only words in the training transcripts can be recognised.
    A label such as `[cough]` gets a noise HMM, which like silence may stand between any words.

    Training needs no time marks. It spreads each utterance's states evenly over its loud frames, gives
    the quiet ones to silence, and runs Baum-Welch (Rabiner, 1989). Gaussians are then split in two, and
    trained again, until a state has `components` or too few frames for more.

    Phones are `triphones`: their states depend on the phones beside them, also across words. A tree for
    each state asks about those neighbours, and splits while the gain in likelihood pays for the new
    parameters (Young, Odell and Woodland, 1994; Shinoda and Watanabe, 1997). Its questions come from
    clustering the phones. Mixtures then grow on a fixed alignment, trees and mixtures are made once more,
    and Baum-Welch ends the training. Unlike the source, a word may take the form that it has next to a
    pause even where no pause is found.

    The `grammar` `isolated` allows exactly one word, `loop` any words with equal probability, and `bigram`
    any words under a Witten-Bell bigram of the training transcripts. `auto` is `isolated` if every training
    transcript is one word, and otherwise `bigram`.

    No state can be skipped, so an utterance with fewer frames than its words have states is left out of
    training, and cannot be recognised.
    """

    requires = (Transcripts, Frames)
    provides = (HmmSet,)

    lexicon: InputPath | None = Field(None, description="A pronouncing dictionary in CMU format.")
    states: int | None = Field(
        None,
        ge=1,
        le=100,
        description="States of each word or phone. Default: by a word's length; 3 a phone.",
    )
    triphones: bool = Field(True, description="With a `lexicon`, a phone's states depend on its neighbours.")
    frames_per_state: int = Field(50, ge=1, description="The fewest frames for a state of a triphone.")
    triphone_floor: float = Field(
        0.7, ge=0, le=2, description="Triphones' least variance, as a share of the mean variance in a state."
    )
    components: int = Field(8, ge=1, le=256, description="The most Gaussians in a state.")
    frames_per_component: int = Field(
        100, ge=1, description="A state needs so many frames for each Gaussian."
    )
    iterations: int = Field(3, ge=1, le=100, description="Baum-Welch iterations at each size of mixture.")
    variance_floor: float = Field(0.05, gt=0, le=1, description="As a share of each feature's variance.")
    grammar: GrammarKind = Field(
        "auto",
        description="Which sequences of words may be recognised, by `viterbi` and in every first pass.",
    )

    @property
    def last_iterations(self) -> int:
        return 0 if self.overrides(Hmm, "train") else self.iterations  # a subclass may end in any way

    def check(self, setting: Setting) -> None:
        if self.lexicon:
            read_lexicon(self.lexicon)

    def train(self, background: Background) -> HmmSet:
        return self.stopped_early(background, 0)

    def stopped_early(self, background: Background, iterations: int) -> HmmSet:
        speech = background.speech()
        speech = speech.only(speech.features.audible)
        lexicon = read_lexicon(self.lexicon) if self.lexicon else {}
        start = flat_start(speech, lexicon, self.states, self.variance_floor, self.grammar)
        models, counts = self.iterated(self.converged(start, speech), speech)
        if self.triphones and lexicon:
            phones = {phone for ways in lexicon.values() for way in ways for phone in way}
            model = self.tied(models[-1], speech, phones & set(start.topology.units))
            for _ in range(self.iterations - iterations):
                model, _ = model.re_estimated(speech)
            return model
        # Which split is the last is known only after the iterations that follow it.
        for _ in range((self.components - 1).bit_length()):
            if len(larger := self.split(models[-1].gaussians, counts)) > len(counts):
                models, counts = self.iterated(models[-1].with_gaussians(larger), speech)
        return models[-1 - iterations]

    def tied(self, monophones: HmmSet, speech: Speech, phones: set[str]) -> HmmSet:
        """Triphones. The first trees are grown on the monophones' alignment, and the second on their own."""
        model = self.grown(monophones, speech, monophones.aligned(speech).states)
        for _ in range(2):
            model, states = in_context(
                model, speech, phones, self.frames_per_state, monophones.gaussians.floor, self.triphone_floor
            )
            model = self.grown(model, speech, states)
        return model

    def grown(self, model: HmmSet, speech: Speech, states: Ints) -> HmmSet:
        """With mixtures that are split and trained while each frame stays in its state."""
        gaussians, frames = model.gaussians, AlignedFrames(speech.frames, states, model.gaussians)
        statistics = frames.statistics(gaussians)
        for _ in range((self.components - 1).bit_length()):
            gaussians = self.split(gaussians, statistics.counts)
            for _ in range(self.iterations):
                gaussians = gaussians.estimated(statistics := frames.statistics(gaussians))
        return model.with_gaussians(gaussians)

    def converged(self, model: HmmSet, speech: Speech) -> HmmSet:
        return self.iterated(model, speech)[0][-1]

    def iterated(self, model: HmmSet, speech: Speech) -> tuple[list[HmmSet], Floats]:
        """The model after 0 to `iterations` iterations, and the frames that each Gaussian had in the last."""
        models = [model]
        for _ in range(self.iterations):
            model, statistics = model.re_estimated(speech)
            models.append(model)
        return models, statistics.counts

    def split(self, gaussians: Gaussians, counts: Floats) -> Gaussians:
        """Split each state's heaviest Gaussians, as far as `components` and its frames allow."""
        states = np.asarray(gaussians.mixtures)
        allowed = np.minimum(gaussians.mixture_totals(counts) // self.frames_per_component, self.components)
        order = np.lexsort((-counts, states))
        rank = np.argsort(order) - np.searchsorted(states[order], states)
        copies = 1 + (rank < allowed - np.bincount(states)[states])
        parent = np.repeat(np.arange(len(gaussians)), copies)
        side = np.where(np.diff(parent, prepend=-1), 1, -1) * (copies[parent] - 1)
        shift = _SPLIT_DEVIATIONS * side[:, None] * np.sqrt(gaussians.variances[parent])
        return replace(
            gaussians,
            weights=(gaussians.weights / copies)[parent],
            means=gaussians.means[parent] + shift,
            covariances=gaussians.covariances[parent],
            mixtures=states[parent],
        )
