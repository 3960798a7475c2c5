import numpy as np
import pytest
import soxr
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptbench import Audio, Context
from adaptbench.toolkit.networks import Example, Output
from adaptbench.toolkit.networks.windows import windows
from adaptbench_plugins.frontends.networks import HiddenStates
from tiny_networks import RATE, network_in, random_network, said, save, session, speech_of

CLIPS = [np.random.default_rng(n).normal(0, 0.1, n).astype(np.float32) for n in (9000, 2000, 16000)]


def inputs_of(folder, clip):
    return transformers.AutoFeatureExtractor.from_pretrained(folder)(
        clip, sampling_rate=RATE, return_tensors="pt"
    )


def plain_words(folder, model, clip):
    best = model(**inputs_of(folder, clip)).logits[0].argmax(-1)
    return tuple(transformers.AutoTokenizer.from_pretrained(folder).decode(best).split())


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("Wav2Vec2ForCTC", {}),
        ("Wav2Vec2ForCTC", {"do_stable_layer_norm": True, "feat_extract_norm": "layer"}),
        ("HubertForCTC", {}),
        ("WavLMForCTC", {}),
        ("Data2VecAudioForCTC", {}),
        ("Wav2Vec2ConformerForCTC", {}),
        ("SEWForCTC", {}),
    ],
)
def test_words_and_gradients_are_plain_transformers_in_any_batch_and_from_stored_layers(name, more, tmp_path):
    model = random_network(name, **more)
    network = network_in(save(tmp_path, model), layers=[2])
    expected = tuple(plain_words(tmp_path, model, clip) for clip in CLIPS)
    assert any(expected)
    assert network.recognise(speech_of(CLIPS)).transcripts == expected
    unmoved = network.with_offsets(network.offsets_or_zeros())  # which is computed again, above layer 1
    assert unmoved.recognise(speech_of(CLIPS[::-1])).transcripts == expected[::-1]

    model.config.ctc_loss_reduction = "sum"
    model(**inputs_of(tmp_path, CLIPS[0]), labels=torch.tensor([[3, 2, 4]])).loss.backward()
    norms = [
        each for each in model.base_model.encoder.layers[2].modules() if isinstance(each, torch.nn.LayerNorm)
    ]
    wanted = torch.cat([weight.grad for each in norms for weight in each.parameters()])
    found = network.gradient(Example(CLIPS[0], RATE, tokens=(3, 2, 4)), Output.negative_log_likelihood)
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_words_lie_where_they_were_planted_at_any_rate_and_past_the_window(trained):
    word = said(["ab"], 1, np.random.default_rng(0))
    hiss = np.random.default_rng(1).normal(0, 0.02, len(word) // 2).astype(np.float32)
    one = said(["ab", "cd", ""], 1, np.random.default_rng(0))
    network = network_in(trained)
    found = network.recognise(speech_of([soxr.resample(one, RATE, 32000)], rate=32000))
    assert found.words == ("AB", "CD")
    np.testing.assert_allclose(found.spans / 2, [[0, 2500], [4500, 7000]], atol=500)
    assert (found.confidences > 0.2).all()

    long = network.recognise(speech_of([np.concatenate([hiss, np.tile(one, 80)])]))
    assert 80 * len(one) > 40 * RATE
    assert "".join(long.words).count("BC") == 80
    assert long.spans[-1, 1] == pytest.approx(len(hiss) + 79 * len(one) + 7000, abs=600)


def test_silence_and_a_click_are_no_trouble(trained):
    network, speech = network_in(trained), speech_of([np.zeros(5000), np.ones(3), session(1, 1).frames[:, 0]])
    found = network.recognise(network.select(speech)).transcripts
    assert found[0] == ()
    assert len(found[2]) == 3


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 3000), st.integers(0, 99))
def test_windows_cover_the_audio_and_end_in_pauses(length, seed):
    samples = np.random.default_rng(seed).uniform(0.5, 1, length) * (np.arange(length) % 90 > 25)
    pieces = list(windows(samples, 100, 4))
    assert np.array_equal(np.concatenate([[], *(piece for _, piece in pieces)]), samples)
    assert all(0 < len(piece) <= 400 and not samples[start] for start, piece in pieces)


def test_hidden_states_are_the_layers_own(untrained):
    audio, given = Audio.of(CLIPS, RATE), {"source": str(untrained), "precision": "float32", "layer": 2}
    expected = random_network()(**inputs_of(untrained, CLIPS[2]), output_hidden_states=True).hidden_states[2][
        0
    ]
    frames = HiddenStates(**given)(audio)
    np.testing.assert_allclose(list(frames)[2], expected.detach(), atol=1e-5)
    assert frames.description.frame_rate == 50 == pytest.approx(len(expected), abs=2)
    pooled = HiddenStates(**given, pool="mean-std")(audio)
    assert pooled.description.embedding
    np.testing.assert_allclose(pooled.frames[2, 32:], expected.detach().std(0, correction=0), atol=1e-5)


def test_a_speaker_encoder_gives_its_embedding(tmp_path):
    model = random_network("WavLMForXVector", tdnn_dim=(8,) * 5, xvector_output_dim=6)
    found = HiddenStates(source=str(save(tmp_path, model)), precision="float32")(Audio.of(CLIPS, RATE))
    assert found.description.embedding
    assert np.isfinite(found.frames).all()
    np.testing.assert_allclose(
        found.frames[2], model(**inputs_of(tmp_path, CLIPS[2])).embeddings[0].detach(), rtol=1e-4
    )


@pytest.mark.parametrize("name", ["Wav2Vec2ForCTC", "HubertForCTC", "WavLMForCTC"])
def test_a_large_bias_of_the_keys_does_not_spoil_gradients_in_bfloat16(name, tmp_path):
    model, speech = random_network(name), session(1, 1)
    plain = save(tmp_path / "plain", model)
    for key, weight in model.named_parameters():
        if key.endswith("k_proj.bias"):
            weight.data.normal_(0, 300)
    biased = save(tmp_path / "biased", model)

    def gradient(folder, precision):
        network = network_in(folder, precision=precision, device="cpu")
        return network.gradient(network.examples(speech, Context(network))[0], Output.negative_log_likelihood)

    for precision in ("float32", "bfloat16"):  # the first shows that the bias truly cancels
        expected = gradient(plain, precision)
        assert np.linalg.norm(gradient(biased, precision) - expected) < 0.003 * np.linalg.norm(expected)
