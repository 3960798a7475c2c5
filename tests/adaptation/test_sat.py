import numpy as np
import pytest
from pydantic import ValidationError

from adaptbench import Adaptation, Context, Model, seeded
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.own_model import Incremental
from adaptbench_plugins.models.gmm import Gmm
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.models.noise_models import NoiseModels
from adaptbench_plugins.models.sat import Sat
from planted_voices import MEANS, MODELS, adapted, crowd, log_likelihood, moved_means, spoken


class Conventional(Model):
    """EM on everyone's speech together, from the planted Gaussians so that they keep their order."""

    start: str
    covariance: str = "diagonal"
    scale: float = 1
    iterations: int = 5

    @property
    def last_iterations(self):
        return self.iterations - 1

    def train(self, background):
        return self.stopped_early(background, 0)

    def stopped_early(self, background, iterations):
        model = MODELS[self.start].with_means(self.scale * MEANS)
        model = model.with_gaussians(model.gaussians.with_covariance_type(self.covariance))
        return model.trained(background.speech(), self.iterations - iterations)[0]


class Unadapted(Adaptation):
    pass


def speakers(model):
    """Pairs who lie either side of the planted model, so that it is their centre."""
    shifts = [sign * (moved_means(seed=seed) - MEANS) for seed in range(3) for sign in (1, -1)]
    return crowd([model.with_means(MEANS + shift) for shift in shifts], 15)


def adapted_fit(model, method, sessions):
    return np.mean([log_likelihood(adapted(method, Context(model), each), each) for each in sessions])


@pytest.mark.parametrize("start", MODELS)
@pytest.mark.parametrize(
    ("method", "covariance"),
    [(Mllr(), "diagonal"), (Mllr(), "full"), (Fmllr(), "diagonal")],
    ids=["mllr", "mllr-full-covariance", "fmllr"],
)
def test_it_takes_the_speakers_out_of_the_variances_and_fits_a_stranger_better(start, method, covariance):
    truth, plain = MODELS[start], Conventional(start=start, covariance=covariance)
    background = speakers(truth)
    before, after = plain.train(background), Sat(model=plain, adapt=method).train(background)

    def spread(model):
        """Against the scatter of the means, because fMLLR is free to rescale everything."""
        gaussians = model.gaussians
        return (gaussians.variances / gaussians.means.var(axis=0)).mean()

    assert spread(before) > 1.7 * spread(truth)
    assert spread(after) == pytest.approx(spread(truth), rel=0.1)
    stranger = [spoken(truth.with_means(moved_means(seed=9)), 15)]
    assert adapted_fit(after, method, stranger) > adapted_fit(before, method, stranger) + 0.3


@pytest.mark.parametrize("start", MODELS)
@pytest.mark.parametrize(
    "method", [Mllr(relevance=0), Fmllr(relevance=1e-6, passes=2)], ids=["mllr", "fmllr"]
)
def test_each_round_fits_the_adapted_speakers_better_than_the_plain_em_that_it_replaces(start, method):
    rng, truth, plain = seeded("rounds"), MODELS[start], Conventional(start=start, scale=0.1)
    background = crowd([truth.with_means(MEANS / 10 + rng.normal(0, 0.5, 6)) for _ in range(4)], 6)
    sessions = [own[0] for own in background.speakers()]
    control = Sat(model=plain, adapt=Unadapted())
    recipes = [control, *(Sat(model=plain, adapt=method, iterations=count) for count in (1, 2, 3))]
    assert (np.diff([adapted_fit(each.train(background), method, sessions) for each in recipes]) > 0).all()


@pytest.mark.parametrize("rounds", [1, 3])
@pytest.mark.parametrize(
    "plain",
    [
        Gmm(components=8, iterations=3),
        Gmm(components=8, iterations=5),
        Hmm(components=1),
        Hmm(components=4, frames_per_component=20),
        Hmm(components=64, frames_per_component=20),
    ],
    ids=["gmm-every-iteration", "gmm", "hmm-unsplit", "hmm", "hmm-short-of-frames"],
)
def test_with_no_adaptation_it_is_the_plain_model(plain, rounds):
    truth = MODELS["hmm"]
    background = crowd([truth.with_means(MEANS / 20 + shift) for shift in (-0.3, 0, 0.3)], 4)
    wanted, found = (
        each.train(background) for each in (plain, Sat(model=plain, adapt=Unadapted(), iterations=rounds))
    )
    for part in ("weights", "means", "variances"):
        assert getattr(found.gaussians, part) == pytest.approx(getattr(wanted.gaussians, part), abs=2e-3)
    assert getattr(found, "stay", 0) == pytest.approx(getattr(wanted, "stay", 0), abs=1e-3)
    assert plain.stopped_early(background, 1).gaussians.means != pytest.approx(
        wanted.gaussians.means, abs=2e-2
    )


def test_it_refuses_to_train_for_longer_than_the_plain_model():
    with pytest.raises(ValidationError, match="hmm has 3: lower `iterations`"):
        Sat(iterations=4)
    with pytest.raises(ValidationError, match="noise-models has 0"):
        Sat(model=NoiseModels())


def test_it_refuses_a_method_that_does_not_explain_a_background_speaker():
    with pytest.raises(ValidationError, match="incremental replaces the background model"):
        Sat(adapt=Incremental())
    with pytest.raises(ValidationError, match="not from single utterances"):
        Sat(adapt=Mllr(scope="utterance"))
