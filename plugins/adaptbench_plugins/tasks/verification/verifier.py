"""A system of the verification task, on new audio."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from adaptbench import Floats, InputError, ScoreMatrix, Speaker, Speech
from adaptbench.base import did_you_mean
from adaptbench.data import normalise_text
from adaptbench.engine import Enrolled, Sounds, System, is_one, score_block


class Verifier(System):
    """Enrols speakers, follows them from session to session, and scores claims as its run did."""

    @property
    def threshold(self) -> float | None:
        """The score from which a claim is accepted, if the run's protocol had a `threshold`."""
        return self.trained.parts.get("threshold")

    def enrol(self, sounds: Sounds, name: str = "speaker", text: str | None = None) -> Enrolled:
        """A new speaker, from the clips of one session. `text` is the pass phrase of a `same_text` run."""
        if text is not None and text not in (each["text"] for each in self.trained.parts["cohorts"]):
            text = normalise_text(text)
        self._cohort(text)
        return self.advanced(self.newcomer(name, text), self.features(sounds, "enrol"), 0)

    def update(self, person: Enrolled, sounds: Sounds) -> Enrolled:
        """The speaker after one more session."""
        self.speaker_of(person)
        return self.advanced(person, self.features(sounds, "adapt"), person.step + 1)

    def score(self, person: Enrolled, sounds: Sounds) -> Any:
        """Higher for the same voice: a float for one clip, an array for several.

        A clip with no speech scores -inf, which no threshold accepts.
        """
        self.speaker_of(person)
        scores = self._normalised(person, self.features(sounds, "test"))
        return float(scores[0]) if is_one(sounds) else scores

    def _normalised(self, person: Enrolled, tests: Speech) -> Floats:
        own = [self.speaker_of(person)]
        # Cohorts and calibration follow the steps, as far as the run went.
        step, needs, cohort = (
            min(person.step, self.trained.steps - 1),
            self.scoring.needs,
            self._cohort(person.text),
        )
        blocks = {"trials": self._scores(own, tests)}
        if "cohort_models" in needs:
            blocks["cohort_models"] = self._scores(cohort["models"].at(step, self.adapter.shared), tests)
        if "cohort_speech" in needs:
            blocks["cohort_speech"] = np.hstack(
                [self._scores(own, Speech(each)) for each in cohort["speech"]]
            )
        if cohort.get("both"):
            blocks["cohort_both"] = cohort["both"][step]

        fits = self.trained.parts["dev"]
        (matrix,) = self.scoring.normalised([ScoreMatrix(**blocks)], lambda n, _: fits and fits[step][n])
        return np.where(np.isnan(matrix[0]), -np.inf, matrix[0])

    def _scores(self, speakers: Sequence[Speaker], speech: Speech) -> Floats:
        return score_block(self.scoring.scorer, speakers, speech, self.scoring_context(), self.adapter)

    def _cohort(self, text: str | None) -> Mapping[str, Any]:
        cohorts: dict[str | None, Mapping[str, Any]] = {
            each["text"]: each for each in self.trained.parts["cohorts"]
        }
        if not cohorts or None in cohorts or text in cohorts:
            return cohorts.get(text) or cohorts.get(None) or {}
        raise InputError(
            "This system normalises scores by a cohort that says the same text: give text=. "
            + did_you_mean(text or "", map(str, cohorts))
        )
