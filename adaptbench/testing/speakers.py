"""Trying the kinds that work on speakers: models, adaptations and scorings."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from adaptbench.base import Floats, State, read_only, seeded
from adaptbench.methods import (
    Adaptation,
    Context,
    Intrusion,
    Method,
    Model,
    Normaliser,
    Recogniser,
    ScoreMatrix,
    Scorer,
)
from adaptbench.models import AcousticModel, Speaker
from adaptbench.signal import Speech
from adaptbench.tasks.following import advance, per_utterance
from adaptbench.tasks.verification.scores import score_block
from adaptbench.tasks.words.decoding import transcribed
from adaptbench.testing.exam import Fault, blamed, examined, require_alike, require_finite, stored
from adaptbench.testing.rig import Rig


def try_model(method: Model, rig: Rig) -> None:
    with blamed("tested_under"):
        method = method.tested_under(rig.cell.condition.method)
    model = stored("train", examined("train", method.train, rig.background), method)
    if not isinstance(model, AcousticModel):
        raise Fault("runs", f"train returned a {type(model).__name__}, not an AcousticModel")
    _require_usable("train", Speaker(model), rig)
    speech = rig.hear(rig.sessions[0][0])
    together = examined("log_likelihoods", model.log_likelihoods, speech)
    with blamed("log_likelihoods"):
        alone = np.concatenate([model.log_likelihoods(speech.take([each])) for each in range(len(speech))])
    require_alike(
        "log_likelihoods gave an utterance one result alone, and another in a batch", together, alone
    )


def try_adaptation(method: Adaptation, rig: Rig) -> None:
    context, start = rig.context(_fitted(method, rig)), Speaker(rig.model)
    first, second, *_ = rig.sessions[0]

    def advanced(speaker: Speaker, session: Speech, context: Context, enrol: bool) -> Speaker:
        return advance(method, speaker, session, context, enrol)[0]

    for course in ([rig.short, second], [first, second, rig.awkward, rig.short]):
        speaker = start
        for number, sample in enumerate(course):
            enrol = number == 0 and rig.plan.task.enrols
            about = f"{'enrol' if enrol else 'update'} on {sample.about}"
            session = rig.hear(sample, labelled=enrol or method.supervised)
            speaker = stored(about, examined(about, advanced, speaker, session, context, enrol), method)
            _require_usable(about, speaker, rig)
    if method.per_utterance:
        adapt, tests = per_utterance(method, context.learned, rig.model, 1), rig.hear(rig.awkward, False)
        spoken = rig.model.spoken(tests)
        for utterance in (spoken.take([number]) for number in range(len(spoken))):
            for before in (start, speaker):
                adapted = examined("for_utterance", adapt, before, utterance, Counter[str]())
                _require_usable("for_utterance", adapted, rig)


def try_intrusion(method: Intrusion) -> None:
    examined("intruders", method.intruders, read_only(np.linspace(-1, 1, 5)), seeded("intruders"))
    own = read_only(np.array([4, 0, 1]))
    require_finite("amounts", examined("amounts", method.amounts, own, seeded("amounts")))


def try_scorer(scorer: Scorer, rig: Rig) -> None:
    context, tests = rig.context(_fitted(scorer, rig)), rig.hear(rig.awkward, labelled=False)

    def scores(speakers: list[Speaker], speech: Speech) -> Floats:
        return examined("score", score_block, scorer, speakers, speech, context, None)

    together = scores(rig.speakers, tests)
    by_utterance = np.hstack([scores(rig.speakers, tests.take([each])) for each in range(len(tests))])
    require_alike("A score depends on the other utterances in the call", together, by_utterance)
    by_speaker = np.vstack([scores([each], tests) for each in rig.speakers])
    require_alike("A score depends on the other speakers in the call", together, by_speaker)


def try_recogniser(recogniser: Recogniser, rig: Rig) -> None:
    context, tests = rig.context(_fitted(recogniser, rig)), rig.hear(rig.awkward, labelled=False)
    pairs = [(rig.speakers[number % 2], tests.take([number])) for number in range(len(tests))]

    def heard(some: list[tuple[Speaker, Speech]]) -> Any:
        return examined("recognise", transcribed, recogniser, some, context, None)[0]

    together, alone = heard(pairs), [heard([pair]) for pair in pairs]
    require_alike(
        "An utterance's words or confidences depend on the others in the call",
        (together.transcripts, together.confidences),
        ([each.words for each in alone], np.concatenate([each.confidences for each in alone])),
    )


def try_normaliser(normaliser: Normaliser) -> None:
    rng, is_target = seeded("scores"), np.arange(60) % 6 == 0
    for spread, kind in ((1, "ordinary scores"), (0, "scores that are all equal")):
        dev, *blocks = (spread * rng.normal(size=shape) for shape in (60, (3, 4), (8, 4), (3, 9), (8, 9)))
        blocks[0][:, 1] = blocks[1][:, 1] = np.nan  # an utterance with no speech
        whole, learned = ScoreMatrix(*(read_only(block.astype(np.float32)) for block in blocks)), None
        if "dev" in normaliser.needs:
            about, arguments = (
                f"fit_dev on {kind}",
                (read_only(dev + spread * is_target), read_only(is_target)),
            )
            learned = stored(about, examined(about, normaliser.fit_dev, *arguments), normaliser)
        about = f"normalise on {kind}"
        together = examined(about, normaliser.normalise, whole, learned).trials
        require_finite(about, np.delete(together, 1, axis=1))
        trials, models, speech, _ = vars(whole).values()
        one = replace(whole, trials=trials[:1, :1], cohort_models=models[:, :1], cohort_speech=speech[:1])
        alone = examined(about, normaliser.normalise, one, learned).trials
        require_alike("A score depends on the other trials in the call", together[:1, :1], alone)


def _fitted(method: Method, rig: Rig) -> State:
    # On a copy: a run fits in one process and applies in another.
    twin: Any = method.model_copy(deep=True)
    return stored("fit", examined("fit", twin.fit, rig.model, rig.background), method)


def _require_usable(about: str, speaker: Speaker, rig: Rig) -> None:
    with blamed(f"The model from {about}"):
        gaussians, speech = speaker.model.gaussians, rig.hear(rig.sessions[0][-1])
        likelihoods = speaker.model.log_likelihoods(speaker.transformed(speech)) + speaker.log_jacobian
    require_finite(about, gaussians.weights, gaussians.means, gaussians.covariances, likelihoods)
