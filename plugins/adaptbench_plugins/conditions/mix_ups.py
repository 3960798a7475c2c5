"""Updates that are given the wrong words, or the wrong person's speech."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from adaptbench import Condition, Setting, Unsuitable, seeded
from adaptbench.methods import Labelled, Mark, Transcripts

Sessions = Sequence[Sequence[Labelled]]


class _OnUpdates(Condition):
    on: tuple[Literal["adapt"], ...] = Field(("adapt",), min_length=1, description="Only updates change.")

    def _require_others(self, sessions: Sessions) -> None:
        if len(sessions) < 2:
            raise Unsuitable(
                f"{self.name} needs another speaker's speech, but a speaker is alone in their role or with "
                "their pass phrase. It takes at least two targets, and no dev speakers or at least two."
            )


class Mislabel(_OnUpdates):
    """Gives a `share` of each session to adapt on the wrong label. Enrolment and tests stay right.

    With `label = "words"` an utterance gets a different transcript of the same session, or failing that of
    another speaker's. An adaptation that reads no transcripts does not notice. With `label = "speaker"`
    it is replaced by another speaker's utterance, and even a supervised adaptation is not told.

    Fractions of an utterance are rounded at random. What is wrong at one share is wrong at every higher
    one. A transcript that is wholly wrong is easier to detect than one with a wrong word or two.
    """

    share: float = Field(0.25, ge=0, le=1, description="Of each session's utterances.")
    label: Literal["words", "speaker"] = Field("words", description="What is wrong about them.")

    def check(self, setting: Setting) -> None:
        if self.label == "words" and not setting.provides(Transcripts):
            raise Unsuitable(f'The task {setting.task} has no transcripts. Give mislabel label = "speaker".')

    def corrupt_sessions(self, sessions: Sessions, seed: str) -> Sessions:
        if self.label == "speaker":
            self._require_others(sessions)
        corrupted = [list(session) for session in sessions]
        for speaker, session in enumerate(sessions):
            rng = seeded(seed, *(each.recording for each in session))
            order, count = rng.permutation(len(session)), int(self.share * len(session) + rng.random())
            for number in order[:count]:
                wrong = self._alternatives(session[number], speaker, sessions)
                corrupted[speaker][number] = wrong[int(rng.integers(len(wrong)))]
        return corrupted

    def _alternatives(self, right: Labelled, speaker: int, sessions: Sessions) -> Sequence[Labelled]:
        for offset in range(self.label == "speaker", len(sessions)):
            found = sessions[(speaker + offset) % len(sessions)]
            if self.label == "words":
                found = [replace(right, words=each.words) for each in found if each.words != right.words]
            if found:
                return found
        raise Unsuitable(f"mislabel has no other {self.label} to give {right.recording} at that step.")


class OtherSpeaker(_OnUpdates):
    """A control: each speaker's model is adapted on someone else's sessions, with their right words.

    What is left of the gain comes from the corpus, such as its room, accent or vocabulary, and not from
    the speaker. The speakers of a role are put in a random ring, and each always gets the next one's.
    Enrolment and tests stay their own. In verification that other person is also one of the impostors.
    """

    def marks(self, cell: Mapping[str, Any]) -> Iterator[Mark]:
        yield Mark("control", "each speaker's model adapts on someone else", of="condition")

    def corrupt_sessions(self, sessions: Sessions, seed: str) -> Sessions:
        self._require_others(sessions)
        ring = seeded(seed).permutation(len(sessions)).tolist()
        following = dict(zip(ring, ring[1:] + ring[:1], strict=True))
        return [sessions[following[speaker]] for speaker in range(len(sessions))]
