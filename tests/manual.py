"""The manual's pages, and the code in them.

Every page is parsed: its commands, suites, imports and links must exist. A page that holds the comment
`<!-- run by tests/docs -->` is also run, block by block. Words after a block's language change that:

    file=NAME   the block is saved under this name
    parsed      it is not run, because it is slow or needs a download
    unchecked   it is left alone, as when it is wrong on purpose
"""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUN_MARK = "<!-- run by tests/docs -->"

_FENCE = re.compile(r"^ *(`{3,})(.*)\n((?:.*\n)*?) *\1$", re.MULTILINE)
_COMMAND = re.compile(r"^\s*(?:\$ )?(?:\w+=\S+ )*(?:time )?(?:\S*/)?adaptbench( .*)", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    flags: dict[str, str]
    code: str


def blocks(text):
    for _, info, code in _FENCE.findall(text):
        language, *words = info.split() or [""]
        if "unchecked" not in words:
            yield Block(language, dict(word.partition("=")[::2] for word in words), textwrap.dedent(code))


def prose(text):
    return _FENCE.sub("", text)


def commands(code):
    """The arguments of each `adaptbench` command, up to any pipe or redirection."""
    for line in _COMMAND.findall(code.replace("\\\n", " ")):
        words = shlex.split(line, comments=True)
        yield words[: next((at for at, word in enumerate(words) if word in ("|", ">", "&", "&&")), None)]


def mentions(text):
    """The commands within sentences and tables, which need not be whole."""
    for span in re.findall(r"`([^`]+)`", prose(text)):
        yield from commands(span.replace("\n", " "))
