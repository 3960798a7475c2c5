"""Remembering only the latest utterances."""

from pydantic import Field, field_validator

from adaptbench import AcousticModel, Adaptation, Background, Context, Effect, Speaker, Speech, State
from adaptbench_plugins.adaptation.own_model import Incremental


class Window(Adaptation):
    """Keep the last `size` utterances, and enrol the speaker anew on them after each session.

    For a `template` this is the mean of the last N vectors. It follows a voice that drifts, and any damage
    passes after N good utterances. But N of an impostor's replace the owner altogether, unless it is
    `anchored`.
    """

    size: int = Field(20, ge=1, description="N: the utterances kept. Those without speech do not count.")
    anchored: bool = Field(False, description="Keep the first session too, for good.")
    adapt: Adaptation = Field(default_factory=Incremental, description="What enrols on the kept utterances.")

    @field_validator("adapt")
    @classmethod
    def _only_enrols(cls, adapt: Adaptation) -> Adaptation:
        if not adapt.supervised or adapt.per_utterance:
            raise ValueError(
                "only its enrolment would be used: put unsupervised or per-utterance steps outside"
            )
        for part in adapt.parts():
            if getattr(part, "needs_audio", False):
                raise ValueError(f"{part.name} needs audio, and a window keeps only features: put it before")
        return adapt

    @property
    def effect(self) -> Effect:
        return "redraws" if self.adapt.effect == "replaces" else self.adapt.effect

    @property
    def uses_background(self) -> bool:
        return False  # `adapt` answers for itself

    def fit(self, model: AcousticModel, background: Background) -> State:
        return self.adapt.fit(model, background)

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        spoken = context.model.spoken(context.model.select(session))
        if speaker.state is None:
            anchor = len(spoken) if self.anchored else 0
        else:
            anchor, *earlier = speaker.state
            spoken = Speech.join([Speech(*earlier), spoken])
        kept = spoken.take([*range(anchor), *range(anchor, len(spoken))[-self.size :]])
        enrolled = self.adapt.enrol(kept, context)
        return Speaker(
            enrolled.model, (anchor, kept.features, kept.labels, kept.weights), enrolled.transforms
        )
