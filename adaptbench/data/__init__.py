"""Batches of audio, features and words; utterances, and reading the files that hold them."""

from adaptbench.data.audio import Audio
from adaptbench.data.corpus.downloads import Download
from adaptbench.data.corpus.folders import read_folder
from adaptbench.data.corpus.matrices import split_position, split_ranges
from adaptbench.data.corpus.order import DayOrder, day_of, has_date, looks_dated, natural, read_dates
from adaptbench.data.corpus.pattern import Pattern
from adaptbench.data.corpus.recordings import (
    AUDIO_SUFFIXES,
    Recording,
    lengths_agree,
    read_recording,
    sample_rate,
)
from adaptbench.data.corpus.text import numbered_lines, read_keyed, read_text, tidy
from adaptbench.data.corpus.transcripts import read_lexicon, read_transcripts, with_transcripts
from adaptbench.data.corpus.trials import Trials, read_scores, read_trials
from adaptbench.data.corpus.utterance import LABELS, Clip, Utterance
from adaptbench.data.features import Description, Features
from adaptbench.data.hypotheses import Hypotheses, edits, hits
from adaptbench.data.numerals import may_differ_in_numbers, with_numbers_as_in
from adaptbench.data.speech import Speech, Words
from adaptbench.data.spelling import (
    as_spelt_in,
    characters,
    is_unspaced,
    is_word,
    normalise_text,
    pronunciations,
)

__all__ = [
    "AUDIO_SUFFIXES",
    "LABELS",
    "Audio",
    "Clip",
    "DayOrder",
    "Description",
    "Download",
    "Features",
    "Hypotheses",
    "Pattern",
    "Recording",
    "Speech",
    "Trials",
    "Utterance",
    "Words",
    "as_spelt_in",
    "characters",
    "day_of",
    "edits",
    "has_date",
    "hits",
    "is_unspaced",
    "is_word",
    "lengths_agree",
    "looks_dated",
    "may_differ_in_numbers",
    "natural",
    "normalise_text",
    "numbered_lines",
    "pronunciations",
    "read_dates",
    "read_folder",
    "read_keyed",
    "read_lexicon",
    "read_recording",
    "read_scores",
    "read_text",
    "read_transcripts",
    "read_trials",
    "sample_rate",
    "split_position",
    "split_ranges",
    "tidy",
    "with_numbers_as_in",
    "with_transcripts",
]
