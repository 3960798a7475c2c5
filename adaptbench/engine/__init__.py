"""What a task is built from: roles and sessions, cached stages, the adaptation loop and loaded systems."""

from adaptbench.engine.adaptation_loop import (
    Adapter,
    PlannedAdapter,
    Schedule,
    SpeakerHistory,
    Stream,
    speaker_history,
    step_figures,
)
from adaptbench.engine.corrupted_sessions import corrupted
from adaptbench.engine.deployment.audio_input import Sounds, is_one
from adaptbench.engine.deployment.enrolled import Enrolled
from adaptbench.engine.deployment.system import System, TrainedSystem
from adaptbench.engine.experiment import Corpora, Experiment, Outputs
from adaptbench.engine.feature_pipeline import FeatureSource
from adaptbench.engine.graph import Graph, Stage
from adaptbench.engine.inference import Tests, for_scoring, score_block, transcribed
from adaptbench.engine.intake import Corpus, Session
from adaptbench.engine.pipeline import Pipeline
from adaptbench.engine.roles import Roles
from adaptbench.engine.shards import Excerpt, batched, scattered, seconds_in
from adaptbench.engine.suite import Cell
from adaptbench.engine.task import Speakers, Task
from adaptbench.engine.timeline import Timeline
from adaptbench.engine.utterance_task import UtteranceExperiment, UtteranceSystem, UtteranceTask

__all__ = [
    "Adapter",
    "Cell",
    "Corpora",
    "Corpus",
    "Enrolled",
    "Excerpt",
    "Experiment",
    "FeatureSource",
    "Graph",
    "Outputs",
    "Pipeline",
    "PlannedAdapter",
    "Roles",
    "Schedule",
    "Session",
    "Sounds",
    "SpeakerHistory",
    "Speakers",
    "Stage",
    "Stream",
    "System",
    "Task",
    "Tests",
    "Timeline",
    "TrainedSystem",
    "UtteranceExperiment",
    "UtteranceSystem",
    "UtteranceTask",
    "batched",
    "corrupted",
    "for_scoring",
    "is_one",
    "scattered",
    "score_block",
    "seconds_in",
    "speaker_history",
    "step_figures",
    "transcribed",
]
