"""Whatever any page names must exist. See tests/manual.py."""

import ast
import os
import re
import tomllib
from importlib import import_module
from pathlib import Path

import click
import pytest

import adaptbench
from adaptbench import InputError
from adaptbench.cli import main
from adaptbench.engine.suite import Suite, read_suite, with_overrides
from adaptbench.engine.suite.suite import SuiteTable
from adaptbench.registry import Registry
from adaptbench.testing.reference import reference
from manual import PAGES, ROOT, blocks, commands, mentions, prose

REGISTRY = Registry()
# What a fragment of a suite may leave out.
REST = {"frontends": {"mfcc": "mfcc"}, "adaptations": {"none": "none"}}


@pytest.fixture(autouse=True)
def among_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, folder in {"examples": ROOT / "examples", "data": os.environ.get("ADAPTBENCH_DATA")}.items():
        if folder:
            Path(name).symlink_to(Path(ROOT, folder), target_is_directory=True)


def check_suite(source, plugins=()):
    try:
        registry = Registry(plugins) if plugins else REGISTRY
        Suite.check(source, registry)
    except InputError as error:
        # A file of the reader's own, or a library that only an example needs.
        if not re.search("does not exist|No module named '(?!adaptbench)", str(error)):
            raise


def check_command(words, whole):
    command = main
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name, *words = words
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    known = {"--help", *(option for parameter in command.params for option in parameter.opts)}
    named = {found[1] for word in words if (found := re.match(r"\[?(--[\w-]+)", word))}
    assert named <= known, f"{command.name} has no option {named - known}"
    given = {}
    # A synopsis, with its [--option VALUE] and the like, is no command line.
    if whole and not any(re.match(r"\[|--help$|--version$|[A-Z]+$", word) for word in words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(click.Path, "convert", lambda self, value, *_: value)
            given = command.make_context(command.name, [*words]).params
    if command.params and command.params[0].name == "suite" and re.match(r"[a-z]", suite := [*words, ""][0]):
        if suite.endswith(".toml") and not suite.startswith("examples/") and not Path(suite).exists():
            return
        source = with_overrides(read_suite(suite), settings=given.get("settings", ()))
        if given:
            check_suite(source, given["plugins"])


def check_python(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("adaptbench"):
            for each in node.names:
                getattr(import_module(node.module), each.name)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "adaptbench":
            getattr(adaptbench, node.attr)


def check_code(text):
    for block in blocks(text):
        if "file" in block.flags:
            Path(block.flags["file"]).write_text(block.code, encoding="utf-8")
        if block.language == "python":
            check_python(block.code)
        elif block.language == "toml":
            if (table := tomllib.loads(block.code)).keys() & SuiteTable.model_fields:
                check_suite(read_suite({**REST, **table}))
        else:
            for words in commands(block.code):
                check_command(words, whole=True)
    for words in commands("\n".join(re.findall(r"^    .*", prose(text), re.MULTILINE))):
        check_command(words, whole=True)
    for words in mentions(text):
        check_command(words, whole=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_commands_suites_and_imports_exist(page):
    check_code(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "text",
    [
        "`adaptbench corpus look`",
        "`adaptbench run SUITE --wet-run`",
        "`adaptbench run slow`",
        "    adaptbench report runs/quick --format pdf",
        "```sh\nadaptbench run quick \\\n  --set protocol.session=3\n```",
        '```toml\n[adaptations]\nmap = { use = "map", relevant = 4 }\n```',
        "```python\nadaptbench.start()\n```",
        "```python\nfrom adaptbench import Adaption\n```",
    ],
)
def test_a_planted_mistake_is_found(text):
    with pytest.raises((AssertionError, AttributeError, InputError, click.UsageError)):
        check_code(text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page.read_text(encoding="utf-8")), re.MULTILINE)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {f"{name}-{names[:at].count(name)}".removesuffix("-0") for at, name in enumerate(names)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^):#\s]*)#?([^):\s]*)\)", prose(page.read_text("utf-8"))):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    assert not broken, "\n".join(broken)


def test_the_method_reference_is_current():
    is_current = (ROOT / "docs/methods.md").read_text(encoding="utf-8") == reference()
    assert is_current, "run: python -m adaptbench.testing.reference docs"
