"""Fitted confidences, the spotter and the gate, on speech drawn from known HMMs."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from adaptbench import Confidence, Context, Features, Speaker, Speech, Unsuitable
from adaptbench.methods import BackgroundInMemory, Scoring
from adaptbench.stats import Roc
from adaptbench.toolkit.hmm import EmissionScores, jackknife_folds
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.adaptation.unsupervised import Unsupervised
from adaptbench_plugins.scoring.anti_words import AntiWord
from adaptbench_plugins.scoring.combined import Combined, Reject
from adaptbench_plugins.scoring.cues import Acoustic, Duration
from adaptbench_plugins.scoring.filler import Posterior, Spot, Subword
from adaptbench_plugins.scoring.rivals import Margin
from adaptbench_plugins.scoring.viterbi import Viterbi
from planted_hmms import background_of, draw_speech, planted_hmms, sentences

VOCABULARY = tuple("abcdefghij")


def isolated(model, count, rng):
    return draw_speech(model, sentences(rng, count, model.grammar.words, most=1), rng)[0]


def transcribe(steps, model, background, speech):
    chain = Scoring.chain(steps)
    context = Context(model, chain.fit(model, background))
    return chain.transcribe([Speaker(model)], [speech], context), context


def eer(scores, right):
    return Roc.of(scores, right).eer()[0]


@pytest.fixture(scope="module")
def clear():
    """Distinct words, and a session whose second half is words that the model does not have."""
    rng = np.random.default_rng(1)
    model, other = planted_hmms(rng, VOCABULARY, 6), planted_hmms(rng, ("x", "y", "z"), 6)
    pieces = [1, 2, 5, 6, 9, 10]  # each is the end of one known word, and then the start of another
    states = [*(3 * piece + place for piece in pieces for place in range(3)), 60]
    other = other.with_means(model.gaussians.means[states])
    session = Speech.join([isolated(model, 40, rng), isolated(other, 40, rng)])
    return model, background_of(isolated(model, 400, rng), 10), session


@pytest.fixture(scope="module")
def confusable():
    rng = np.random.default_rng(2)
    model = planted_hmms(rng, VOCABULARY, 6, spread=0.3)
    training, test = (isolated(model, 3000, rng) for _ in range(2))
    return model.trained(training, 1)[0], background_of(training, 10), test


@pytest.mark.parametrize(
    ("measure", "most"),
    [(Posterior, 0), (Acoustic, 0.05), (Subword, 0.05), (Combined, 0.05), (AntiWord, 0.15)],
)
def test_words_outside_the_vocabulary_get_low_confidence(clear, measure, most):
    heard, _ = transcribe([Viterbi(), measure(unknown=0.2)], *clear)
    assert eer(heard.confidences, np.arange(80) < 40) <= most


def test_reject_takes_the_unknown_words_and_counts_them(clear):
    heard, context = transcribe([Viterbi(), Posterior(unknown=0.2), Reject()], *clear)
    assert heard.transcripts == (*clear[2].labels[:40], *[()] * 40)
    assert context.counters["rejected_words"] == 40


def test_confidences_are_probabilities_on_new_speech_and_the_combination_is_no_worse(confusable):
    said = confusable[2].labels
    singles = [Acoustic(), Margin(), Duration()]
    rates = []
    for measure in [
        *(each.model_copy(update={"unknown": 0}) for each in singles),
        Combined(of=singles, unknown=0),
    ]:
        heard, _ = transcribe([Viterbi(), measure], *confusable)
        rates.append(eer(heard.confidences, right := heard.right(said)))
    assert 0.5 < right.mean() < 0.9
    assert rates[-1] <= min(rates[:-1]) + 0.01
    for fifth in np.array_split(np.argsort(heard.confidences), 5):
        assert heard.confidences[fifth].mean() == pytest.approx(right[fifth].mean(), abs=0.06)


class _Half(Confidence):
    """One of two noisy views of the same cue, so that only their sum is any good."""

    sign: int

    def cues(self, heard, emissions, context):
        noise = 5 * emissions.speech.frames[emissions.offsets[:-1], 0].astype(float)
        return [Posterior().cues(heard, emissions, context)[0] + self.sign * noise]


def test_the_classifier_finds_what_no_single_cue_holds(clear):
    halves, known = [_Half(sign=1), _Half(sign=-1)], np.arange(80) < 40
    alone = [eer(transcribe([Viterbi(), each], *clear)[0].confidences, known) for each in halves]
    together, _ = transcribe([Viterbi(), Combined(of=halves, unknown=0.3)], *clear)
    assert min(alone) > 0.2 and eer(together.confidences, known) <= 0.05


def test_an_anti_word_is_made_of_the_word_that_it_is_mistaken_for():
    rng = np.random.default_rng(3)
    model = planted_hmms(rng, VOCABULARY, 4)
    means = model.gaussians.means.copy()
    means[4:8] = means[:4] + 0.5
    model = model.with_means(means)
    weights = AntiWord().fit(model, background_of(isolated(model, 400, rng), 10))
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-5)
    assert weights[:4].argmax(axis=1).tolist() == [4, 5, 6, 7]


def test_a_jackknife_fold_is_not_trained_on_its_own_speakers():
    """Speaker n's frames are all shifted by n, so the others' mean shift is known."""
    rng = np.random.default_rng(4)
    model = planted_hmms(rng, spread=10)
    speech = isolated(model, 300, rng)
    shifted = [replace(speech, features=speech.features.with_frames(speech.frames + n)) for n in (-1, 0, 1)]
    found = [
        (emissions.hmms.gaussians.means - model.gaussians.means).mean()
        for emissions, _ in jackknife_folds(model, BackgroundInMemory([[each] for each in shifted]))
    ]
    np.testing.assert_allclose(found, [0.5, 0, -0.5], atol=0.03)


@pytest.mark.parametrize(("unknown", "turns"), [(0, 0), (0.001, 1), (0.05, 5), (0.1, 10), (0.3, 30)])
def test_jackknife_folds_take_turns_to_lack_a_share_of_the_words(clear, unknown, turns):
    model, background, _ = clear
    lacking = []
    for emissions, said in jackknife_folds(model, background, unknown):
        lacking += (own := sorted(set(VOCABULARY) - set(emissions.hmms.grammar.words)))
        states = [state for word in own for state in model.topology.states[word]]
        assert not np.isin(emissions.scores.argmax(axis=0), states).any()
        assert len(said) == len(emissions.speech) and emissions.speech.labels is None
    assert len(lacking) == turns and len(set(lacking)) == min(turns, 10)


def test_a_fit_that_has_nothing_to_learn_from_is_refused(clear):
    model, background, session = clear
    with pytest.raises(Unsuitable, match=r"400 of the 400 .* Raise its `unknown`"):
        transcribe([Viterbi(), Posterior(unknown=0)], *clear)
    with pytest.raises(Unsuitable, match="at least 2"):
        transcribe([Viterbi(), Posterior()], model, BackgroundInMemory(background.speakers()[:1]), session)
    with pytest.raises(ValidationError, match="give unknown to combined"):
        Combined(of=[Posterior(unknown=0.2)])


def test_utterances_with_no_words_pass_through(clear):
    model, background, session = clear
    frames = [np.zeros((0, 4)), np.zeros((2, 4)), next(iter(session.features))]
    for count in (2, 3):
        heard, _ = transcribe([Viterbi(), Combined()], model, background, Speech(Features.of(frames[:count])))
        assert heard.transcripts == ((), (), session.labels[0])[:count]


def test_the_spotter_finds_its_keywords_where_they_were_planted(clear):
    model, rng = clear[0], np.random.default_rng(5)
    speech, states = draw_speech(model, sentences(rng, 30, VOCABULARY, most=6), rng)
    heard = Spot(keywords=("a", "b")).recognise(EmissionScores([model], [speech]), Context(model))
    assert heard.transcripts == tuple(tuple(w for w in said if w in "ab") for said in speech.labels)
    middles = heard.rows(speech.features.offsets).mean(axis=1).astype(int)
    assert tuple(VOCABULARY[state // 6] for state in states[middles]) == heard.words


def test_a_keyword_that_was_never_trained_is_refused(clear):
    with pytest.raises(Unsuitable, match='"z" is in no training transcript'):
        Spot(keywords=("z",)).fit(*clear[:2])


def test_a_gate_keeps_unknown_words_out_of_adaptation(clear):
    model, background, session = clear

    def adapted(method):
        context = Context(model, method.fit(model, background))
        means = method.update(Speaker(model), replace(session, labels=None), context).model.gaussians.means
        return np.abs(means - model.gaussians.means).max(), context.log["admitted"][0]

    gate = Scoring.chain([Viterbi(), Posterior(unknown=0.2)])
    gated, admitted = adapted(Unsupervised(adapt=Map(), gate=gate, threshold=0.5))
    assert admitted.tolist() == [1] * 40 + [0] * 40
    assert gated < adapted(Unsupervised(adapt=Map()))[0] / 3
