"""A grid of spectrograms and features: a row for each step, a column for each condition."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adaptbench.base import Floats
from adaptbench.cli.clip_views.views import CONDITION_STEP
from adaptbench.data import Audio, Features

Row = Mapping[str, Audio | Features]
"""By condition."""

_RANGE_DB = 70
_FEATURE_RANGE = 2.5
_FRAME_SECONDS, _HOP_SECONDS = 0.025, 0.005
_KEY = (
    f"Spectrograms share one {_RANGE_DB} dB scale. Each feature is divided by its RMS after that step: "
    "red is above 0, blue below.\nFaded frames are not marked as speech."
)


def draw(title: str, rows: Mapping[str, Row], conditions: Sequence[str]) -> Figure:
    figure = Figure((max(7.5, 1.8 + 3.2 * len(conditions)), 1.2 + 1.45 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(conditions), sharex="col", sharey="row", squeeze=False)
    loudest = max(
        _decibels(each).max() for row in rows.values() for each in row.values() if isinstance(each, Audio)
    )
    for (name, row), line in zip(rows.items(), grid, strict=True):
        features = [each for each in row.values() if isinstance(each, Features)]
        # Outliers would swell a scale of their own, and the frames that they spared would seem erased.
        if features and not name.endswith(CONDITION_STEP):
            sizes = _sizes(features)
        for condition, axes in zip(conditions, line, strict=True):
            axes.tick_params(labelsize=8)
            match row.get(condition):
                case Audio() as audio:
                    _spectrogram(axes, audio, loudest)
                case Features() as own:
                    _features(axes, own, sizes)
                case None:
                    axes.text(0.5, 0.5, "not applied", ha="center", color="grey", transform=axes.transAxes)
        line[0].set_ylabel("feature" if features else "kHz", fontsize=8)
        beside: dict[str, Any] = {
            "xycoords": line[0].yaxis.label,
            "textcoords": "offset points",
            "ha": "right",
            "va": "center",
        }
        line[0].annotate(textwrap.fill(name, 13), (0, 0.5), (-6, 0), parse_math=False, **beside)
    for condition, top, bottom in zip(conditions, grid[0], grid[-1], strict=True):
        top.set_title(condition, parse_math=False)
        bottom.set_xlabel("seconds")
    figure.suptitle(title, fontweight="bold", parse_math=False)
    figure.supxlabel(_KEY, fontsize=8, color="dimgrey")
    return figure


def _decibels(audio: Audio) -> Floats:
    size = round(_FRAME_SECONDS * audio.rate)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio.mono, size // 2), size)
    spectra = np.fft.rfft(frames[:: round(_HOP_SECONDS * audio.rate)] * np.hanning(size), 2 * size)
    return np.asarray(20 * np.log10(np.abs(spectra.T) + 1e-12))


def _spectrogram(axes: Axes, audio: Audio, loudest: float) -> None:
    extent = (0, len(audio.mono) / audio.rate, 0, audio.rate / 2000)
    _image(axes, _decibels(audio), extent, cmap="magma", vmin=loudest - _RANGE_DB, vmax=loudest)


def _sizes(row: Sequence[Features]) -> Floats:
    """Not centred, or the removal of a mean could not be seen."""
    frames = np.concatenate([each.frames[each.audible] for each in row]).astype(np.float64)
    powers = (frames**2).sum(axis=0) / max(len(frames), 1)
    # An embedding's dimensions share one size, or only their signs would be left.
    return np.asarray(np.maximum(np.sqrt(powers.mean() if len(row[0].frames) == 1 else powers), 1e-12))


def _features(axes: Axes, features: Features, sizes: Floats) -> None:
    values, seconds = (features.frames / sizes).T, len(features.frames) / features.description.frame_rate
    if len(features.frames) == 1:  # an embedding stands for the whole clip
        seconds = axes.get_xlim()[1]
    fading = np.tile(np.where(features.speech, 1, 0.25), (len(values), 1))
    style = {"cmap": "RdBu_r", "vmin": -_FEATURE_RANGE, "vmax": _FEATURE_RANGE, "interpolation": "nearest"}
    _image(axes, values, (0, seconds, -0.5, len(values) - 0.5), alpha=fading, **style)


def _image(axes: Axes, values: Floats, extent: tuple[float, float, float, float], **style: Any) -> None:
    axes.imshow(values, origin="lower", aspect="auto", extent=extent, **style)
