"""Training, adapting and scoring Gaussian mixtures."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture

from adaptbench import Context, Features, Floats, Mixture, Speaker, Speech, seeded
from adaptbench.stats import Roc
from adaptbench.toolkit.gmm import Gaussians
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.scoring.llr import Llr
from benchmarks.race import Race, relative_difference
from benchmarks.timing import cpu_seconds, gemm_floor

DIMENSION, SPEAKERS = 40, 100
_LINEAR, _QUADRATIC = 1 + DIMENSION, 1 + 2 * DIMENSION
_FLOAT32 = 1e-3  # scikit-learn also sums in float32


def races() -> Iterator[Race]:
    yield _em(64, target=3)
    yield _em(512, target=2.5)
    yield _map(256)
    yield from _scores(256, target=3.2, top_target=40)
    yield from _scores(16, target=10)


def _em(components: int, target: float) -> Race:
    model = _mixture(components)
    frames = _drawn(model, 200_000, "em")
    speech = Speech(Features.of([frames]))

    def iterate(frames: Floats) -> Floats:
        peer = _scikit_learn(model, frames)
        peer._m_step(frames, peer._e_step(frames)[1])  # `fit` would add a second E step
        return np.hstack([peer.means_, peer.covariances_])

    ours, trained = cpu_seconds(lambda: model.trained(speech, 1)[0].gaussians)
    theirs, expected = _in_faster_type(iterate, frames, at_least=5)
    difference = relative_difference(np.hstack([trained.means, trained.covariances]), expected)
    floor = gemm_floor(2 * len(frames) * components * _QUADRATIC)
    work = f"EM iteration, 200k x 40, {components} Gaussians"
    return Race(work, "scikit-learn", ours, theirs, target, difference, _FLOAT32, floor)


def _map(components: int) -> Race:
    model, method = _mixture(components), Map()
    sessions = [_drawn(model, 3000, number) for number in range(SPEAKERS)]
    speeches = [Speech(Features.of([frames])) for frames in sessions]
    context = Context(model, None, seeded())

    def adapted(frames: Floats) -> Floats:
        peer = _scikit_learn(model, frames)
        posteriors = peer.predict_proba(frames)
        counts = posteriors.sum(axis=0)[:, None]
        return np.asarray(
            (posteriors.T @ frames + method.relevance * peer.means_) / (counts + method.relevance)
        )

    ours, speakers = cpu_seconds(lambda: [method.enrol(speech, context) for speech in speeches])
    theirs, expected = _in_faster_type(
        lambda all_: np.array([adapted(own) for own in all_]), np.array(sessions)
    )
    difference = relative_difference([each.model.gaussians.means for each in speakers], expected)
    floor = gemm_floor(SPEAKERS * 3000 * components * (_QUADRATIC + _LINEAR))
    work = f"MAP, 100 speakers x 3,000 frames, {components} Gaussians"
    return Race(work, "scikit-learn", ours, theirs, 2, difference, _FLOAT32, floor)


def _scores(components: int, target: float, top_target: float | None = None) -> Iterator[Race]:
    model = _mixture(components)
    shifts = seeded("speakers").normal(0, 0.035, (SPEAKERS, components, DIMENSION))
    speakers = [Speaker(model.with_means(model.gaussians.means + shift)) for shift in shifts]
    frames = np.vstack([_drawn(each.model, 1000, number) for number, each in enumerate(speakers)])
    speech, context = Speech(Features.of(np.split(frames, len(frames) // 50))), Context(model, None, seeded())

    def scored(frames: Floats) -> Floats:
        peers = [_scikit_learn(each, frames) for each in (model, *(speaker.model for speaker in speakers))]
        blocks = np.split(frames, 20 if len(model.gaussians) < 100 else 50)  # far faster than all at once
        scores = np.array([[peer.score_samples(block) for block in blocks] for peer in peers])
        means = scores.reshape(len(peers), -1, 50).mean(axis=2)
        return np.asarray(means[1:] - means[0])

    def eer(scores: Floats) -> float:
        is_target = np.eye(SPEAKERS, dtype=bool).repeat(len(speech) // SPEAKERS, axis=1)
        return float(Roc.of(scores.ravel(), is_target.ravel()).eer()[0])

    theirs, expected = _in_faster_type(scored, frames, at_least=1)
    ours, scores = cpu_seconds(lambda: Llr(top=None).score(speakers, speech, context))
    floor = gemm_floor(len(frames) * components * (_QUADRATIC + SPEAKERS * _LINEAR))
    work = f"Exact scores, 100 models x 100k frames, {components} Gaussians"
    yield Race(
        work, "scikit-learn", ours, theirs, target, relative_difference(scores, expected), _FLOAT32, floor
    )
    if top_target:
        ours, scores = cpu_seconds(lambda: Llr(top=5).score(speakers, speech, context))
        floor = gemm_floor(len(frames) * (components * _QUADRATIC + 5 * SPEAKERS * _LINEAR))
        difference = abs(eer(scores) - eer(expected))
        work = f"Top-5 scores, the same (EER {eer(expected):.1%})"
        yield Race(work, "scikit-learn, exact", ours, theirs, top_target, difference, 1e-3, floor)


def _mixture(components: int) -> Mixture:
    """Overlapping about as much as a mixture trained on speech."""
    rng, shape = seeded("mixture", components), (components, DIMENSION)
    weights = rng.dirichlet(np.full(components, 10))
    return Mixture(
        Gaussians(weights, rng.normal(0, 0.5, shape), rng.uniform(0.5, 1, shape), np.full(DIMENSION, 1e-6))
    )


def _drawn(model: Mixture, count: int, seed: int | str) -> Floats:
    rng, gaussians = seeded("frames", seed), model.gaussians
    which = rng.choice(len(gaussians), count, p=gaussians.weights)
    return rng.normal(gaussians.means[which], np.sqrt(gaussians.variances[which])).astype(np.float32)


def _in_faster_type(
    work: Callable[[Floats], Floats], frames: Floats, at_least: int = 2
) -> tuple[float, Floats]:
    """float32 usually suits scikit-learn better, but not where its posteriors become denormal."""
    timed = (cpu_seconds(partial(work, frames.astype(kind)), at_least) for kind in (np.float32, np.float64))
    return min(timed, key=lambda each: each[0])


def _scikit_learn(model: Mixture, like: Floats) -> GaussianMixture:
    gaussians = model.gaussians
    peer = GaussianMixture(len(gaussians), covariance_type="diag", reg_covar=0)
    peer.weights_, peer.means_ = gaussians.weights.astype(like.dtype), gaussians.means.astype(like.dtype)
    peer.covariances_ = gaussians.covariances.astype(like.dtype)
    peer.precisions_cholesky_ = 1 / np.sqrt(peer.covariances_)
    return peer
