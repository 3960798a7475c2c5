from dataclasses import replace

import numpy as np
import pytest
import python_speech_features
from scipy.linalg import subspace_angles
from scipy.signal import lfilter
from scipy.stats import norm, rankdata
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from adaptbench import Audio, Description, Features, Mixture, Model, Speech, Unsuitable
from adaptbench.methods import BackgroundInMemory, FrontEndChain
from adaptbench.toolkit.gmm import Gaussians
from adaptbench_plugins.frontends.cmn import Cmn, Cmvn, RealtimeCmn
from adaptbench_plugins.frontends.deltas import Deltas, Splice
from adaptbench_plugins.frontends.mfcc import Mfcc
from adaptbench_plugins.frontends.plp import RastaPlp
from adaptbench_plugins.frontends.projections import Lda, Pca
from adaptbench_plugins.frontends.rasta import Rasta
from adaptbench_plugins.frontends.vad import Vad
from adaptbench_plugins.frontends.warping import FeatureWarping
from sounds import RATE, spoken, white


def random_features(*lengths, dimension=3):
    rng = np.random.default_rng(0)
    return Features.of([rng.standard_normal((length, dimension)) for length in lengths])


def background_of(*speakers):
    return BackgroundInMemory([[Speech(Features.of([frames]))] for frames in speakers])


@pytest.mark.parametrize("window", [1, 2, 3])
def test_deltas_agree_with_python_speech_features(window):
    features = random_features(30, 1, 2, 7)
    for frames, found in zip(features, Deltas(order=2, window=window)(features), strict=True):
        first = python_speech_features.delta(frames, window)
        expected = np.hstack([frames, first, python_speech_features.delta(first, window)])
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_splice_puts_neighbours_in_order():
    spliced = Splice(context=1)(Features.of([np.array([[1, -1], [2, -2]]), np.array([[3, -3]])]))
    assert spliced.frames.tolist() == [[1, -1, 1, -1, 2, -2], [1, -1, 2, -2, 2, -2], [3, -3, 3, -3, 3, -3]]


@pytest.mark.parametrize("pole", [0.94, 0.98])
def test_rasta_is_the_published_filter_without_its_delay(pole):
    frames = np.pad(random_features(1200).frames, ((4, 0), (0, 0)), "edge")
    expected = lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -pole], frames - frames[0], axis=0)
    np.testing.assert_allclose(
        Rasta(pole=pole)(Features.of([frames + 7])).frames[:-2], expected[2:], atol=1e-4
    )


@pytest.mark.parametrize(
    "steps",
    [(Mfcc(), Cmn()), (Mfcc(), Cmvn()), (Mfcc(), Rasta()), (Mfcc(), FeatureWarping()), (RastaPlp(),)],
    ids=lambda steps: steps[-1].name,
)
def test_a_planted_channel_is_removed(steps):
    coloured = spoken().with_clips([lfilter([3, 2], [1], clip) for clip in spoken()])

    def moved(frontend):
        clean = frontend(spoken()).frames
        return np.sqrt(np.mean((frontend(coloured).frames - clean) ** 2) / clean.var(axis=0).mean())

    assert moved(Mfcc()) > 0.5
    assert moved(FrontEndChain(steps=steps)) < 0.1


def test_cmn_takes_its_mean_from_marked_frames_of_its_scope():
    features = Features.of([np.array([[1], [3], [100]]), np.array([[20]]), np.array([[8]]), np.array([[5]])])
    marks = np.array([1, 1, 0, 1, 1, 0], bool)
    features = replace(features, speech=marks, sessions=np.array([7, 2, 7, 3]))
    assert Cmn()(features).frames.ravel().tolist() == [-1, 1, 98, 0, 0, 5]
    assert Cmn(scope="session")(features).frames.ravel().tolist() == [-3, -1, 96, 0, 4, 5]
    alone = replace(features, sessions=None)
    np.testing.assert_array_equal(Cmn(scope="session")(alone).frames, Cmn()(alone).frames)


def test_digital_silence_stays_out_of_cmn():
    frontend = FrontEndChain(steps=(Mfcc(), Cmn(), Deltas(), Vad()))
    little, much = (frontend(Audio.of([np.pad(spoken(1).mono, pad)], RATE)) for pad in (400, 16_000))
    np.testing.assert_allclose(much.frames[much.speech], little.frames[little.speech], atol=1e-3)


def test_cmvn_gives_unit_variance_and_leaves_a_constant_at_zero():
    frames = Cmvn()(Features.of([random_features(50).frames * [9, 0.01, 0] + 3.3])).frames
    np.testing.assert_allclose(frames.std(axis=0), [1, 1, 0], atol=1e-4)
    np.testing.assert_allclose(frames.mean(axis=0), 0, atol=1e-4)


def test_realtime_cmn_is_the_causal_recursion():
    features = random_features(300, 40)
    features = replace(features, speech=np.arange(340) % 3 > 0)
    step = RealtimeCmn(seconds=0.5)
    start = step.fit(background_of(np.full((5, 3), 1), np.full((5, 3), 3)))
    expected, rate = [], 1 - np.exp(-1 / 50)
    for number, (frame, marked) in enumerate(zip(features.frames, features.speech, strict=True)):
        if number in features.offsets:
            mean = np.full(3, 2.0)
        mean += marked * rate * (frame - mean)
        expected.append(frame - mean)
    np.testing.assert_allclose(step(features, start).frames, expected, atol=1e-4)


def test_realtime_cmn_forgets_a_planted_channel_with_its_time_constant():
    left = RealtimeCmn()(Features.of([np.ones((1500, 1))]), np.zeros(1, np.float32)).frames
    np.testing.assert_allclose(left[[499, 1499], 0], np.exp([-1, -3]), atol=1e-4)


