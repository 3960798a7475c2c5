"""Each cue against a slow, plain computation, or a case whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from adaptbench import Context, Features, Speech, Unsuitable
from adaptbench.toolkit.hmm import SILENCE, EmissionScores
from adaptbench_plugins.scoring.cues import Acoustic, Duration
from adaptbench_plugins.scoring.filler import Posterior, Subword
from adaptbench_plugins.scoring.rivals import ActiveHypotheses, Margin, Stability
from adaptbench_plugins.scoring.viterbi import Viterbi
from planted_hmms import WORDS, draw_frames, draw_speech, planted_hmms, sentences

LOOP = Viterbi(grammar="loop", weight=0, penalty=0)


def cues_of(measure, model, speech, recogniser=LOOP):
    emissions = EmissionScores([model], [replace(speech, labels=None)])
    heard = recogniser.recognise(emissions, Context(model))
    return np.vstack(measure.cues(heard, emissions, Context(model))), heard, emissions


def along(model, *paths):
    """Utterances that lie exactly on these states' means."""
    return Speech(Features.of([model.gaussians.means[path] for path in paths]))


def plain_viterbi(model, scores, chains, follows, starts):
    """The best score of each node at each frame. `follows(a, b)` says whether chain b may follow chain a."""
    nodes = [(chain, place) for chain, states in enumerate(chains) for place in range(len(states))]
    states = np.array([chains[chain][place] for chain, place in nodes])
    moves = np.full((len(nodes), len(nodes)), -np.inf)
    for a, (chain, place) in enumerate(nodes):
        for b, (other, at) in enumerate(nodes):
            onward = (other, at) == (chain, place + 1)
            if onward or (place == len(chains[chain]) - 1 and at == 0 and follows(chain, other)):
                moves[a, b] = np.log(1 - model.stay[states[a]])
        moves[a, a] = max(moves[a, a], np.log(model.stay[states[a]]))
    best = [np.where([at == 0 and chain in starts for chain, at in nodes], scores[states, 0], -np.inf)]
    for frame in range(1, scores.shape[1]):
        best.append((best[-1][:, None] + moves).max(axis=0) + scores[states, frame])
    exits = (best[-1] + np.log(1 - model.stay[states]))[np.cumsum([len(each) for each in chains]) - 1]
    return np.array(best) + np.log(model.stay[states]), exits


@pytest.fixture(scope="module")
def blurred():
    """Words of two three-state pieces, close enough together to be confused."""
    rng = np.random.default_rng(3)
    model = planted_hmms(rng, states=6, spread=0.8)
    return model, draw_speech(model, sentences(rng, 6, most=3), rng)[0]


def test_acoustic_is_the_mean_log_posterior_of_the_path(blurred):
    (cue,), heard, emissions = cues_of(Acoustic(), *blurred)
    posteriors = emissions.scores - logsumexp(emissions.scores, axis=0)
    expected = [posteriors[heard.states[a:b], range(a, b)].mean() for a, b in heard.rows(emissions.offsets)]
    np.testing.assert_allclose(cue, expected, atol=1e-4)


def test_posterior_is_the_word_against_a_loop_of_pieces(blurred):
    model, _ = blurred
    (cue,), heard, emissions = cues_of(Posterior(), *blurred)
    pieces = [*(range(first, first + 3) for first in range(0, 18, 3)), model.topology.states[SILENCE]]
    for word, (first, end), found in zip(heard.words, heard.rows(emissions.offsets), cue, strict=True):
        scores = emissions.scores[:, first:end]
        _, own = plain_viterbi(model, scores, [model.topology.states[word]], lambda a, b: False, {0})
        _, filler = plain_viterbi(model, scores, pieces, lambda a, b: True, range(7))
        assert np.sinh(found) == pytest.approx((own[0] - filler.max()) / (end - first), abs=1e-4)
    assert cue.min() < -0.01 and cue.max() < 1e-6


