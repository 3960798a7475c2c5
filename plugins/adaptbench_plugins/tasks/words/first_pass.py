"""Adapting without transcripts starts by recognising the speech. That pass must have the test's grammar."""

from collections.abc import Iterator

from adaptbench import Adaptation, Gate, Model, Recogniser, Unsuitable
from adaptbench.methods import Method
from adaptbench.toolkit.hmm import GrammarKind
from adaptbench_plugins.models.hmm import Hmm
from adaptbench_plugins.scoring.viterbi import Viterbi


def refuse_two_grammars(
    model: Model, adaptation: Adaptation, recogniser: Recogniser, learned: GrammarKind
) -> None:
    """`learned` is the kind that the training transcripts call for."""
    final, of_model = _grammar(recogniser), learned if _grammar(model) == "auto" else _grammar(model)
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
    gates = [_grammar(part) for part in parts if isinstance(part, Recogniser | Gate)]
    inner = [part for part in parts if isinstance(part, Adaptation)]
    yield from gates
    for each in inner:
        yield from _first_passes(each, labelled or bool(gates))
    unlabelled = adaptation.per_utterance or not (labelled or gates)
    if unlabelled and not inner and getattr(adaptation, "needs_words", True):
        yield "auto"


def _grammar(method: Method) -> GrammarKind:
    return next((each.grammar for each in method.walk() if isinstance(each, Hmm | Viterbi)), "auto")
