"""Whisper: an encoder of 30 s of sound, and a decoder that writes one token after another."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any

import torch
import transformers
from torch import Tensor

from adaptbench.data import Words, characters, edits, normalise_text, with_numbers_as_in
from adaptbench.toolkit.networks._recognisers import Encoded, LoadedRecogniser
from adaptbench.toolkit.networks.checkpoint import Checkpoint
from adaptbench.toolkit.networks.examples import Output, Word

if TYPE_CHECKING:
    from adaptbench.toolkit.networks.network import PretrainedNetwork

# It can repeat itself without end. Nobody speaks this fast, even in a script that takes two tokens a letter.
_TOKENS_A_SECOND = 20
_SPARE_TOKENS = 10


class Whisper(LoadedRecogniser):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, transformers.WhisperForConditionalGeneration)
        self.window = self.preprocessor.chunk_length
        self.tokenizer.clean_up_tokenization_spaces = False  # it would only warn that it ignores this
        self._rules = self.model.generation_config
        self._end = int(self.tokenizer.eos_token_id)
        self._digits = [
            token
            for token, text in enumerate(self.tokenizer.batch_decode([[each] for each in range(self._end)]))
            if any(each in "0123456789%$£€" for each in text)
        ]

    @property
    def encoder(self) -> Any:
        return self.model.get_encoder()

    def decode(self, network: "PretrainedNetwork", encoded: Encoded) -> list[Word]:
        return self._generate(network, encoded)[1]

    def spell(
        self, network: "PretrainedNetwork", encoded: Encoded, words: Words
    ) -> tuple[tuple[int, ...] | None, list[Word]]:
        prompt, recognised = self._generate(network, encoded)
        text = characters(" ".join(_in_own_style(words, [each.text for each in recognised])))
        text = text[:1].upper() + text[1:]
        tokens = (*prompt, *self.tokenizer(f" {text}" if text else "", add_special_tokens=False)["input_ids"])
        return (
            (*tokens, self._end) if len(tokens) < self.model.config.max_target_positions else None
        ), recognised

    def output(self, encoded: Encoded, tokens: tuple[int, ...] | None) -> Output:
        assert tokens, "Whisper has no output without a transcript"
        first = tokens.index(self._rules.no_timestamps_token_id)
        return Output(self._step(encoded, tokens[:-1])[0][first:], tokens[first + 1 :], None)

    def _generate(self, network: "PretrainedNetwork", encoded: Encoded) -> tuple[list[int], list[Word]]:
        """The prompt, and the greedy words. A word's confidence is the least probability of its tokens."""
        prompt = self._prompt(network, encoded)
        most = _SPARE_TOKENS + int(_TOKENS_A_SECOND * encoded.samples / encoded.rate)
        never = [*(self._rules.suppress_tokens or ()), *(() if network.numerals else self._digits)]
        pieces: list[list[tuple[int, float]]] = []
        tokens, past = prompt, None
        for count in range(min(most, self.model.config.max_target_positions - len(prompt))):
            logits, past = self._step(encoded, tokens, past)
            logits[-1, [*never, *(() if count else self._rules.begin_suppress_tokens or ())]] = -torch.inf
            probability, best = logits[-1].softmax(-1).max(-1)
            if (token := int(best)) == self._end:
                break
            if not pieces or self.tokenizer.convert_ids_to_tokens(token).startswith("Ġ"):
                pieces.append([])
            pieces[-1].append((token, float(probability)))
            tokens = [token]
        return prompt, [
            Word(text, min(probability for _, probability in piece))
            for piece in pieces
            for text in self.tokenizer.decode([token for token, _ in piece], skip_special_tokens=True).split()
        ]

    def _prompt(self, network: "PretrainedNetwork", encoded: Encoded) -> list[int]:
        rules = self._rules
        start, plain = rules.decoder_start_token_id, rules.no_timestamps_token_id
        if not getattr(rules, "is_multilingual", False):
            return [start, plain]
        if network.language:
            language = rules.lang_to_id[f"<|{network.language}|>"]
        else:
            languages = list(rules.lang_to_id.values())
            language = languages[int(self._step(encoded, [start])[0][-1, languages].argmax())]
        return [start, language, rules.task_to_id["transcribe"], plain]

    def _step(self, encoded: Encoded, tokens: Any, past: Any = None) -> tuple[Tensor, Any]:
        with self.precision():
            found = self.model(
                encoder_outputs=(encoded.values[None],),
                decoder_input_ids=torch.tensor([tokens], device=self.device),
                cache=past,
                use_cache=True,
            )
        return found.logits[0].float(), found.cache


def _in_own_style(said: Words, recognised: list[str]) -> Iterator[str]:
    """With its own capitals, punctuation and digits where it is right, or it would learn only a style."""
    plain = [normalise_text(each) for each in said]
    parts = [(part, index) for index, text in enumerate(recognised) for part in normalise_text(text).split()]
    spoken = with_numbers_as_in(plain, [part for part, _ in parts])
    words, sources = iter(said), (parts[number][1] for _, number in spoken)
    steps = [
        (mark, "" if mark == "I" else next(words), -1 if mark == "D" else next(sources))
        for mark in edits(plain, [word for word, _ in spoken])
    ]
    wrong = {source for mark, _, source in steps if mark != "C"}
    # A number that is said in digits replaces all the words that it was read from.
    wrong |= {parts[n][1] for word, n in spoken if word != parts[n][0] and any(map(str.isdigit, word))}
    wrong |= {parts[n][1] for n in set(range(len(parts))) - {n for _, n in spoken}}
    # Words that were missed in the middle of one that it wrote make that one wrong too.
    runs = [source for source, _ in groupby(step[2] for step in steps)]
    wrong |= {source for source, count in Counter(runs).items() if count > 1}
    for source, own in groupby(steps, lambda step: step[2]):
        yield from filter(None, (word for _, word, _ in own)) if source in wrong else [recognised[source]]
