"""A system of the verification task, on new audio."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from adaptbench.base import Floats, InputError, did_you_mean
from adaptbench.methods import ScoreMatrix
from adaptbench.models import Speaker
from adaptbench.signal import Speech
from adaptbench.systems.clips import Sounds, is_one
from adaptbench.systems.enrolled import Enrolled
from adaptbench.systems.system import System
from adaptbench.tasks.checks import check_finite
from adaptbench.tasks.verification.scores import score_block


class Verifier(System):
    """Enrols speakers, follows them from session to session, and scores claims as its run did."""

    @property
    def threshold(self) -> float | None:
        """The score from which the run accepted a claim, if its protocol had a `threshold`."""
        return self.parts.get("threshold")

    def enrol(self, sounds: Sounds, name: str = "speaker", text: str | None = None) -> Enrolled:
        """A new speaker, from the clips of one session. `text` is the pass phrase of a `same_text` run."""
        self._cohort(text)
        return self._advanced(self._newcomer(name, text), self._hear(sounds, "enrol"), 0)

    def update(self, person: Enrolled, sounds: Sounds) -> Enrolled:
        """The speaker after one more session."""
        self._own(person)
        return self._advanced(person, self._hear(sounds, "adapt"), person.step + 1)

    def score(self, person: Enrolled, sounds: Sounds) -> Any:
        """Higher for the same voice: a float for one clip, an array for several.

        A clip with no speech scores -inf, which no threshold accepts.
        """
        own, tests = [self._own(person)], self._hear(sounds, "test")
        # Cohorts and calibration follow the steps, as far as the run went.
        step, needs, cohort = min(person.step, self.steps - 1), self.scoring.needs, self._cohort(person.text)
        blocks = {"trials": self._scores(own, tests)}
        if "cohort_models" in needs:
            blocks["cohort_models"] = self._scores(cohort["models"].at(step), tests)
        if "cohort_speech" in needs:
            blocks["cohort_speech"] = np.hstack(
                [self._scores(own, Speech(each)) for each in cohort["speech"]]
            )
        if cohort.get("both"):
            blocks["cohort_both"] = cohort["both"][step]

        matrix, spoken = ScoreMatrix(**blocks), ~np.isnan(blocks["trials"][0])
        for number, normaliser in enumerate(self.scoring.normalisers):
            matrix = normaliser.normalise(matrix, self.parts["dev"] and self.parts["dev"][step][number])
            check_finite(matrix.trials[0, spoken], normaliser)
        scores = np.where(spoken, matrix.trials[0], -np.inf)
        return float(scores[0]) if is_one(sounds) else scores

    def _scores(self, speakers: Sequence[Speaker], speech: Speech) -> Floats:
        return score_block(
            self.scoring.scorer, speakers, speech, self._scoring_context(), self._per_utterance()
        )

    def _cohort(self, text: str | None) -> Mapping[str, Any]:
        cohorts: dict[str | None, Mapping[str, Any]] = {each["text"]: each for each in self.parts["cohorts"]}
        if not cohorts or None in cohorts or text in cohorts:
            return cohorts.get(text) or cohorts.get(None) or {}
        raise InputError(
            "This system normalises scores by a cohort that says the same text: give text=. "
            + did_you_mean(text or "", map(str, cohorts))
        )
