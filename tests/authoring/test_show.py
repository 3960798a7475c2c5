from pathlib import Path

import numpy as np
import pytest
import soundfile

from adaptbench import Audio, Features
from adaptbench.cli.clip_views.drawing import draw
from adaptbench.cli.clip_views.views import CONDITION_STEP
from small_runs import SMALL_TOML
from small_runs import adaptbench_command as command

RATE = 8000


@pytest.fixture(autouse=True)
def tone_and_suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("tone.wav", 0.1 * np.sin(np.arange(2 * RATE)), RATE, "FLOAT")
    Path("small.toml").write_text(SMALL_TOML)


def show(*settings, file="tone.wav"):
    return command("show", "small.toml", file, "--out", "shown", *(f"--set={each}" for each in settings))


def test_the_sounds_are_what_the_methods_made():
    result = show(
        "corpus={path='nowhere'}",  # not needed, so not opened
        "conditions.noisy={use='noise',snr_db=10}",
        "frontends.plain=['spectral-subtraction','mfcc']",
    )
    assert result.exit_code == 0
    clean, noisy, denoised = (
        soundfile.read(f"shown/{name}.wav")[0]
        for name in ("clean", "noisy", "noisy_plain_spectral-subtraction")
    )
    assert np.allclose(clean, soundfile.read("tone.wav")[0], atol=1e-6)
    assert 10 * np.log10(clean.var() / (noisy - clean).var()) == pytest.approx(10, abs=0.3)
    assert denoised.var() < noisy.var()
    assert Path("shown/plain.png").read_bytes().startswith(b"\x89PNG")


def test_labels_stay_text_and_methods_get_their_background():
    babble = "{use='noise',source='babble'}"
    result = show(
        f"conditions={{'../<b>$x_$'={babble}, '..|<b>$x_$'='outliers'}}", "frontends.plain=['mfcc','pca']"
    )
    assert result.exit_code == 0
    files = [Path(line) for line in result.stdout.splitlines()]
    assert len(set(files)) == 3 and all(file.parent == Path("shown") and file.exists() for file in files)
    assert "<b>" not in Path("shown/index.html").read_text()


def test_refusals():
    assert "nothing.wav: There is no such file" in show(file="nothing.wav").stderr
    assert "put an extractor before it" in show("frontends.plain=['cmn']").stderr
    Path("shown").mkdir()
    Path("shown/index.html").write_text("mine")
    assert show().exit_code == 2 and Path("shown/index.html").read_text() == "mine"


def test_a_stereo_file_needs_the_option_that_its_refusal_names():
    left, right = (0.1 * np.sin(pace * np.arange(RATE)) for pace in (1, 2))
    soundfile.write("two.wav", np.c_[left, right], RATE, "FLOAT")
    assert "add --channel 0" in show(file="two.wav").stderr
    assert command("show", "small.toml", "two.wav", "--out", "shown", "--channel", 1).exit_code == 0
    assert np.allclose(soundfile.read("shown/clean.wav")[0], right, atol=1e-6)


def test_frames_that_a_condition_spares_are_drawn_as_before_it():
    frames = np.random.default_rng(1).normal(size=(50, 3))
    struck = np.r_[np.full((5, 3), 100), frames[5:]]
    batches = {"as heard": Audio.of([np.ones(RATE)], RATE), "after mfcc": Features.of([frames])}
    batches[f"after {CONDITION_STEP}"] = Features.of([struck])
    figure = draw("", {name: {"outliers": batch} for name, batch in batches.items()}, ["outliers"])
    _, before, after = (axes.images[0].get_array() for axes in figure.axes)
    np.testing.assert_array_equal(before[:, 5:], after[:, 5:])


def test_an_embedding_is_drawn_with_its_proportions():
    batches = {"as heard": Audio.of([np.ones(RATE)], RATE), "after": Features.of([np.array([1.0, -2, 4])])}
    figure = draw("", {name: {"clean": batch} for name, batch in batches.items()}, ["clean"])
    drawn = figure.axes[1].images[0].get_array()[:, 0]
    np.testing.assert_allclose(drawn / drawn[0], [1, -2, 4])
