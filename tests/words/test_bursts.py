"""Noise models and decomposition, on speech with planted noises."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from adaptbench import Background, Context, Description, Features, InputError, Speech, Unsuitable
from adaptbench.data import edits
from adaptbench.toolkit.dsp import dct_matrix
from adaptbench.toolkit.hmm import SILENCE, EmissionScores
from adaptbench_plugins.adaptation.log_add import Bands
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.noise_models import NoiseModels, relabelled
from adaptbench_plugins.models.stereo_data import StereoData
from adaptbench_plugins.scoring.decomposition import Decomposition
from adaptbench_plugins.scoring.viterbi import Viterbi
from planted_hmms import draw_frames, draw_speech, draw_states, planted_hmms, sentences
from small_runs import run

BANDS = 8
DCT = dct_matrix(BANDS, BANDS)
KNOCK, HISS = np.array([9, 9, 9, 9, -20, -20, -20, -20]), np.array([-20, -20, -20, -20, 9, 9, 9, 9])


@dataclass(frozen=True)
class Planted(Background):
    """Any condition gives the same noisy speech."""

    clean: Speech
    noisy: Speech
    seed: int = 1

    def speakers(self):
        return [[self.clean]]

    def under(self, condition):
        return replace(self, clean=self.noisy)


def errors(recogniser, model, speech, learned=None):
    heard = recogniser.recognise(
        EmissionScores([model], [replace(speech, labels=None)]), Context(model, learned)
    )
    marks = "".join(map(edits, speech.labels, heard.transcripts))
    return len(marks) - marks.count("C")


def with_noises(speech, frames, noisy):
    level = np.where(noisy, 0, speech.features.energy_db).astype(np.float32)
    return replace(speech, features=replace(speech.features.with_frames(frames), energy_db=level))


def between_words(model, noises, transcripts, rng):
    """The speech without and with a noise in one pause of each utterance, and transcripts that say which."""
    silence, paths, rows, labels = model.topology.states[SILENCE][0], [], [], []
    for words in transcripts:
        place, kind = rng.integers(len(words) + 1), rng.integers(len(noises))
        before, after = draw_states(model, words[:place], rng), draw_states(model, words[place:], rng)
        paths.append(np.concatenate([before, np.full(12, silence), after]))
        rows.append(np.repeat([-1, kind, -1], [len(before), 12, len(after)]))
        labels.append((*words[:place], kind, *words[place:]))
    features, kinds = Features.of([draw_frames(model, path, rng) for path in paths]), np.concatenate(rows)
    level = np.where(np.concatenate(paths) == silence, -60, -20).astype(np.float32)
    clean = Speech(replace(features, energy_db=level), tuple(transcripts))
    sounds = noises[kinds] + rng.standard_normal(clean.frames.shape)
    return clean, with_noises(clean, np.where(kinds[:, None] >= 0, sounds, clean.frames), kinds >= 0), labels


@pytest.fixture(scope="module")
def taught():
    """Planted HMMs, two noises that each sound a little like a word, and noise models trained on them."""
    rng = np.random.default_rng(1)
    truth = planted_hmms(rng, states=3, dimension=8)
    noises = truth.gaussians.means[[1, 4]] + 2
    clean, noisy, labels = between_words(truth, noises, sentences(rng, 150), rng)
    method = NoiseModels(states=3, components=1, kinds=2)
    return truth, noises, Planted(clean, noisy), labels, method, method.train(Planted(clean, noisy))


def same_up_to_names(found, planted):
    pairs = {pair for one, other in zip(found, planted, strict=True) for pair in zip(one, other, strict=True)}
    return len(pairs) == len(dict(pairs)) == len({other for _, other in pairs})


def test_first_labels_put_each_noise_where_it_fell_and_tell_the_kinds_apart(taught):
    truth, _, background, labels, method, _ = taught
    _, found = method.introduced(truth, StereoData.of(method.noise, background), np.random.default_rng(2))
    assert same_up_to_names(found, labels)


def test_noise_models_find_the_planted_noises(taught):
    _, noises, *_, model = taught
    found = [model.gaussians.means[model.topology.states[f"<noise-{kind}>"]] for kind in (1, 2)]
    distances = np.abs(np.array(found)[:, None] - noises[:, None]).max(axis=(2, 3))
    assert sorted(distances.argmin(axis=1)) == [0, 1] and distances.min(axis=1).max() < 0.4


def test_relabelling_finds_noises_that_no_transcript_named(taught):
    truth, noises, *_, model = taught
    rng = np.random.default_rng(3)
    clean, noisy, labels = between_words(truth, noises, sentences(rng, 20), rng)
    assert same_up_to_names(relabelled(model, noisy).labels, labels)
    assert relabelled(model, clean).labels == clean.labels


def test_noises_between_words_are_no_longer_heard_as_words(taught):
    truth, noises, background, *_, model = taught
    rng = np.random.default_rng(4)
    _, noisy, _ = between_words(truth, noises, sentences(rng, 40), rng)
    plain, loop = Hmm(states=3, components=1).train(background), Viterbi(grammar="loop", weight=1, penalty=0)
    assert errors(loop, plain, noisy) >= 20
    assert errors(loop, model, noisy) == 0


def test_noises_that_the_transcripts_label_get_models_and_are_never_heard_as_words(taught):
    truth, noises, background, labels, *_ = taught
    names = {0: "[knock]", 1: "++BREATH++"}
    told = replace(
        background.noisy, labels=tuple(tuple(names.get(each, each) for each in own) for own in labels)
    )
    model = Hmm(states=3, components=1).train(Planted(told, told))
    assert model.grammar.words == truth.grammar.words
    for kind, name in names.items():
        assert model.gaussians.means[model.topology.states[name][1]] == pytest.approx(noises[kind], abs=0.5)
    rng = np.random.default_rng(8)
    _, noisy, _ = between_words(truth, noises, sentences(rng, 40), rng)
    assert errors(Viterbi(grammar="loop", weight=1, penalty=0), model, noisy) == 0
    unheard_of = replace(noisy, labels=tuple(("<cough>", *words) for words in noisy.labels))
    assert model.statistics(unheard_of).counts == pytest.approx(model.statistics(noisy).counts)


def over_words(model, transcripts, rng):
    """Cepstra without and with a noise that drowns half the bands for 12 frames, and which frames."""
    clean, _ = draw_speech(model, transcripts, rng)
    clean = replace(clean, features=replace(clean.features, description=Description(level_column=0, dct=DCT)))
    bands, noisy = clean.frames @ DCT, np.zeros(len(clean.frames), bool)
    for start, length in zip(clean.features.offsets, clean.features.lengths, strict=False):
        rows = start + np.arange(min(12, length)) + rng.integers(max(1, length - 12))
        sound = (KNOCK, HISS)[rng.integers(2)] + rng.normal(0, 0.5, (len(rows), BANDS))
        bands[rows], noisy[rows] = np.logaddexp(bands[rows], sound), True
    return clean, with_noises(clean, bands @ DCT.T, noisy), noisy


def test_decomposition_hears_words_under_a_noise_and_finds_when_it_sounded():
    rng = np.random.default_rng(5)
    truth = planted_hmms(rng, dimension=BANDS, spread=1.5)
    silent = truth.with_means(np.tile(np.full(BANDS, -20) @ DCT.T, (len(truth.stay), 1)))
    method, loop = (each(grammar="loop", weight=1, penalty=0) for each in (Decomposition, Viterbi))
    method = method.model_copy(update={"states": 2})
    noise = method.fit(truth, Planted(*over_words(silent, sentences(rng, 100), rng)[:2]))
    assert noise.moves.diagonal()[1:] == pytest.approx(11 / 12, abs=0.03)
    assert sorted((noise.gaussians.means @ DCT).round().clip(0).tolist()) == [
        list(each.clip(0)) for each in (HISS, KNOCK)
    ]

    clean, noisy, when = over_words(truth, sentences(rng, 60), rng)
    assert errors(method, truth, clean, noise) == errors(loop, truth, clean)
    assert errors(method, truth, noisy, noise) < errors(loop, truth, noisy) / 3

    context, empty = Context(truth, noise), noisy.take([0]).only(np.zeros(noisy.features.lengths[0], bool))
    whole = method.recognise(EmissionScores([truth] * 2, [empty, noisy]), context)
    assert context.counters["noisy_frames"] == pytest.approx(when.sum(), rel=0.01)
    assert whole.states.max() < len(truth.stay) and not whole.transcripts[0]
    alone = method.recognise(EmissionScores([truth], [noisy.take([40])]), context)
    assert alone.transcripts[0] == whole.transcripts[41]


def test_combined_gaussians_are_those_of_sampled_speech_plus_sampled_noise():
    rng = np.random.default_rng(6)
    speech = planted_hmms(rng, dimension=2 * BANDS, spread=1).gaussians
    speech = replace(speech, covariances=speech.covariances / 100)
    mean, variance = rng.standard_normal(2 * BANDS), np.full(2 * BANDS, 0.04)
    bands = Bands(Description(level_column=0, dct=DCT, delta_orders=1))
    ours = bands.added(speech, bands.of(mean), mean, variance)

    sounds = [
        rng.normal(centre, np.sqrt(spread), (20_000, 2 * BANDS)).reshape(-1, 2, BANDS) @ DCT
        for centre, spread in ((speech.means[0], speech.variances[0]), (mean, variance))
    ]
    now, soon = (np.logaddexp(*(each[:, 0] + time * each[:, 1] for each in sounds)) for time in (0, 1e-4))
    sampled = np.hstack([now @ DCT.T, (soon - now) / 1e-4 @ DCT.T])
    assert ours.means[0] == pytest.approx(sampled.mean(axis=0), abs=0.03)
    assert ours.variances[0, :BANDS] == pytest.approx(sampled.var(axis=0)[:BANDS], rel=0.1)
    assert ours.variances[0, BANDS:] == pytest.approx(sampled.var(axis=0)[BANDS:], rel=0.5)


def test_stereo_data_that_teaches_nothing_is_refused(taught):
    truth, _, background, _, method, _ = taught
    clean = background.clean
    with pytest.raises(Unsuitable, match="louder"):
        method.train(Planted(clean, clean))
    with pytest.raises(Unsuitable, match="as long as it was"):
        method.train(Planted(clean, clean.only(np.arange(len(clean.frames)) > 0)))
    stereo = StereoData(clean, clean, np.isin(truth.aligned(clean).states, [0, 1, 2]))
    with pytest.raises(Unsuitable, match="pad_seconds"):
        method.introduced(truth, stereo, np.random.default_rng(7))


def suite(frontend=(), **tables):
    return {
        "task": "words",
        "corpus": {"use": "synthetic", "speakers": 12, "sessions": 1, "takes": 10, "words": 2},
        "protocol": {"test": "all"},
        "conditions": {"bursts": {"use": "bursts", "per_second": 2}},
        "frontends": {"f": [{"use": "mfcc", "ceps": 8}, *frontend, "deltas"]},
        "adaptations": {"none": "none"},
        **tables,
    }


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ({"frontend": ["cmn"], "scorings": {"d": "decomposition"}}, "added to spectra"),
        ({"models": {"n": {"use": "noise-models", "noise": "outliers"}}}, "must add a sound"),
    ],
)
def test_what_cannot_work_is_refused_while_planning(tmp_path, tables, reason):
    with pytest.raises(InputError, match=reason):
        run(suite(**tables), tmp_path / "run")


def test_both_beat_plain_decoding_on_real_digits_under_bursts(tmp_path, data):
    tables = suite(
        corpus={
            "path": data / "arabic-commands",
            "pattern": "{text}/{speaker}_NO_{session}.flac",
            "keep": {"session": ["01", "02"], "text": ["one", "two", "three", "four", "five", "six"]},
        },
        models={"hmm": "hmm", "noise": "noise-models"},
        scorings={"viterbi": "viterbi", "decomposition": "decomposition"},
        conditions={"bursts": {"use": "bursts", "where": "between"}},
        exclude=[{"model": "noise", "scoring": "decomposition"}],
    )
    wer = run(tables, tmp_path / "run").results.set_index(["model", "scoring"])["wer"]
    assert max(wer["noise", "viterbi"], wer["hmm", "decomposition"]) < 0.75 * wer["hmm", "viterbi"]
