"""Utterances, and reading the files that hold them."""

from adaptbench.corpus.downloads import Download
from adaptbench.corpus.folders import read_folder
from adaptbench.corpus.matrices import split_position
from adaptbench.corpus.order import DayOrder, has_date, looks_dated, natural, read_dates
from adaptbench.corpus.pattern import Pattern
from adaptbench.corpus.recordings import Recording, read_recording
from adaptbench.corpus.text import numbered_lines, read_keyed, read_text, tidy
from adaptbench.corpus.transcripts import read_lexicon, read_transcripts, with_transcripts
from adaptbench.corpus.trials import Trials, read_scores, read_trials
from adaptbench.corpus.utterance import LABELS, Clip, Utterance

__all__ = [
    "LABELS",
    "Clip",
    "DayOrder",
    "Download",
    "Pattern",
    "Recording",
    "Trials",
    "Utterance",
    "has_date",
    "looks_dated",
    "natural",
    "numbered_lines",
    "read_dates",
    "read_folder",
    "read_keyed",
    "read_lexicon",
    "read_recording",
    "read_scores",
    "read_text",
    "read_transcripts",
    "read_trials",
    "split_position",
    "tidy",
    "with_transcripts",
]
