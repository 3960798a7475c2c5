"""Patterns such as `{text}/{speaker}_NO_{session}.flac`, which read labels out of names."""

import re
import unicodedata
from difflib import get_close_matches

from adaptbench.base import InputError
from adaptbench.data.corpus.utterance import LABELS

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+|\.\w+$)")
_FIELD = re.compile(r"\{\s*([^\W\d]\w*)(\.\d)?\s*\}")


class Pattern:
    """`{name}` and `*` stay within one folder's or file's name; `**/` is any number of folders.

    A field takes as little as it can. One that is repeated must have the same value each time; numbered
    parts, as in `{speaker.1}/{speaker.2}`, are joined with a hyphen.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._fields: list[tuple[str, str]] = []
        spelt = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
        self._regex = re.compile("".join(map(self._translate, _TOKEN.split(spelt))), re.DOTALL)
        self.names = [name for name, _ in self._fields]
        for label in LABELS:
            if label not in self.names and (
                near := get_close_matches(label, set(self.names) - {*LABELS}, 1, 0.8)
            ):
                raise InputError(f'The pattern "{text}" has {{{near[0]}}}. Did you mean {{{label}}}?')
        if "speaker" not in self.names:
            raise InputError(f'The pattern "{text}" needs a {{speaker}}, as in "{{speaker}}/{{session}}/*".')

    def match(self, name: str) -> dict[str, str] | None:
        """The fields of a name that fits."""
        if (match := self._regex.fullmatch(name)) is None:
            return None
        fields: dict[str, str] = {}
        for field, value in zip(self.names, match.groups(), strict=True):
            fields[field] = f"{fields[field]}-{value}" if field in fields else value
        return fields

    def _translate(self, token: str) -> str:
        if match := _FIELD.fullmatch(token):
            field = (match[1].lower(), match[2])
            if field in self._fields:
                return f"(?P=field{self._fields.index(field)})"
            self._fields.append(field)
            return f"(?P<field{len(self._fields) - 1}>[^/]+?)"
        if "{" in token or "}" in token:
            raise InputError(f'The pattern "{self.text}" has braces around no name. Write, say, {{speaker}}.')
        if token.startswith("*"):
            return {"**/": "(?:.*/)?", "**": ".*"}.get(token, "[^/]*?")
        return f"(?i:{re.escape(token)})" if token.startswith(".") else re.escape(token)