def test_margin_is_the_lead_over_the_second_best_word():
    rng = np.random.default_rng(4)
    model = planted_hmms(rng, spread=0.8)
    speech, _ = draw_speech(model, sentences(rng, 8, most=1), rng)
    cues, heard, emissions = cues_of(Margin(), model, speech, Viterbi())
    pause = model.topology.states[SILENCE]
    for number, word in enumerate(heard.words):
        scores = emissions.scores[:, slice(*emissions.offsets[number : number + 2])]
        totals = {None: plain_viterbi(model, scores, [pause], lambda a, b: True, {0})[1][0]}
        for each in WORDS:
            chains = [pause, model.topology.states[each], pause]
            totals[each] = plain_viterbi(model, scores, chains, lambda a, b: b == a + 1, {0, 1})[1][1:].max()
        lead = totals.pop(word) - max(totals.values())
        assert np.sinh(cues[:, number]) == pytest.approx([lead / heard.lengths[number], lead / 12], abs=1e-4)


def test_active_hypotheses_are_the_nodes_within_the_beam(blurred):
    model, _ = blurred
    (cue,), heard, emissions = cues_of(ActiveHypotheses(beam=8, frames=4), *blurred)
    expected = []
    for number in range(len(heard)):
        scores = emissions.scores[:, slice(*emissions.offsets[number : number + 2])]
        nodes, _ = plain_viterbi(
            model, scores, [*model.topology.states.values()], lambda a, b: True, range(4)
        )
        active = (nodes >= nodes.max(axis=1, keepdims=True) - 8).sum(axis=1)
        expected += [
            active[end - 4 : end].mean() for end in heard.spans[slice(*heard.offsets[number:][:2]), 1]
        ]
    np.testing.assert_allclose(np.exp(cue), expected)


def test_duration_of_a_planted_path():
    model = planted_hmms(np.random.default_rng(5))
    model = replace(model, stay=np.full(13, 0.75))
    cues, heard, _ = cues_of(
        Duration(), model, along(model, [12, 0, 1, 1, 1, 2, 3, 3, 3, 12], [4, 5, 6, 7] * 2)
    )
    assert heard.transcripts == (("ah",), ("be", "be"))
    expected = [np.log([8, 4, 4]), np.log([8 / 16, 4 / 16, 4 / 16]) ** 2, [0.5, 1, 1]]
    np.testing.assert_allclose(cues, expected)


def test_a_word_that_barely_beats_a_pause_is_unstable():
    model = planted_hmms(np.random.default_rng(6), spread=6)
    means = model.gaussians.means.copy()
    means[4:8] = means[12] + 1.5
    model = model.with_means(means)
    speech = along(model, np.repeat([12, 0, 1, 2, 3, 12, 4, 5, 6, 7, 12], 2))
    (cue,), heard, _ = cues_of(
        Stability(shifts=(1, 60)), model, speech, Viterbi(grammar="loop", weight=0, penalty=10)
    )
    assert heard.words == ("ah", "be")
    assert cue.tolist() == [1, 0.5]


def test_subword_lays_the_blame_on_the_unit_that_was_not_said():
    rng = np.random.default_rng(7)
    model = planted_hmms(rng, states=6)
    states = np.repeat([0, 1, 2, 9, 10, 11], [9, 9, 9, 2, 2, 2])  # the start of "ah", and the end of "be"
    speech = Speech(Features.of([draw_frames(model, states, rng)]))
    cues, heard, _ = cues_of(Subword(), model, speech, Viterbi())
    shared, slopes, levels = cues[0, 0], cues[1:8, 0], cues[8:, 0]
    assert heard.words == ("ah",)
    assert levels.tolist() == [0.5, 0.5, 0, 0, 0, 0, 0]
    assert slopes[1] < -0.5 and abs(slopes[0]) < 0.1 and not slopes[2:].any()
    assert shared == pytest.approx(slopes.sum())


@pytest.mark.parametrize(("measure", "lacking"), [(Acoustic(), "states"), (Stability(), "network")])
def test_a_recogniser_that_keeps_no_search_is_refused(blurred, measure, lacking):
    _, heard, emissions = cues_of(measure, *blurred)
    with pytest.raises(Unsuitable, match="needs a recogniser"):
        measure.cues(replace(heard, **{lacking: None}), emissions, Context(blurred[0]))
