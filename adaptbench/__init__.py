"""Compare speech adaptation methods across sessions and noise.

The names that most programs and plugins need are here, and the rest are in the packages: see docs/api.md.
They load on first use, so that `--help` and worker processes do not pay for pandas.
"""

import time
from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# The kinds of plugin stand here so that --help need not import the registry.
KINDS = (
    "task",
    "corpus",
    "condition",
    "frontend",
    "model",
    "adaptation",
    "gate",
    "scoring",
    "fusion",
    "metric",
)

DEFAULT_TASK = "verification"
"""Of a suite that names none."""

# A plugin edited after this moment may differ from the code in memory, so its file cannot key the cache.
IMPORTED_NS = time.time_ns()

__all__ = [
    "AcousticModel",
    "Adaptation",
    "Audio",
    "AudioStep",
    "Background",
    "Condition",
    "Confidence",
    "Context",
    "CorpusSource",
    "Description",
    "Draws",
    "Effect",
    "Extractor",
    "FeatureStep",
    "FeatureTransform",
    "Features",
    "Floats",
    "Gate",
    "GateScores",
    "Hypotheses",
    "InputError",
    "InputPath",
    "Ints",
    "Mask",
    "Metric",
    "Mixture",
    "Model",
    "Normaliser",
    "Note",
    "Outcomes",
    "Pattern",
    "Recogniser",
    "Recording",
    "Reviser",
    "Run",
    "ScoreMatrix",
    "Scorer",
    "Seconds",
    "Setting",
    "Speaker",
    "Speech",
    "State",
    "Stored",
    "Task",
    "TrainedModel",
    "Unsuitable",
    "Utterance",
    "UtteranceTask",
    "audio_step",
    "extractor",
    "feature_step",
    "load",
    "load_system",
    "metrics",
    "offsets_of",
    "read_folder",
    "robust_variance",
    "run",
    "seeded",
]

# From the lightest to the heaviest.
_PACKAGES = (
    "base",
    "data",
    "methods",
    "toolkit.gmm",
    "toolkit.hmm",
    "engine",
    "results",
    "runner",
    "evaluation",
)

if TYPE_CHECKING:
    from adaptbench.base import (
        Floats,
        InputError,
        Ints,
        Mask,
        Seconds,
        State,
        Stored,
        Unsuitable,
        offsets_of,
        seeded,
    )
    from adaptbench.data import (
        Audio,
        Description,
        Features,
        Hypotheses,
        Pattern,
        Recording,
        Speech,
        Utterance,
        read_folder,
    )
    from adaptbench.engine import Task, UtteranceTask
    from adaptbench.evaluation import metrics
    from adaptbench.methods import (
        Adaptation,
        AudioStep,
        Background,
        Condition,
        Context,
        CorpusSource,
        Draws,
        Effect,
        Extractor,
        FeatureStep,
        FeatureTransform,
        Gate,
        GateScores,
        InputPath,
        Metric,
        Model,
        Normaliser,
        Note,
        Outcomes,
        Recogniser,
        Reviser,
        ScoreMatrix,
        Scorer,
        Setting,
        Speaker,
        TrainedModel,
        audio_step,
        extractor,
        feature_step,
    )
    from adaptbench.results import Run, load, load_system
    from adaptbench.runner import run
    from adaptbench.toolkit.gmm import AcousticModel, Mixture, robust_variance
    from adaptbench.toolkit.hmm import Confidence
else:

    def __dir__() -> list[str]:
        """For a notebook's completion."""
        return __all__

    def __getattr__(name: str) -> object:
        for package in _PACKAGES if name in __all__ else ():
            if name in (module := import_module(f"{__name__}.{package}")).__all__:
                return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
