"""Speaker-adaptive training."""

from typing import Self, cast

import numpy as np
from pydantic import Field, model_validator

from adaptbench import AcousticModel, Adaptation, Background, Context, FeatureTransform, Speaker, Speech
from adaptbench.toolkit.gmm import Gaussians, Statistics, TrainedByEm, last_iterations
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.own_model import Incremental, RetrainAll
from adaptbench_plugins.models.around import Around


class Sat(Around):
    """Train a model of what is left of speech once each speaker has been adapted to.

    In each round: adapt to every background speaker; take that speaker's own part out of their frames;
    re-estimate the model. Source: Anastasakos, McDonough, Schwartz and Makhoul (1996).

    The rounds take the place of the ordinary model's last EM iterations, so a gain is not that of longer
    training: with `adapt = "none"` the result is the ordinary model. The exception is a `gmm` that trains
    on a sample of the frames, since the rounds use them all.

    For a feature transform (`fmllr`, `vtln`) this is exact EM on the transformed frames, and each round
    goes on from the speaker's last transform. For an adaptation that moves
    Gaussians, a frame becomes μ + (x - μₛ)·σ/σₛ, where μₛ and σₛ are the speaker's. That serves any
    adaptation, but the source also weights each speaker by their matrix, which we take as near the identity.

    The model is sharper, and fits nobody until adapted: use the same adaptation on the adaptation axis,
    and expect step 0 to be worse.
    """

    requires = (AcousticModel,)

    adapt: Adaptation = Field(default_factory=Mllr, description="What explains a speaker.")
    iterations: int = Field(3, ge=1, le=100, description="Rounds. The model must have as many `iterations`.")

    @model_validator(mode="after")
    def _adapts_the_background_model(self) -> Self:
        for step in self.adapt.walk():
            if isinstance(step, RetrainAll | Incremental):
                raise ValueError(f"{step.name} replaces the background model, and leaves nothing to train")
        if not self.adapt.follows_speakers:
            raise ValueError(
                "`adapt` must learn from a speaker's sessions, not from single utterances or test sessions"
            )
        return self

    @model_validator(mode="after")
    def _has_iterations_to_replace(self) -> Self:
        if (available := last_iterations(self.model)) < self.iterations:
            remedy = "lower `iterations`, or raise the model's" if available else "give sat another model"
            raise ValueError(
                f"{self.iterations} rounds must replace as many EM iterations at the end of training, "
                f"but {self.model.name} has {available}: {remedy}"
            )
        return self

    def train(self, background: Background) -> AcousticModel:
        model = cast(TrainedByEm, self.model).stopped_early(background, self.iterations)
        training_data = self.training_data(background)
        rng = background.rng("sat")
        kept: list[tuple[FeatureTransform, ...]] = [()] * len(training_data.speakers())
        for _ in range(self.iterations):
            context = Context(model, self.adapt.fit(model, training_data), rng)
            total, transitions = None, np.zeros(0)
            for number, sessions in enumerate(training_data.speakers()):
                speech = Speaker(model, None, kept[number]).transformed(Speech.join(sessions))
                speaker = Speaker(model)
                if len(model.select(speech).frames):
                    speaker = self.adapt.update(speaker, speech, context)
                kept[number] += speaker.transforms
                seen, moves = speaker.model.expected(speaker.transformed(speech), model.gaussians.covariance)
                total = _moved(seen, speaker.model.gaussians, model.gaussians) + total
                transitions = transitions + moves if number else moves
            model = model.maximised(cast(Statistics, total), transitions)
        return model


def _moved(seen: Statistics, source: Gaussians, target: Gaussians) -> Statistics:
    """The statistics that the frames would have if they lay around `target` as they do around `source`."""
    assert seen.second is not None
    scales = np.sqrt(target.variances / source.variances)
    shifts, counts, first = target.means - scales * source.means, seen.counts[:, None], scales * seen.first
    moved = first + counts * shifts
    if target.covariance == "diagonal":
        second = scales**2 * seen.second + shifts * (first + moved)
    else:
        second = scales[:, :, None] * seen.second * scales[:, None]
        second += shifts[:, :, None] * first[:, None] + moved[:, :, None] * shifts[:, None]
    return Statistics(seen.counts, moved, second)
