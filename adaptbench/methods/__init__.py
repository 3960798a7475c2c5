"""The base class of each kind of plugin."""

from adaptbench.methods.adaptation import Adaptation, AdaptationChain, Effect
from adaptbench.methods.background import Background, BackgroundInMemory
from adaptbench.methods.condition import Condition, ConditionChain, Draws
from adaptbench.methods.confidence import Confidence
from adaptbench.methods.context import Context
from adaptbench.methods.corpus import CorpusSource, Note
from adaptbench.methods.detections import Detections, words_heard
from adaptbench.methods.frontend import AudioStep, Extractor, FeatureStep, FrontEnd, FrontEndChain, Signal
from adaptbench.methods.functions import audio_step, extractor, feature_step
from adaptbench.methods.intrusion import Intrusion
from adaptbench.methods.method import ROLES, InputPath, Method, Role, Setting
from adaptbench.methods.metric import Metric, Outcomes
from adaptbench.methods.model import Model
from adaptbench.methods.recognition import Evidence, Recogniser, RecogniserChain, Reviser
from adaptbench.methods.rehearsal import rehearsals
from adaptbench.methods.scoring import Normaliser, ScoreMatrix, Scorer, ScorerChain, Scoring, Verdict

__all__ = [
    "ROLES",
    "Adaptation",
    "AdaptationChain",
    "AudioStep",
    "Background",
    "BackgroundInMemory",
    "Condition",
    "ConditionChain",
    "Confidence",
    "Context",
    "CorpusSource",
    "Detections",
    "Draws",
    "Effect",
    "Evidence",
    "Extractor",
    "FeatureStep",
    "FrontEnd",
    "FrontEndChain",
    "InputPath",
    "Intrusion",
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
    "ScoreMatrix",
    "Scorer",
    "ScorerChain",
    "Scoring",
    "Setting",
    "Signal",
    "Verdict",
    "audio_step",
    "extractor",
    "feature_step",
    "rehearsals",
    "words_heard",
]
