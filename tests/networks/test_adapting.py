from dataclasses import replace

import jiwer
import numpy as np
import pytest
import torch
import transformers
from scipy.special import softmax
from scipy.stats import entropy

from adaptbench import Context, Speaker, seeded
from adaptbench.base.stored import stored_bytes
from adaptbench.toolkit.networks import Output
from adaptbench_plugins.adaptation.fine_tune import FineTune
from adaptbench_plugins.adaptation.own_model import Incremental, RetrainAll, RobustIncremental
from adaptbench_plugins.adaptation.suta import Suta
from tiny_networks import RATE, network_in, random_network, save, session, speech_of

LOW = 0.94
"""A pitch at which the trained network goes wrong."""
STEPS = FineTune(rate=0.01)


def word_error(network, speech):
    found = [" ".join(words).lower() for words in network.recognise(speech).transcripts]
    return jiwer.wer([" ".join(words) for words in speech.labels], found)


def after(adaptation, network, sessions, context=None):
    speaker = Speaker(network)
    for step, each in enumerate(sessions):
        speaker = adaptation.update(speaker, each, context or Context(network, rng=seeded(step)))
    return speaker


@pytest.mark.parametrize(
    ("adapter", "rate"), [("layer-norm", 0.01), ("lhuc", 0.5), ("lora", 0.003), ("all", 0.001)]
)
def test_each_adapter_learns_a_planted_voice_and_leaves_the_shared_network_alone(adapter, rate, trained):
    network, test = network_in(trained, adapter=adapter), session(LOW)
    unmoved = network.with_offsets(network.offsets_or_zeros())
    before = word_error(unmoved, test)
    plain = FineTune(rate=rate, temperature=1)  # the tiny network is not overconfident, as real ones are
    adapted = [after(plain, network, [session(LOW, seed=seed)]).model for seed in (1, 2, 3)]
    assert np.mean([word_error(each, test) for each in adapted]) < 0.8 * before
    assert word_error(unmoved, test) == before == word_error(network, test)


def test_robust_weights_leave_out_exactly_the_wrong_transcripts(trained):
    network, right = network_in(trained), session(LOW, seed=1)
    wrong = replace(right, labels=right.labels[:9] + right.labels[:3])
    robust, context = RobustIncremental(training=STEPS), Context(network, rng=seeded(0))
    offsets = after(robust, network, [wrong], context).model.offsets
    assert context.counters["implausible"] == 3
    np.testing.assert_array_equal(offsets, after(robust, network, [right.take(range(9))]).model.offsets)


def test_a_weight_acts_although_a_step_holds_one_utterance(trained):
    network, one, once = network_in(trained), session(LOW, 1), FineTune(rate=0.01, passes=1)
    full = after(once, network, [one]).model.offsets
    tenth = after(once, network, [one.weighted(np.full(len(one.frames), 0.1))]).model.offsets
    np.testing.assert_allclose(tenth, full / 10, rtol=1e-4)


def test_state_is_constant_and_its_curvature_holds_the_adapter_back(trained):
    network, sessions = network_in(trained), [session(LOW, 4, seed) for seed in range(3)]
    sizes = {
        type(method): [stored_bytes(after(method, network, sessions[:n]), network) for n in (1, 3)]
        for method in (Incremental(training=STEPS), RetrainAll(training=STEPS))
    }
    assert sizes[Incremental] == [2 * 4 * 4 * 32] * 2  # two float32 copies of two norms' gains and biases
    assert sizes[RetrainAll][1] > 2.5 * sizes[RetrainAll][0]

    examples = network.examples(sessions[0], Context(network))
    free, held = (
        np.abs(STEPS.trained(network, examples, Context(network), np.full(128, each))[0].offsets).mean()
        for each in (0, 1e5)
    )
    assert held < free / 4


def test_the_default_rate_falls_where_there_is_nothing_to_mend(trained):
    network = network_in(trained)
    moved = [np.abs(after(FineTune(), network, [session(pitch)]).model.offsets).mean() for pitch in (1, 1.06)]
    assert moved[0] < moved[1] / 3


