"""Another tool's hypotheses, and the references that they are marked against."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from adaptbench.base import InputError, listing
from adaptbench.data.answer_tables import as_text, columns_of, read_table
from adaptbench.data.corpus.transcripts import read_transcripts
from adaptbench.data.score_tables import ID_SEPARATORS, speakers_in, starts

_IDS = ("utterance", "id", "utt", "utt_id", "key", "path", "file", "file_name")
_TEXTS = ("text", "transcript", "transcription", "sentence")
_SPEAKERS = ("speaker", "speaker_id", "client_id")
HYPOTHESES = ("hypothesis", "hyp", "prediction", "pred_text", *_TEXTS)
REFERENCES = ("reference", "ref", *_TEXTS)
_TABLES = {".csv", ".tsv", ".parquet"}
_ALTERNATIVES = r"\{[^{}]* / [^{}]*\}"


def read_texts(source: Path | pd.DataFrame, where: str, headings: Sequence[str]) -> pd.DataFrame:
    """`text`, and `speaker` if a table has it, by utterance. The text is under the first of `headings`."""
    wanted = {"utterance": _IDS, "text": headings, "speaker": _SPEAKERS}
    names = [name for some in wanted.values() for name in some]
    if isinstance(source, pd.DataFrame):
        table = columns_of(source, names, where)
    elif _TABLES.intersection(map(str.lower, source.suffixes)):
        table = read_table(source, names)
    else:
        table = pd.DataFrame(read_transcripts(source).items(), columns=["utterance", "text"])
    found = {field: own[0] for field, some in wanted.items() if (own := [n for n in some if n in table])}
    if {"utterance", "text"} - found.keys():
        raise InputError(f"{where} needs the columns utterance and {headings[0]}.")
    # Beside each other, one of these is often the reference and the other the hypothesis.
    if found["text"] in _TEXTS and len(alike := [name for name in _TEXTS if name in table]) > 1:
        raise InputError(f"{where} has the columns {listing(alike)}. Call the right one {headings[0]}.")
    texts = pd.DataFrame({field: as_text(table[name]) for field, name in found.items()}).drop_duplicates()
    if texts.empty:
        raise InputError(f"{where} has no transcripts.")
    for name in texts["utterance"][texts["utterance"].duplicated()].iloc[:1]:
        raise InputError(f'{where}: "{name}" comes again with other words.')
    for name in texts["utterance"][texts["text"].str.contains(_ALTERNATIVES)].iloc[:1]:
        raise InputError(f'{where}: "{name}" has alternatives, as in {{ a / b }}. Keep one of each.')
    return texts.set_index("utterance")


def hypotheses_for(texts: pd.DataFrame, references: pd.Index, where: str) -> tuple[pd.Series, int]:
    """One for each reference, and how many belong to none."""
    if len(missing := references.difference(texts.index, sort=False)):
        raise InputError(
            f"{where} has no hypothesis for {len(missing):,} of the {len(references):,} utterances: "
            f"{listing(missing, 3)}. Its first is for {texts.index[0]}. For no words, give the ID alone."
        )
    return texts["text"].reindex(references), len(texts) - len(references)


def speakers_of(references: pd.DataFrame, of_utterance: Mapping[str, str] | None) -> tuple[pd.Series, bool]:
    """Each one's speaker, or nothing; and whether that is a guess from the starts of the IDs."""
    ids = references.index.to_series()
    if of_utterance is not None:
        return speakers_in(ids, of_utterance), False
    if "speaker" in references and (references["speaker"] != "").all():
        return references["speaker"], False
    first = next((char for char in ids.iloc[0] if char in ID_SEPARATORS), None)
    # A start that is nearly always new is no speaker, and would make the intervals too narrow.
    if first and 1 < (speakers := starts(ids, first)).nunique() <= len(ids) / 2:
        return speakers, True
    return ids.iloc[:0], False
