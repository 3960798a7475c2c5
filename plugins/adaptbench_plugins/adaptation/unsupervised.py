"""Adapting on speech that nobody has labelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from adaptbench import (
    Adaptation,
    Background,
    Context,
    Effect,
    Floats,
    Gate,
    GateScores,
    Scorer,
    Speaker,
    Speech,
    State,
    TrainedModel,
    Unsuitable,
)
from adaptbench.methods import BadOutput, Cohort, DevSpeakers, ScorerChain, Scoring
from adaptbench.stats import threshold_bound, threshold_for
from adaptbench.toolkit.hmm import HmmSet
from adaptbench.toolkit.networks import PretrainedNetwork
from adaptbench_plugins.gates.speaker_score import SpeakerScore
from adaptbench_plugins.gates.word_confidence import WordConfidence
from adaptbench_plugins.scoring.greedy import Greedy
from adaptbench_plugins.tasks.verification.streams import ADMITTED
from adaptbench_plugins.tasks.verification.threshold import CONFIDENCE, Sureness

_DEFAULT_FAR = 0.01
_DEFAULT_KEEP = 0.8
_LEAST_WEIGHT = 0.01
_ENOUGH_TO_RANK = 10
_RECENT_SCORES = 20


class Unsupervised(Adaptation):
    """Run any adaptation without labels, on the utterances that the system's own `gate` lets in.

    In verification nobody says who spoke: enrolment is trusted, and later sessions may hold impostors.
    In the words task the adaptation is fed the gate's hypotheses, or with no gate those of `viterbi`,
    or of `greedy` for a network.
    Each session is judged by the model as it stood before it. With no gate everything is let in.

    An utterance with score s has weight 1 if s ≥ θ, and otherwise 0; with `softness`, its weight is
    1 / (1 + exp((θ - s) / (softness·σ))). θ is set by one of `threshold`, `keep` and `far`. For `far`,
    up to 500 utterances of the dev speakers, and as many of the background's, are scored against this very
    model, so θ follows the model as it moves. The dev speakers give a θ that keeps to `far` with
    `confidence`, as `protocol.threshold` does, so few of them make a strict gate. The background trained
    the system and scores too low: its plain estimate only ever raises θ. For `keep`, a session of
    under 10 utterances is ranked among the 20 before it. σ is the deviation of the background's scores,
    or for words of the ranked ones.

    More impostors get in than `far` says if they are closer to the speaker than the dev speakers are: a
    chosen attacker, or the same room or pass phrase. A gate also shuts out the owner's least typical speech,
    which has the most to teach.
    """

    adapt: Adaptation = Field(description="The adaptation that is run on what the gate lets in.")
    gate: Gate | Scoring | None = Field(
        None, description='What judges each utterance: a gate, or a scoring such as ["llr", "t-norm"].'
    )
    far: float | None = Field(
        None, gt=0, lt=1, description=f"The share of impostors let in. In verification, {_DEFAULT_FAR}."
    )
    confidence: Sureness = Field(CONFIDENCE, description="That `far` holds. 0 gives the plain estimate.")
    keep: float | None = Field(
        None, gt=0, le=1, description=f"The surest share of each session let in. For words, {_DEFAULT_KEEP}."
    )
    threshold: float | None = Field(None, description="A fixed θ, on the gate's own scale.")
    softness: float = Field(0, ge=0, le=100, description="Above 0, utterances are weighted and not cut off.")

    @field_validator("gate")
    @classmethod
    def _as_chain(cls, gate: Gate | Scoring | None) -> Gate | Scoring | None:
        return SpeakerScore(scoring=gate).scoring if isinstance(gate, Scorer | ScorerChain) else gate

    @model_validator(mode="after")
    def _one_rule_that_suits_the_gate(self) -> Self:
        rules = [name for name in ("far", "keep", "threshold") if getattr(self, name) is not None]
        if len(rules) > 1:
            raise ValueError(f"{' and '.join(rules)} each set the gate's threshold: give one of them")
        if self.gate is None and (rules or self.softness):
            raise ValueError(f"{rules[0] if rules else 'softness'} needs a gate")
        if self.far and not self._compares_speakers:
            raise ValueError("far needs a gate that verifies speakers: give keep or threshold")
        return self

    @property
    def supervised(self) -> bool:
        return False

    @property
    def per_utterance(self) -> bool:
        return self.adapt.per_utterance

    @property
    def follows_speakers(self) -> bool:
        return self.adapt.follows_speakers

    @property
    def effect(self) -> Effect:
        return self.adapt.effect

    @property
    def uses_background(self) -> bool:
        return isinstance(self.gate, ScorerChain)  # for a cohort; nested methods answer for themselves

    def requirements(self) -> tuple[type, ...]:
        gate = self._given_gate()
        return (*(gate.requirements() if gate else ()), *([DevSpeakers] if self._holds_far else []))

    @property
    def _compares_speakers(self) -> bool:
        return isinstance(self.gate, ScorerChain) or (
            isinstance(self.gate, Gate) and Cohort in self.gate.requires
        )

    @property
    def _holds_far(self) -> bool:
        return self._compares_speakers and self.keep is None and self.threshold is None

    @property
    def _ranks(self) -> bool:
        """Whether θ comes from `keep`. The state is then the adaptation's, and the latest scores."""
        return self.gate is not None and self.threshold is None and not self._holds_far

    def fit(self, model: TrainedModel, background: Background) -> State:
        if self._holds_far and not background.supplied(DevSpeakers):
            raise Unsuitable("A gate's far is set on speakers who trained nothing, and there are none.")
        inner = Context(model, self.adapt.fit(model, background), background.rng("gate cohort"))
        gate = self._gate(model)
        fitted = gate and gate.fit(model, background, lambda session: self.adapt.enrol(session, inner))
        return {"adapt": inner.learned, "gate": fitted, "background": model}

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return self._remembering(self.adapt.enrol(session, _inner(context)), np.empty(0))

    def estimate(
        self, speakers: Sequence[Speaker], utterances: Sequence[Speech], context: Context
    ) -> Sequence[Any]:
        return self.adapt.estimate(
            [self._recalled(each)[0] for each in speakers], utterances, _inner(context)
        )

    def compensate(self, speaker: Speaker, compensation: Any, context: Context) -> Speaker:
        return self.adapt.compensate(self._recalled(speaker)[0], compensation, _inner(context))

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        if (gate := self._gate(context.model)) is None:
            logged = len(context.log[ADMITTED])
            adapted = self.adapt.update(speaker, session, replace(_inner(context), log=context.log))
            if len(context.log[ADMITTED]) == logged:  # or a gate within has spoken
                context.log[ADMITTED].append(np.full(len(session), float(adapted is not speaker)))
            return adapted
        speaker, recent = self._recalled(speaker)
        spoken = np.flatnonzero(context.model.select(session).features.lengths)
        speech = replace(session.take(spoken), labels=None)
        own = replace(context, model=context.learned["background"], learned=context.learned["gate"])
        judged = gate.score(speaker, speech, own)
        if np.shape(judged.scores) != (len(speech),) or not np.isfinite(judged.scores).all():
            raise BadOutput(gate, "something other than a finite score for each utterance")
        weights = self._weights(judged, recent) if self.gate else np.ones(len(speech))
        if judged.labels is not None:  # or the silence model would be adapted to the speech it missed
            weights *= [bool(words) for words in judged.labels]
        context.log[ADMITTED].append(np.bincount(spoken, weights, len(session)).astype(np.float64))
        context.count("gated_out", int((weights == 0).sum()))
        if weights.any():
            speech = replace(speech, labels=judged.labels).weighted(
                np.repeat(weights, speech.features.lengths)
            )
            speaker = self.adapt.update(speaker, speech.take(np.flatnonzero(weights)), _inner(context))
        return self._remembering(speaker, np.concatenate([recent, judged.scores]))

    def _remembering(self, speaker: Speaker, scores: Floats) -> Speaker:
        return replace(speaker, state=(speaker.state, scores[-_RECENT_SCORES:])) if self._ranks else speaker

    def _recalled(self, speaker: Speaker) -> tuple[Speaker, Floats]:
        if not self._ranks or speaker.state is None:
            return speaker, np.empty(0)
        return replace(speaker, state=speaker.state[0]), speaker.state[1]

    def _given_gate(self) -> Gate | None:
        if isinstance(self.gate, Scoring):
            return (SpeakerScore if isinstance(self.gate, ScorerChain) else WordConfidence)(scoring=self.gate)
        return self.gate

    def _gate(self, model: TrainedModel) -> Gate | None:
        if isinstance(model, PretrainedNetwork):
            return self._given_gate() or WordConfidence(scoring=Greedy())
        return self._given_gate() or (WordConfidence() if isinstance(model, HmmSet) else None)

    def _far_thresholds(self, judged: GateScores) -> Iterator[float]:
        far, impostors = self.far or _DEFAULT_FAR, judged.impostors
        yield from (threshold_for(far, each) for each in (judged.cohort, impostors) if each is not None)
        if self.confidence and impostors is not None:
            talkers = np.arange(len(impostors)) if judged.talkers is None else judged.talkers
            yield threshold_bound(far, self.confidence, impostors, talkers, talkers)

    def _weights(self, judged: GateScores, recent: Floats) -> Floats:
        scores = np.asarray(judged.scores, np.float64)
        ranked = np.sort(scores if len(scores) >= _ENOUGH_TO_RANK else np.concatenate([recent, scores]))
        if self.threshold is not None:
            threshold = self.threshold
        elif self._holds_far:
            threshold = max(self._far_thresholds(judged))
        else:
            threshold = ranked[-max(1, round((self.keep or _DEFAULT_KEEP) * len(ranked)))]
        width = self.softness * np.std(ranked if judged.cohort is None else judged.cohort)
        if not width:
            return (scores >= threshold).astype(np.float64)
        weights = (1 + np.tanh((scores - threshold) / width / 2)) / 2
        return np.where(weights < _LEAST_WEIGHT, 0, weights)


def _inner(context: Context) -> Context:
    return replace(context, learned=context.learned["adapt"], log=defaultdict(list))