def test_feature_warping_maps_ranks_in_a_window_to_the_normal():
    frames = random_features(500).frames.round(1)
    warped = FeatureWarping(seconds=1.01)(Features.of([np.exp(frames)])).frames
    for frame, start in [(3, 0), (250, 200), (490, 399)]:
        ranks = rankdata(frames[start : start + 101], axis=0)[frame - start]
        np.testing.assert_allclose(warped[frame], norm.ppf(ranks / 102), atol=1e-5)


@pytest.mark.parametrize("snr_db", [60, 20, 3])
@pytest.mark.parametrize("pause_seconds", [0.2, 30])
def test_vad_finds_a_planted_sound(snr_db, pause_seconds):
    pause = round(pause_seconds * RATE)
    sound = np.pad(white(4000, seed=1), pause)
    marks = Vad()(Mfcc()(Audio.of([sound + white(len(sound)) / 10 ** (snr_db / 20)], RATE))).speech
    inside = slice(pause // 80, pause // 80 + 48)
    assert marks[inside].mean() > 0.95
    assert marks.sum() < 60


def test_vad_keeps_most_of_a_trimmed_clip_and_passes_over_a_click():
    trimmed = white(4000) * 10 ** (np.interp(np.arange(4000), [0, 1500, 4000], [-22, 0, -22]) / 20)
    clicked = np.pad(trimmed, 2000) + white(8000) / 1000
    clicked[500] = 100
    kept = [
        features.sum()
        for features in (Vad()(Mfcc()(Audio.of([clip], RATE))).speech for clip in (trimmed, clicked))
    ]
    assert kept[0] >= 0.75 * 48
    assert 48 <= kept[1] <= 56


def test_pca_agrees_with_scikit_learn():
    frames = random_features(500, dimension=6).frames @ np.random.default_rng(1).standard_normal((6, 6)) + 50
    step = Pca(dimensions=4)
    found = step(Features.of([frames]), step.fit(background_of(frames[:100], frames[100:]))).frames
    np.testing.assert_allclose(found, PCA(4).fit_transform(frames), atol=1e-3)


def planted_classes():
    rng = np.random.default_rng(2)
    mixing, centres = rng.standard_normal((6, 6)), 4 * rng.standard_normal((4, 6))
    return [
        (rng.standard_normal((count, 6)) + centre) @ mixing
        for count, centre in zip((90, 200, 300, 60), centres, strict=True)
    ]


def test_lda_agrees_with_scikit_learn():
    classes = planted_classes()
    frames, labels = np.vstack(classes), np.repeat(range(4), [len(each) for each in classes])
    found = Lda()(Features.of([frames]), Lda().fit(background_of(*classes))).frames
    expected = LinearDiscriminantAnalysis().fit_transform(frames, labels)
    np.testing.assert_allclose(abs(found), abs(expected), rtol=0.01, atol=0.01)


def test_lda_pools_the_gaussians_of_a_state():
    classes = planted_classes()

    class Planted(Model):
        def train(self, background):
            means, covariances = (
                np.array([each.mean(axis=0) for each in classes]),
                np.array([np.cov(each.T) for each in classes]),
            )
            return Mixture(
                Gaussians(np.full(4, 0.25), means, covariances, np.zeros(6), np.array([0, 1, 1, 2]))
            )

    by_state = Lda(classes="states", model=Planted()).fit(background_of(np.vstack(classes)))
    by_speaker = Lda().fit(background_of(classes[0], np.vstack(classes[1:3]), classes[3]))
    assert by_state["matrix"].shape == (6, 2)
    assert subspace_angles(by_state["matrix"], by_speaker["matrix"]).max() < 0.01


def test_lda_finds_the_plane_in_which_planted_hmm_states_differ():
    rng = np.random.default_rng(3)
    centres = {"a": [[6, 0], [0, 6], [6, 6]], "b": [[-6, 0], [0, -6], [-6, 6]]}
    rotation = np.linalg.qr(rng.standard_normal((5, 5)))[0]
    words, utterances = list("ab" * 40), []
    for word in words:
        path = np.repeat(centres[word], rng.integers(6, 12, 3), axis=0)
        frames = np.pad(path, ((0, 0), (0, 3))) + rng.standard_normal((len(path), 5)) * [1, 1, 8, 8, 8]
        utterances.append(frames @ rotation)
    background = BackgroundInMemory([[Speech(Features.of(utterances), tuple((word,) for word in words))]])

    def angle(step):
        return subspace_angles(step.fit(background)["matrix"], rotation[:2].T).max()

    assert angle(Lda(classes="states", dimensions=2)) < 0.1
    assert angle(Pca(dimensions=2)) > 1


def test_projections_refuse_dimensions_that_do_not_exist():
    repeated = [np.hstack([each, each]) for each in planted_classes()]
    assert Pca().fit(background_of(*repeated))["matrix"].shape == (12, 6)
    with pytest.raises(Unsuitable, match=r"only 3 dimensions.*4 speakers"):
        Lda(dimensions=5).fit(background_of(*repeated))


def test_descriptions_follow_the_steps():
    def after(*steps):
        return FrontEndChain(steps=(Mfcc(), *steps)).describe(RATE)

    assert after(Deltas(order=2), Vad()).dct is not None
    assert after(Deltas(order=2), Vad()).delta_orders == 2
    for step in (Cmn(), Cmvn(), RealtimeCmn(), Rasta(), FeatureWarping(), Splice(), Pca(), Lda()):
        assert after(step).dct is None
    with pytest.raises(Unsuitable, match="deltas already"):
        after(Deltas(), Deltas())
    with pytest.raises(Unsuitable, match="one vector"):
        Cmn().describe(Description(embedding=True))
