"""The core names no plugin, task or model family, and its public face stays small."""

import ast
import re
from collections import Counter
from pathlib import Path

import adaptbench
from adaptbench.registry import Registry
from adaptbench.testing.api_reference import api_reference

PACKAGE = Path(adaptbench.__file__).parent
CORE = [
    path
    for name in ("base", "data", "stats", "methods", "registry", "engine", "results", "report")
    for path in (PACKAGE / name).rglob("*.py")
    if path.name != "migrations.py"
]


def test_the_core_names_no_model_family():
    family = re.compile(r"gaussian|\bhmms?\b|\bgmms?\b|mixture|viterbi|mllr|wav2vec|whisper", re.IGNORECASE)
    assert {path.name: found for path in CORE if (found := family.findall(path.read_text("utf-8")))} == {}


def test_the_core_spells_no_task_model_adaptation_or_scoring():
    kinds = {"task", "model", "adaptation", "gate", "scoring"}
    names = {name for kind, name in Registry().entries if kind in kinds} - {
        "none",
        "words",
        "duration",
        "llr",
    }  # also columns
    spelt = {
        (path.name, node.value)
        for path in CORE
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in names
    }
    assert not spelt


def test_at_most_sixty_names_are_at_the_top():
    assert len(adaptbench.__all__) <= 60 and all(hasattr(adaptbench, name) for name in adaptbench.__all__)


def test_no_public_class_name_is_defined_twice():
    names = Counter(
        node.name
        for path in PACKAGE.rglob("*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_reference_is_up_to_date():
    assert (PACKAGE.parent / "docs" / "api.md").read_text("utf-8") == api_reference()
