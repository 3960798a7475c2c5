"""Trying the kinds that work on speakers: models, adaptations and scorings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from adaptbench.base import State, read_only, seeded
from adaptbench.data import Hypotheses, Speech
from adaptbench.engine import Adapter, score_block, transcribed
from adaptbench.engine.inference import compensated
from adaptbench.methods import (
    Adaptation,
    Background,
    Context,
    Gate,
    Method,
    Model,
    Normaliser,
    Recogniser,
    ScoreMatrix,
    ScorerChain,
    Speaker,
    TrainedModel,
)
from adaptbench.methods.method import required_by
from adaptbench.methods.outputs import checked_model
from adaptbench.testing.checks import Fault, alone, blamed, checked, require_alike, require_finite, stored
from adaptbench.testing.fixtures import Fixture

_EVEN_RATIO = 1e-3


def try_model(method: Model, fixture: Fixture) -> None:
    model = stored("train", checked("train", method.train, fixture.background(method)), method)
    with blamed("train"):
        checked_model(model, method)
    promised = tuple(kind for kind in method.provides if issubclass(kind, TrainedModel))
    if promised and not isinstance(model, promised):
        raise Fault(
            "runs", f"train returned a {type(model).__name__}, not the {promised[0].__name__} in `provides`"
        )
    users = (fixture.cell.adaptation.method, fixture.cell.scoring.method)
    wanted = [kind for each in users for kind in required_by(each) if issubclass(kind, TrainedModel)]
    # A model that does not say what it trains was placed on trust.
    if all(isinstance(model, kind) for kind in wanted):
        with blamed("The model from train"):
            try_scoring(fixture, fixture.adapter(model))


def try_adaptation(fixture: Fixture) -> None:
    method = fixture.cell.adaptation.method
    adapter = Adapter(method, fixture.model, _fitted(method, fixture, fixture.model), 1)
    context, start = fixture.context(adapter.learned), Speaker(fixture.model)
    first, second, *_ = fixture.sessions[0]
    outputs = _outputs(fixture, replace(adapter, adaptation=Adaptation()))

    def advanced(speaker: Speaker, session: Speech, context: Context, enrol: bool) -> Speaker:
        return adapter.advance(speaker, session, context, enrol)[0]

    def require_usable(about: str, speaker: Speaker) -> None:
        with blamed(f"The model from {about}"):
            checked_model(speaker.model, method)
            outputs([speaker], fixture.features(fixture.sessions[0][-1], labelled=False))

    for samples in ([fixture.short, second], [first, second, fixture.awkward, fixture.short]):
        speaker = start
        for number, sample in enumerate(samples):
            enrol = number == 0 and fixture.plan.experiment.task.enrols
            about = f"{'enrol' if enrol else 'update'} on {sample.about}"
            session = fixture.features(sample, labelled=enrol or method.supervised)
            speaker = stored(about, checked(about, advanced, speaker, session, context, enrol), method)
            require_usable(about, speaker)
    if method.per_utterance:
        for adapted in _compensated(adapter, start, fixture) + _compensated(adapter, speaker, fixture):
            require_usable("for_utterance", adapted)
        if isinstance(fixture.cell.scoring.method, ScorerChain):
            _require_even_ratio(fixture, outputs, _outputs(fixture, adapter), start)


def _require_even_ratio(
    fixture: Fixture, plain: Callable[..., Any], adapted: Callable[..., Any], background: Speaker
) -> None:
    """Where a speaker equal to the background scores 0, they still do after test-time adaptation."""
    tests = fixture.features(fixture.sessions[0][-1], labelled=False)
    with blamed("for_utterance"):
        before, after = (float(np.nanmax(np.abs(each([background], tests)))) for each in (plain, adapted))
    if before < _EVEN_RATIO < after:
        raise Fault(
            "ratio", f"With for_utterance, a speaker equal to the background scores {after:.3g}, not 0"
        )


def _compensated(adapter: Adapter, speaker: Speaker, fixture: Fixture) -> list[Speaker]:
    def adapt(own: Speaker, *parts: Speech) -> list[Speaker]:
        batches = compensated([(own, part) for part in parts], adapter, Counter())
        return [each for batch in batches for each, _ in batch]

    tests = fixture.model.spoken(fixture.features(fixture.awkward, labelled=False))
    singles = [tests.take([number]) for number in range(len(tests))]
    apart = [checked("for_utterance", adapt, speaker, each)[0] for each in singles]
    together = checked("estimate", adapt, speaker, *singles)
    require_alike("A compensation depends on the other utterances in the call", together, apart)
    return together


def try_gate(gate: Gate, fixture: Fixture) -> None:
    adapter, twin = fixture.adapter(), gate.model_copy(deep=True)

    def fit(model: TrainedModel, background: Background) -> State:
        context = fixture.context(adapter.learned)
        return twin.fit(model, background, lambda session: adapter.adaptation.enrol(session, context))

    context = fixture.context(
        stored("fit", checked("fit", fit, fixture.model, fixture.background(gate)), gate)
    )
    session = fixture.model.spoken(fixture.features(fixture.awkward, labelled=False))
    scores = checked("score", gate.score, fixture.speakers(adapter)[0], session, context).scores
    if np.shape(scores) != (len(session),):
        raise Fault("runs", f"score gave shape {np.shape(scores)} for {len(session)} utterances")
    require_finite("score", scores)


def try_scoring(fixture: Fixture, adapter: Adapter) -> None:
    outputs, speakers = _outputs(fixture, adapter), fixture.speakers(adapter)
    tests = fixture.features(fixture.awkward, labelled=False)
    singles = [tests.take([number]) for number in range(len(tests))]
    if isinstance(fixture.cell.scoring.method, ScorerChain):
        together = checked("score", outputs, speakers, tests)
        with alone(about := "A score depends on the other utterances in the call"):
            by_utterance = np.hstack([checked("score", outputs, speakers, each) for each in singles])
        require_alike(about, together, by_utterance)
        with alone(about := "A score depends on the other speakers in the call"):
            by_speaker = np.vstack([checked("score", outputs, [each], tests) for each in speakers])
        require_alike(about, together, by_speaker)
        return
    pairs = [([speakers[number % 2]], each) for number, each in enumerate(singles)]
    together = checked("recognise", outputs, [one for (one,), _ in pairs], *singles)
    apart = Hypotheses.join([checked("recognise", outputs, *pair) for pair in pairs])
    require_alike(
        "An utterance's words or confidences depend on the others in the call",
        (together.transcripts, together.confidences),
        (apart.transcripts, apart.confidences),
    )


def _outputs(fixture: Fixture, adapter: Adapter) -> Callable[..., Any]:
    """From speakers and speech to scores; or from speakers, and some speech for each, to hypotheses."""
    scoring = fixture.cell.scoring.method
    if not isinstance(scoring, ScorerChain | Recogniser):
        raise Fault("runs", "It must derive from Scorer, Normaliser, Recogniser or Reviser")
    learned = _fitted(scoring.scorer if isinstance(scoring, ScorerChain) else scoring, fixture, adapter.model)

    def outputs(speakers: list[Speaker], *speech: Speech) -> Any:
        context = fixture.context(learned, adapter.model)
        if isinstance(scoring, ScorerChain):
            return score_block(scoring.scorer, speakers, speech[0], context, adapter)
        return transcribed(scoring, list(zip(speakers, speech, strict=True)), context)[0]

    return outputs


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
            learned = stored(about, checked(about, normaliser.fit_dev, *arguments), normaliser)
        about = f"normalise on {kind}"
        together = checked(about, normaliser.normalise, whole, learned).trials
        require_finite(about, np.delete(together, 1, axis=1))
        trials, models, speech, _ = vars(whole).values()
        one = replace(whole, trials=trials[:1, :1], cohort_models=models[:, :1], cohort_speech=speech[:1])
        apart = checked(about, normaliser.normalise, one, learned).trials
        require_alike("A score depends on the other trials in the call", together[:1, :1], apart)


def _fitted(method: Method, fixture: Fixture, model: TrainedModel) -> State:
    # On a copy: a run fits in one process and applies in another.
    twin: Any = method.model_copy(deep=True)
    return stored("fit", checked("fit", twin.fit, model, fixture.background(method)), method)
