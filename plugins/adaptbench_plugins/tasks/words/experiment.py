"""Word recognition on a corpus: what is trained and adapted on, and what a run says of the transcripts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from adaptbench import InputError, Metric, Unsuitable, Utterance
from adaptbench.base import Table, listing
from adaptbench.data import Clip, is_unspaced, is_word
from adaptbench.engine import Cell, Corpora, Roles, UtteranceExperiment, seconds_in
from adaptbench.toolkit.hmm import GrammarKind
from adaptbench_plugins.tasks.words.chains import refuse_sharing_an_adapter
from adaptbench_plugins.tasks.words.first_pass import refuse_two_grammars
from adaptbench_plugins.tasks.words.seconds import TimelineInSeconds, portions
from adaptbench_plugins.tasks.words.vocabulary import unknown_words

if TYPE_CHECKING:
    from adaptbench_plugins.tasks.words.task import WordRecognition


class WordsExperiment(UtteranceExperiment):
    task: "WordRecognition"

    def __init__(self, protocol: "WordRecognition", corpora: Corpora) -> None:
        corpus, background = corpora.corpus, corpora.background
        corpus, background = corpus.respelt(protocol.spelt), background and background.respelt(protocol.spelt)
        super().__init__(protocol, replace(corpora, corpus=corpus, background=background))
        if untold := [clip.utterance.id for clip in self.clips(self.sessions) if clip.utterance.text is None]:
            raise InputError(
                f"The words task needs every recording's words, but {len(untold)} have none: "
                f"{listing(untold, most=3)}. Put {{text}} in the pattern, or give the corpus `transcripts`."
            )
        if protocol.seconds:
            self.timeline = TimelineInSeconds.cutting(self.timeline, protocol.seconds)
            self._note_short_supply(protocol.seconds[-1])
        self._untrainable = ""
        if self.folds[0]["background"]:
            self._note_untrained_words()
        self._note_odd_transcripts()

    def check(self, cell: Cell, metrics: Sequence[Metric]) -> None:
        super().check(cell, metrics)
        if self._untrainable and cell.model.method.uses_background:
            raise Unsuitable(self._untrainable)
        refuse_sharing_an_adapter(cell.model.method, cell.adaptation.method)
        for learned in self._learned_grammars:
            refuse_two_grammars(cell.model.method, cell.adaptation.method, cell.scoring.method, learned)

    def updates(self, speaker: str) -> Sequence[Sequence[Clip]]:
        return portions(self.sessions[speaker], self.timeline)

    def references(self, clips: Sequence[Clip], fold: int) -> Table:
        """`untrained` counts the words that are in no training transcript; none, if nothing is trained."""
        known = set(_words_in(self._training(self.folds[fold])))
        untrained = [sum(word not in known for word in _words_in([clip])) if known else 0 for clip in clips]
        return {**super().references(clips, fold), "untrained": np.array(untrained, np.int32)}

    @cached_property
    def _unknown(self) -> frozenset[str]:
        wanted = self.task.unknown_words
        if isinstance(wanted, tuple):
            wanted = tuple(word for each in wanted for word in self.task.spelt(each).split())
        return unknown_words(wanted, _words_in(self.clips(self.sessions)))

    def trainable(self, clips: Sequence[Clip]) -> list[Clip]:
        return [clip for clip in clips if self._unknown.isdisjoint(_words_in([clip]))]

    def _training(self, roles: Roles) -> list[Clip]:
        return self.trainable(self.clips(roles["background"]))

    @cached_property
    def _learned_grammars(self) -> list[GrammarKind]:
        """What `auto` comes to in each fold."""
        longest = (
            max((len(_words_in([clip])) for clip in self._training(roles)), default=0)
            for roles in self.folds
            if roles["background"]
        )
        return ["bigram" if words > 1 else "isolated" for words in longest]

    def _note_untrained_words(self) -> None:
        tested, adapted = [], []
        for roles in self.folds:
            known, targets = set(_words_in(self._training(roles))), roles["targets"]
            said = _words_in(self.clips(targets, self.timeline.tested.start))
            if known.isdisjoint(said):
                self._untrainable = (
                    f"No test word ({listing(dict.fromkeys(said))}) is in the training transcripts "
                    f"({listing(sorted(known))}). Words must be spelt alike."
                )
            steps = (step for name in targets for step in portions(self.sessions[name], self.timeline))
            tested += [(word, word in known) for word in said]
            adapted += [(word, word in known) for step in steps for word in _words_in(step)]
        for words, which, outcome, messages in (
            (tested, "test words", "every model trained on those gets them wrong", self.caveats),
            (adapted, "words to adapt on", "such a model learns nothing from them", self.notes),
        ):
            if untrained := Counter(word for word, trained in words if not trained):
                messages.append(
                    f"{untrained.total()} of {len(words)} {which} are in no training transcript, "
                    f"so {outcome}: {listing(word for word, _ in untrained.most_common())}."
                )

    def _note_odd_transcripts(self) -> None:
        if any(map(is_unspaced, _labels_in(self.utterances))):
            unit = "each character" if self.task.spelling == "normalised" else "all between two spaces"
            self.caveats.append(
                f"Some transcripts are in a script that has no spaces between words, so WER counts {unit} "
                'as one word. To quote a character error rate, add "cer" to metrics.'
            )
        if wordless := [clip.utterance.id for clip in self.clips(self.sessions) if not clip.utterance.text]:
            self.notes.append(f"These transcripts hold no word: {listing(wordless)}.")
        if noises := Counter(label for label in _labels_in(self.clips(self.sessions)) if not is_word(label)):
            self.notes.append(
                "These labels are taken for noises, and do not count as words: "
                f"{listing(label for label, _ in noises.most_common())}."
            )
        if self.trial_tables[0]["words"].max() > 1 and "isolated" in self._learned_grammars:
            self.notes.append(
                "Some test utterances have several words, but no training transcript does. A model "
                "that learns its grammar from them recognises one word in each: give it a loop, as in "
                '{ use = "hmm", grammar = "loop" }.'
            )

    def _note_short_supply(self, wanted: float) -> None:
        supply = {
            name: sum(map(seconds_in, self.sessions[name][: self.timeline.tested.start]))
            for name in self.speakers
        }
        if short := [name for name, seconds in supply.items() if seconds < 0.95 * wanted]:
            self.notes.append(
                f"{len(short)} speakers have under {wanted:g} s to adapt on (the least is "
                f"{min(supply.values()):.0f} s), and stop at what they have: {listing(short)}."
            )


def _labels_in(clips: Iterable[Clip]) -> list[str]:
    return [label for clip in clips for label in (clip.utterance.text or "").split()]


def _words_in(clips: Iterable[Clip]) -> list[str]:
    return [word for clip in clips for word in words_of(clip.utterance)]


def words_of(utterance: Utterance) -> list[str]:
    """Without the labels of noises."""
    return list(filter(is_word, (utterance.text or "").split()))
