"""Adapting without transcripts starts by recognising the speech. That pass must hear what the test will."""

from collections.abc import Iterator

from adaptbench.base import Unsuitable
from adaptbench.methods import Adaptation, Model, Recogniser
from adaptbench.models import GrammarKind


def refuse_two_grammars(
    model: Model, adaptation: Adaptation, recogniser: Recogniser, learned: GrammarKind
) -> None:
    """`learned` is the kind that the training transcripts call for."""
    final, of_model = recogniser.grammar_kind, learned if model.grammar_kind == "auto" else model.grammar_kind
    for kind in _first_passes(adaptation, adaptation.supervised):
        if final not in ("auto", first := of_model if kind == "auto" else kind):
            raise Unsuitable(
                f'The scoring has grammar = "{final}", but the adaptation would learn from a first pass with '
                f'"{first}". Give the grammar to the model alone, and both will follow it: '
                f'{{ use = "hmm", grammar = "{final}" }}.'
            )


def _first_passes(adaptation: Adaptation, labelled: bool) -> Iterator[GrammarKind]:
    """The grammar of each. A recogniser among a method's parameters labels the speech for those within."""
    parts = [part for _, value in adaptation for part in (value if isinstance(value, tuple) else (value,))]
    gates = [part.grammar_kind for part in parts if isinstance(part, Recogniser)]
    inner = [part for part in parts if isinstance(part, Adaptation)]
    yield from gates
    for each in inner:
        yield from _first_passes(each, labelled or bool(gates))
    unlabelled = adaptation.per_utterance or not (labelled or gates)
    if unlabelled and not inner and adaptation.needs_words:
        yield "auto"