def test_transcripts_are_fitted_to_the_alphabet_or_left_out(trained):
    network, clip = network_in(trained), session(1, 1).frames[:, 0]
    labels = [("ab", "c"), ("Áb", "[cough]", "c!"), ("xyz",), ("a7",), ("ab",) * 40, ("a",)]
    context = Context(network)
    examples = network.examples(speech_of([clip] * 5 + [np.ones(41 * RATE)], tuple(labels)), context)
    assert [each.tokens for each in examples] == [(3, 4, 2, 5)] * 2
    assert context.counters == {"unspellable": 3, "too_long": 1}


def test_a_script_without_spaces_is_taught_without_them(tmp_path, monkeypatch):
    monkeypatch.setattr("tiny_networks.SYMBOLS", ["<pad>", "<unk>", "|", *"你好世界"])
    network, clip = network_in(save(tmp_path, random_network())), session(1, 1).frames[:, 0]
    (example,) = network.examples(speech_of([clip], (tuple("你好世界"),)), Context(network))
    assert example.tokens == (3, 4, 5, 6)


def test_sutas_loss_follows_the_paper():
    logits = np.random.default_rng(0).normal(0, 2, (40, 5))
    p = softmax(logits, axis=1)
    h = entropy(p, axis=1)
    together = sum((1 + np.exp(-each)) * np.outer(row, row) for each, row in zip(h, p, strict=True))
    confusion = sum(together[j, k] / together[j].sum() for j in range(5) for k in range(5) if j != k) / 5
    expected = 0.3 * h[p.argmax(axis=1) != 0].mean() + 0.7 * confusion
    assert float(Suta().loss(Output(torch.tensor(logits), (), 0))) == pytest.approx(expected)


def test_suta_makes_the_network_surer_and_reads_no_labels(trained):
    network, test = network_in(trained), session(LOW, 1)
    told, untold = (
        Suta(rate=0.005).for_utterance(Speaker(network), each, Context(network)).model
        for each in (test, replace(test, labels=None))
    )
    np.testing.assert_array_equal(told.offsets, untold.offsets)
    assert told.recognise(test).confidences.mean() > network.recognise(test).confidences.mean()


@pytest.mark.parametrize("adapter", ["layer-norm", "lora"])
def test_the_first_norm_moves_as_it_would_in_plain_transformers(adapter, trained):
    network, test = network_in(trained, adapter=adapter, layers=[1]), session(LOW, 1)
    (example,) = network.examples(test, Context(network))  # which also fills the store of frozen outputs
    ours = network.with_first_norm().gradient(example, Output.negative_log_likelihood)
    model = transformers.AutoModelForCTC.from_pretrained(trained, ctc_loss_reduction="sum").eval()
    audio = transformers.AutoFeatureExtractor.from_pretrained(trained)(example.samples, sampling_rate=RATE)
    model(torch.tensor(np.array(audio.input_values)), labels=torch.tensor([example.tokens])).loss.backward()
    norm = model.wav2vec2.feature_extractor.conv_layers[0].layer_norm
    theirs = torch.cat([norm.weight.grad, norm.bias.grad]).numpy()
    added = ours[len(network.offsets_or_zeros()) :]
    np.testing.assert_allclose(added / np.linalg.norm(added), theirs / np.linalg.norm(theirs), atol=1e-4)


def test_suta_goes_on_from_a_speakers_adapter(trained):
    network, test = network_in(trained), replace(session(LOW, 1), labels=None)
    speaker = after(STEPS, network, [session(LOW, 3)])
    adapted = Suta(rate=1e-7).for_utterance(speaker, test, Context(network)).model
    np.testing.assert_allclose(adapted.offsets, np.pad(speaker.model.offsets, (0, 32)), atol=1e-5)


def test_suta_drops_steps_that_overshoot(trained):
    network, test = network_in(trained), replace(session(1, 1), labels=None)
    context, wild = Context(network), Suta(rate=1)
    examples = network.examples(test, context, labelled=False)
    unguarded = wild.trained(network.with_first_norm(), examples, context)[0]
    assert unguarded.recognise(test).words != network.recognise(test).words
    assert not wild.for_utterance(Speaker(network), test, context).model.offsets.any()
    assert context.counters["loss_rose"] == 1


def test_writing_nothing_is_no_way_to_lower_sutas_loss():
    unsure = torch.tensor(np.random.default_rng(0).normal(0, 2, (40, 5)))
    blanks = torch.tensor([[30.0, 0, 0, 0, 0]] * 40)
    assert Suta().loss(Output(blanks, (), 0)) > Suta().loss(Output(unsure, (), 0))
