"""Cosine scoring of embeddings."""

from collections.abc import Sequence

from adaptbench import Context, Floats, Scorer, Speaker, Speech
from adaptbench_plugins.frontends.embeddings import unit_length
from adaptbench_plugins.models.template import OneGaussian, templates_of, vectors_of


class Cosine(Scorer):
    """The cosine of the angle between a speaker's `template` and an utterance's vector.

    t·x / (|t|·|x|). It learns nothing, so it works with any background, and on an empty front-end it is
    the score that an encoder's makers quote. Every direction counts alike, also one that only tells
    microphones or words apart: `plda` learns which those are.
    """

    requires = (OneGaussian,)

    def score(self, speakers: Sequence[Speaker], tests: Speech, context: Context) -> Floats:
        return unit_length(templates_of(speakers)) @ unit_length(vectors_of(tests)).T
