"""Opening a corpus: list, label, choose, check, and gather into sessions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, counted, listing
from adaptbench.data import Utterance
from adaptbench.engine.graph import Graph
from adaptbench.engine.intake import copies, people, remarks, selection, sessions, verdict
from adaptbench.engine.intake.checking import Evaluate, check
from adaptbench.engine.intake.corpus import Corpus
from adaptbench.engine.intake.options import Options
from adaptbench.engine.intake.sources import resolve
from adaptbench.methods import CorpusSource, Note
from adaptbench.registry import Registry

MOST_UTTERANCES = 500_000


@dataclass(frozen=True)
class Intake:
    registry: Registry
    graph: Graph
    evaluate: Evaluate
    """The values of some stages, computed by the run's workers where they are not cached."""

    def open(
        self,
        table: Mapping[str, Any],
        folder: Path,
        where: str,
        pseudo_sessions: int | None = None,
        one_role: bool = False,
    ) -> Corpus:
        """The corpus that a suite's table describes. `where` names that table in messages."""
        corpus, problems = self.survey(table, folder, where, pseudo_sessions, one_role)
        if problems:
            raise InputError("\n  ".join([f"{where}: {corpus.name} cannot be used as it is.", *problems]))
        return corpus

    def survey(
        self,
        table: Mapping[str, Any],
        folder: Path,
        where: str,
        pseudo_sessions: int | None = None,
        one_role: bool = False,
    ) -> tuple[Corpus, list[str]]:
        """As much of the corpus as can be read, and every problem that would stop a run.

        `one_role` says that it is never split, so that a recording or a person may be in it twice.
        """
        name, source, options = resolve(self.registry, table, folder, where)
        notes: list[str] = []
        try:
            listed, chosen = _choose(source, options, folder, notes.append)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None

        findings = check(source, chosen, self.graph, self.evaluate)
        problems = verdict.faults(chosen, findings)
        clips = verdict.usable(chosen, findings, options.frame_rate, notes.append)
        if not clips and not problems:
            problems = ["No clip is left.", *notes]
        try:
            order = sessions.timeline(listed, options.dates, notes.append)
        except InputError as error:
            order, problems = sessions.ordered(listed, {}), [*problems, str(error)]

        if source.simulated:
            caveats = ["The speech is simulated: how methods rank on it says little about real speech."]
        else:
            notes[:0] = [*remarks.examples(chosen), *remarks.session_order(order)]
            notes += [*remarks.lookalikes(order), *remarks.likely_slips(chosen)]
            caveats = list(remarks.merged_speakers(chosen))
            if "pattern" in type(source).model_fields.keys() - source.model_fields_set:
                caveats += remarks.folders_one_too_high(chosen, order)
            caveats += remarks.sessions_of_one(listed, order)

        prints = {finding.digest: finding.fingerprints for finding in findings.values()}
        ready_made = verdict.ready_made(findings, options.frame_rate)
        speakers = sessions.gathered(clips, order, lambda _: None)
        corpus = Corpus(name, source, speakers, (), (), ready_made, prints, verdict.usual_dimension(findings))
        repeats = copies.find_copies([corpus], self.graph, self.evaluate)
        if repeats and options.copies == "drop":
            dropped, repeats = {copy.second for copy in repeats}, []
            clips = [clip for clip in clips if clip.utterance.id not in dropped]
            notes.append(
                f"Left out, as copies: {counted(len(dropped), 'clip')} ({listing(sorted(dropped))})."
            )
        speakers = sessions.gathered(clips, order, notes.append)
        if pseudo_sessions is not None:
            speakers = {name: sessions.dealt(own, pseudo_sessions) for name, own in speakers.items()}
            caveats.append(
                f"The figures are optimistic: each speaker's recordings were split into {pseudo_sessions} "
                "pseudo-sessions, which share their days, rooms and microphones."
            )
        corpus = replace(corpus, speakers=speakers)

        leaks = [] if one_role else copies.in_two_sessions(repeats, corpus)
        if leaks and options.copies == "refuse":
            problems.append(copies.refusal(leaks, "[corpus]", 'copies = "drop"'))
        elif leaks:
            caveats.append(f"The figures may be optimistic. {copies.mention(leaks)}")
        elif repeats:
            notes.append(copies.mention(repeats))
        if not (one_role or options.distinct_speakers):
            problems += people.aliases(
                list(speakers), getattr(source, "pattern", None), hasattr(source, "pattern")
            )
        return replace(corpus, notes=(*notes, *remarks.remarks(corpus)), caveats=tuple(caveats)), problems

    def refuse_shared_recordings(self, corpus: Corpus, background: Corpus) -> None:
        if repeats := copies.find_copies([corpus, background], self.graph, self.evaluate):
            raise InputError(copies.refusal(repeats, "[background]"))


def _choose(
    source: CorpusSource, options: Options, folder: Path, note: Note
) -> tuple[list[Utterance], list[Utterance]]:
    """The utterances that `keep` allows, and those of them that `drop` leaves."""
    listed = source.utterances(note)
    selection.require_sound_labels(listed)
    listed = sorted(listed, key=attrgetter("id"))
    listed = selection.transcribed(listed, options.transcripts, folder, note)
    listed = selection.renamed(listed, options.rename)
    listed = people.with_copies_joined(listed, note)
    chosen = selection.undropped(listed, options.drop, note)
    listed = selection.kept(listed, options.keep, note)
    if options.keep:
        allowed = {utterance.id for utterance in listed}
        chosen = [utterance for utterance in chosen if utterance.id in allowed]
    if not chosen:
        raise InputError("keep and drop leave no utterance.")
    if len(chosen) > MOST_UTTERANCES:
        raise InputError(
            f"It has {len(chosen):,} utterances; the limit is {MOST_UTTERANCES:,}. Choose some "
            "with keep or drop."
        )
    if options.channel is not None:
        chosen = [replace(u, channel=options.channel) if u.channel is None else u for u in chosen]
    return listed, chosen
