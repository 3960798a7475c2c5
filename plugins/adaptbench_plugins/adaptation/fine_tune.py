"""Supervised adaptation of a pretrained network, and the systems of Rheem, Lee and Lee on one."""

from dataclasses import replace

import numpy as np

from adaptbench import Context, Floats, Speaker, Speech
from adaptbench.toolkit.networks import Example, GradientSteps

_RECENT_LOSSES = 30
_BETA = 0.5
_LEAST_WEIGHT = 0.3


class FineTune(GradientSteps):
    """Gradient steps on the latest session alone, from where the one before left the network's adapter.

    Adam minimises the transcripts' negative log-likelihood, an utterance at a time, and the result is the
    mean of the last pass's steps. Two defaults keep it from doing harm. Networks are too sure of themselves,
    and at a `temperature` of 1 the steps mostly blur the sound to make them less so. And unless you set
    `rate`, it falls in proportion once the session's word error is under 25%, to no less than a tenth.

    A transcript is fitted to a CTC network's alphabet by changing its case, then dropping accents, then
    punctuation. If that fails, or it has more symbols than the audio has frames, the utterance is left out
    and counted as `unspellable`. Whisper is taught its own capitals and punctuation for the words that it
    has right. It believes every transcript: see `robust-incremental`.
    """


def retrained(steps: GradientSteps, speaker: Speaker, session: Speech, context: Context) -> Speaker:
    """From the pretrained weights again. The state is all the speech so far."""
    kept = Speech.join([Speech(*speaker.state), session] if speaker.state else [session])
    model = steps.update(Speaker(context.model), kept, context).model
    return Speaker(model, (kept.features, kept.labels, kept.weights))


def incremented(
    steps: GradientSteps, speaker: Speaker, session: Speech, context: Context, forgetting: float, robust: bool
) -> Speaker:
    """Online Laplace. The state is the sessions' summed curvature, and the latest utterances' losses."""
    curvature, recent = speaker.state or (None, np.empty(0))
    examples = speaker.model.examples(session, context)
    if robust and examples:
        recent = np.concatenate([recent, [each.loss for each in examples]])
        weighted = _weighted(examples, recent[-max(_RECENT_LOSSES, len(examples)) :])
        context.count("implausible", len(examples) - len(weighted))
        examples, recent = weighted, recent[-_RECENT_LOSSES:]
    if not examples:
        return speaker
    earlier = None if curvature is None else forgetting * curvature
    model, added = steps.trained(speaker.model, examples, context, earlier)
    return Speaker(model, (added if earlier is None else earlier + added, recent))


def _weighted(examples: list[Example], losses: Floats) -> list[Example]:
    centre = max(float(np.median(losses)), 1.0)
    excess = np.log(np.maximum([each.loss for each in examples], centre) / centre)
    weights = 1 / (1 + (excess / _BETA) ** 2)
    return [
        replace(each, weight=each.weight * float(weight))
        for each, weight in zip(examples, weights, strict=True)
        if weight >= _LEAST_WEIGHT
    ]
