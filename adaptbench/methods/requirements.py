"""What a method may require of the system around it, beside a kind of model or of output.

A method lists types in `requires` and `provides`. Planning matches them, and a subclass meets its base.
A type's `needed_as` is what a refusal calls it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from adaptbench.data import Description

if TYPE_CHECKING:
    from adaptbench.methods.background import Background
    from adaptbench.methods.condition import Condition


class FeatureVectors:
    """Frames or embeddings: anything but the waveform."""

    needed_as = "feature vectors, such as MFCCs"


class Frames(FeatureVectors):
    """The front-end gives a sequence of feature vectors for each utterance."""

    needed_as = "a sequence of feature frames for each utterance"


class Embeddings(FeatureVectors):
    """The front-end gives one vector for each utterance."""

    needed_as = "one vector for each utterance"


class Waveform:
    """The front-end gives the samples themselves."""

    needed_as = "the waveform"


class Transcripts:
    """The task labels training and adaptation speech with its words."""

    needed_as = "a task with transcripts"


class Enrolment:
    """The task enrols each speaker on a first session that is known to be theirs."""

    needed_as = "a task that enrols speakers"


class SpeakerSessions:
    """The task knows who speaks in a test, and so may hand over a speaker's test session whole."""

    needed_as = "a task that knows who speaks in a test session"


@dataclass(frozen=True, eq=False)
class DevSpeakers:
    """Speakers on whom nothing was trained and nothing is reported. `background.supplied` gives them."""

    needed_as = "dev speakers, on whom nothing was trained: set protocol.dev"

    speech: "Background"
    """The sessions that they are not tested on, under the condition of the updates."""


@dataclass(frozen=True, eq=False)
class Cohort:
    """Which background speakers a claim is compared with. `background.supplied` gives it."""

    needed_as = "a task that compares speakers with a cohort"

    size: int = 100
    """The most speakers who get a model."""
    texts: tuple[str, ...] = ()
    """If trials are text-dependent, the pass phrases. Each has a cohort that says it."""


@dataclass(frozen=True, eq=False)
class EvaluationCondition:
    """What will corrupt the test speech but not the background's. `background.supplied` gives it."""

    needed_as = "to be told the test condition by a run"

    condition: "Condition"


def kind_of_features(description: Description) -> type:
    if description.waveform:
        return Waveform
    return Embeddings if description.embedding else Frames
