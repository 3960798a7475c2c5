"""The contract of each kind of plugin, and what methods may require of each other."""

from adaptbench.methods.adaptation import Adaptation, AdaptationChain, Effect
from adaptbench.methods.background import Background, BackgroundInMemory
from adaptbench.methods.condition import Condition, ConditionChain, Draws, Labelled
from adaptbench.methods.context import Claim, Context
from adaptbench.methods.corpus import CorpusSource, Note
from adaptbench.methods.frontend import AudioStep, Extractor, FeatureStep, FrontEnd, FrontEndChain, Signal
from adaptbench.methods.functions import audio_step, extractor, feature_step
from adaptbench.methods.fusion import Fusion, ScoreFusion
from adaptbench.methods.gate import Gate, GateScores
from adaptbench.methods.mark import Mark
from adaptbench.methods.method import ROLES, InputPath, Method, Role, Setting
from adaptbench.methods.metric import Metric, Outcomes
from adaptbench.methods.model import Model
from adaptbench.methods.outputs import BadOutput, names_in
from adaptbench.methods.recognition import Recogniser, RecogniserChain, Reviser
from adaptbench.methods.requirements import (
    Cohort,
    DevSpeakers,
    Embeddings,
    Enrolment,
    EvaluationCondition,
    FeatureVectors,
    Frames,
    SpeakerSessions,
    Transcripts,
    Waveform,
)
from adaptbench.methods.scoring import Normaliser, ScoreMatrix, Scorer, ScorerChain, Scoring
from adaptbench.methods.speaker import FeatureTransform, Speaker
from adaptbench.methods.trained_model import DecoderInput, TrainedModel

__all__ = [
    "ROLES",
    "Adaptation",
    "AdaptationChain",
    "AudioStep",
    "Background",
    "BackgroundInMemory",
    "BadOutput",
    "Claim",
    "Cohort",
    "Condition",
    "ConditionChain",
    "Context",
    "CorpusSource",
    "DecoderInput",
    "DevSpeakers",
    "Draws",
    "Effect",
    "Embeddings",
    "Enrolment",
    "EvaluationCondition",
    "Extractor",
    "FeatureStep",
    "FeatureTransform",
    "FeatureVectors",
    "Frames",
    "FrontEnd",
    "FrontEndChain",
    "Fusion",
    "Gate",
    "GateScores",
    "InputPath",
    "Labelled",
    "Mark",
    "Method",
    "Metric",
    "Model",
    "Normaliser",
    "Note",
    "Outcomes",
    "Recogniser",
    "RecogniserChain",
    "Reviser",
    "Role",
    "ScoreFusion",
    "ScoreMatrix",
    "Scorer",
    "ScorerChain",
    "Scoring",
    "Setting",
    "Signal",
    "Speaker",
    "SpeakerSessions",
    "TrainedModel",
    "Transcripts",
    "Waveform",
    "audio_step",
    "extractor",
    "feature_step",
    "names_in",
]
