"""Adapting on speech that nobody has labelled."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from adaptbench import (
    AcousticModel,
    Adaptation,
    Background,
    Context,
    Effect,
    Floats,
    HmmSet,
    Scorer,
    ScorerChain,
    Scoring,
    Speaker,
    Speech,
    State,
    Unsuitable,
    Verdict,
    threshold_for,
)
from adaptbench_plugins.scoring.viterbi import Viterbi

_DEFAULT_FAR = 0.01
_DEFAULT_KEEP = 0.8
_LEAST_WEIGHT = 0.01
_ENOUGH_TO_RANK = 10
_RECENT_SCORES = 20


class Unsupervised(Adaptation):
    """Run any adaptation without labels, on the utterances that the system's own `gate` lets in.

    In verification nobody says who spoke: enrolment is trusted, and later sessions may hold impostors.
    In the words task the adaptation is fed the gate's hypotheses, or with no gate those of `viterbi`.
    Each session is judged by the model as it stood before it. With no gate everything is let in.

    An utterance with score s has weight 1 if s ≥ θ, and otherwise 0; with `softness`, its weight is
    1 / (1 + exp((θ - s) / (softness·σ))). θ is set by one of `threshold`, `keep` and `far`. For `far`,
    up to 500 utterances of the dev speakers, and as many of the background's, are scored against this very
    model, so θ follows the model as it moves. Each group gives a θ, and the higher holds: the background
    trained the system and so scores too low, and the dev speakers may be few. For `keep`, a session of
    under 10 utterances is ranked among the 20 before it. σ is the deviation of the background's scores,
    or for words of the ranked ones.

    More impostors get in than `far` says if they are closer to the speaker than the dev speakers are: a
    chosen attacker, the same room or pass phrase, or few dev speakers. n utterances cannot show a rate
    under 1/(n + 1). A gate also shuts out the owner's least typical speech, which has the most to teach.
    """

    adapt: Adaptation = Field(description="The adaptation that is run on what the gate lets in.")
    gate: Scoring | None = Field(None, description='What judges each utterance, such as ["llr", "t-norm"].')
    far: float | None = Field(
        None, gt=0, lt=1, description=f"The share of strangers let in. In verification, {_DEFAULT_FAR}."
    )
    keep: float | None = Field(
        None, gt=0, le=1, description=f"The surest share of each session let in. For words, {_DEFAULT_KEEP}."
    )
    threshold: float | None = Field(None, description="A fixed θ, on the gate's own scale.")
    softness: float = Field(0, ge=0, le=100, description="Above 0, utterances are weighted and not cut off.")

    @field_validator("gate")
    @classmethod
    def _as_chain(cls, gate: Scoring | None) -> Scoring | None:
        return Scoring.chain([gate]) if isinstance(gate, Scorer) else gate

    @model_validator(mode="after")
    def _one_rule_that_suits_the_gate(self) -> Self:
        rules = [name for name in ("far", "keep", "threshold") if getattr(self, name) is not None]
        if len(rules) > 1:
            raise ValueError(f"{' and '.join(rules)} each set the gate's threshold: give one of them")
        if self.gate is None and (rules or self.softness):
            raise ValueError(f"{rules[0] if rules else 'softness'} needs a gate")
        if self.far and not isinstance(self.gate, ScorerChain):
            raise ValueError("far needs a gate that verifies speakers: give keep or threshold")
        if isinstance(self.gate, ScorerChain) and "dev" in self.gate.needs:
            raise ValueError("a gate cannot be calibrated on dev speakers: leave that step out, and give far")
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
    def needs_strangers(self) -> bool:
        return isinstance(self.gate, ScorerChain) and self.keep is None and self.threshold is None

    @property
    def _ranks(self) -> bool:
        """Whether θ comes from `keep`. The state is then the adaptation's, and the latest scores."""
        return self.gate is not None and self.threshold is None and not self.needs_strangers

    def fit(self, model: AcousticModel, background: Background) -> State:
        if self.needs_strangers and not background.strangers():
            raise Unsuitable("A gate's far is set on speakers who trained nothing, and there are none.")
        inner = Context(model, self.adapt.fit(model, background), background.rng("gate cohort"))
        judge = self._judge(model)
        gate = judge and judge.fit_judge(model, background, lambda session: self.adapt.enrol(session, inner))
        return {"adapt": inner.learned, "gate": gate, "background": model}

    def enrol(self, session: Speech, context: Context) -> Speaker:
        return self._remembering(self.adapt.enrol(session, _inner(context)), np.empty(0))

    def for_utterance(self, speaker: Speaker, utterance: Speech, context: Context) -> Speaker:
        return self.adapt.for_utterance(self._recalled(speaker)[0], utterance, _inner(context))

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        judge = self._judge(context.model)
        if judge is None:
            return self.adapt.update(speaker, session, replace(_inner(context), admitted=context.admitted))

        speaker, recent = self._recalled(speaker)
        spoken = np.flatnonzero(context.model.select(session).features.lengths)
        heard = replace(session.take(spoken), labels=None)
        own = replace(context, model=context.learned["background"], learned=context.learned["gate"])
        verdict = judge.judge(speaker, heard, own)
        weights = self._weights(verdict, recent) if self.gate else np.ones(len(heard))
        if verdict.labels is not None:  # or the silence model would be adapted to the speech it missed
            weights *= [bool(words) for words in verdict.labels]
        context.admitted.append(np.bincount(spoken, weights, len(session)).astype(np.float64))
        context.count("gated_out", int((weights == 0).sum()))
        if weights.any():
            heard = replace(heard, labels=verdict.labels).weighted(np.repeat(weights, heard.features.lengths))
            speaker = self.adapt.update(speaker, heard.take(np.flatnonzero(weights)), _inner(context))
        return self._remembering(speaker, np.concatenate([recent, verdict.scores]))

    def _remembering(self, speaker: Speaker, scores: Floats) -> Speaker:
        return replace(speaker, state=(speaker.state, scores[-_RECENT_SCORES:])) if self._ranks else speaker

    def _recalled(self, speaker: Speaker) -> tuple[Speaker, Floats]:
        if not self._ranks or speaker.state is None:
            return speaker, np.empty(0)
        return replace(speaker, state=speaker.state[0]), speaker.state[1]

    def _judge(self, model: AcousticModel) -> Scoring | None:
        return self.gate or (Viterbi() if isinstance(model, HmmSet) else None)

    def _weights(self, verdict: Verdict, recent: Floats) -> Floats:
        scores = np.asarray(verdict.scores, np.float64)
        ranked = np.sort(scores if len(scores) >= _ENOUGH_TO_RANK else np.concatenate([recent, scores]))
        if self.threshold is not None:
            threshold = self.threshold
        elif self.needs_strangers:
            groups = [each for each in (verdict.cohort, verdict.strangers) if each is not None]
            threshold = max(threshold_for(self.far or _DEFAULT_FAR, each) for each in groups)
        else:
            threshold = ranked[-max(1, round((self.keep or _DEFAULT_KEEP) * len(ranked)))]
        width = self.softness * np.std(ranked if verdict.cohort is None else verdict.cohort)
        if not width:
            return (scores >= threshold).astype(np.float64)
        weights = (1 + np.tanh((scores - threshold) / width / 2)) / 2
        return np.where(weights < _LEAST_WEIGHT, 0, weights)


def _inner(context: Context) -> Context:
    return replace(context, learned=context.learned["adapt"], admitted=[])
