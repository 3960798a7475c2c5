"""What each adaptation of HMMs costs: to update on a short and a long session, and to test."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import groupby

from adaptbench import Adaptation, Audio, Context, Features, Speaker, Speech, Utterance
from adaptbench.methods import BackgroundInMemory, FrontEnd
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.adaptation.map import Map, RobustMap
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.own_model import Incremental, RetrainAll, RobustIncremental
from adaptbench_plugins.adaptation.pmc import Pmc
from adaptbench_plugins.adaptation.voices import Eigenvoices, SpeakerClusters
from adaptbench_plugins.adaptation.vtln import Vtln
from adaptbench_plugins.corpora.synthetic import Synthetic
from adaptbench_plugins.frontends.deltas import Deltas
from adaptbench_plugins.frontends.mfcc import Mfcc
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.scoring.viterbi import Viterbi
from benchmarks.timing import cpu_seconds

HEADER = ("CPU milliseconds", "Update on 10 words", "Update on 100 words", "Test, for each word")

CORPUS = Synthetic(speakers=7, sessions=1, takes=100)
METHODS = {
    "map": Map(),
    "robust-map": RobustMap(),
    "mllr": Mllr(),
    "mllr, 8 classes": Mllr(classes=8),
    "fmllr": Fmllr(),
    "vtln": Vtln(),
    "eigenvoices": Eigenvoices(),
    "incremental": Incremental(),
    "robust-incremental": RobustIncremental(),
    "retrain-all": RetrainAll(),
    "speaker-clusters": SpeakerClusters(),
    "vtln, utterance": Vtln(scope="utterance"),
    "mllr, utterance bias": Mllr(form="bias", scope="utterance"),
    "pmc": Pmc(),
    "pmc, 3 states": Pmc(states=3),
}


def extracted_speech(utterances: list[Utterance]) -> Speech:
    """Each warp's features are kept, as a run keeps them."""
    audio = Audio.of([CORPUS.read(each).data for each in utterances], CORPUS.rate)

    @cache
    def features(warp: float = 1) -> Features:
        extracted: Features = FrontEnd.chain([Mfcc(ceps=13, warp=warp), Deltas()])(audio)
        return extracted

    labels = tuple((each.text or "",) for each in utterances)
    return Speech(features(), labels, extract=lambda changes: features(**changes))


def recognise(method: Adaptation, speech: Speech, context: Context) -> None:
    words = [replace(speech.take([number]), labels=None) for number in range(len(speech))]
    plain = Speaker(context.model)
    found = method.estimate([plain] * len(words), words, context)
    speakers = [method.compensate(plain, each, context) for each in found]
    Viterbi().transcribe(speakers, words, context)


def rows() -> Iterator[tuple[str, ...]]:
    tested, *others = (list(own) for _, own in groupby(CORPUS.utterances(print), lambda each: each.speaker))
    background = BackgroundInMemory([[extracted_speech(own)] for own in others])
    model, short, long = (
        Hmm(frames_per_component=15).train(background),
        extracted_speech(tested[:10]),
        extracted_speech(tested),
    )
    batch = extracted_speech(tested[:64])  # as many test utterances as a run hands over at once
    for name, method in METHODS.items():
        context = Context(model, method.fit(model, background))
        costs = [
            cpu_seconds(partial(method.update, Speaker(model), each, context))[0] for each in (short, long)
        ]
        costs.append(cpu_seconds(partial(recognise, method, batch, context))[0] / len(batch))
        yield (name, *(f"{1000 * cost:.1f}" for cost in costs))
