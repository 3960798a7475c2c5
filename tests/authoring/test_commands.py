import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import adaptbench
from adaptbench.cli import COMMANDS
from adaptbench.registry import KINDS
from small_runs import SMALL_TOML, SMALL_WORDS_TOML
from small_runs import adaptbench_command as command


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_imports_nothing_heavy():
    code = f"""
import sys
from adaptbench.cli import main
for words in [[], *([name] for name in {COMMANDS})]:
    main([*words, "--help"], standalone_mode=False)
print(sorted({{"numpy", "pydantic", "pandas", "rich", "scipy"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "[]"


def test_list_groups_methods_by_kind():
    lines = command("plugins", "list").stdout.splitlines()
    assert [line for line in lines if line and not line.startswith(" ")] == list(KINDS)
    only = command("plugins", "list", "--kind", "metric").stdout
    assert "  eer " in only and "mfcc" not in only


def test_show_gives_the_manual_and_the_parameters():
    Path("mine.py").write_text('''
from typing import Literal
from pydantic import Field
from adaptbench import Adaptation

class Mine(Adaptation):
    """Does [bold]little[/bold]."""
    rate: float = Field(0.5, gt=0, le=1, description="How fast.")
    mode: Literal["a", "b"]
''')
    shown = command("plugins", "show", "mine", "--plugin", "mine.py").stdout
    for part in (
        "Does [bold]little[/bold].",
        "rate = 0.5  (number > 0, <= 1)",
        "How fast.",
        'required; "a", "b"',
    ):
        assert part in shown
    missed = command("plugins", "show", "mfc")
    assert missed.exit_code == 2 and 'Did you mean "mfcc"?' in missed.stderr


@pytest.mark.parametrize("kind", [*KINDS, "recogniser"])
def test_a_new_plugin_passes_its_checks_and_reaches_the_results(kind):
    # A file named as a built-in suite stands in for it, so the printed commands run as they are.
    Path("quick").write_text(SMALL_TOML)
    Path("lab").write_text(SMALL_WORDS_TOML)
    check, run = (
        shlex.split(line)
        for line in command("plugins", "new", "my-try", "--kind", kind).stdout.splitlines()[1:]
    )
    checked = command(*check[1:])
    assert checked.exit_code == 0
    assert f"ok    {kind.replace('recogniser', 'scoring')} my-try\n" in checked.stdout
    assert command(*run[1:], "--jobs", 0, "--out", "run").exit_code == 0
    result = adaptbench.load("run")
    assert "my-try" in json.dumps(result.record["suite"])
    assert 0 <= result.results[result.metrics[0].column].mean() < 0.45


def test_a_new_package_is_found_through_its_entry_point_and_passes_its_test(monkeypatch, request):
    assert command("plugins", "new", "my-step", "--kind", "frontend", "--package").exit_code == 0
    project = tomllib.loads(Path("my-step/pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["adaptbench"].items()
    record = Path("my-step/adaptbench_my_step-0.1.0.dist-info")  # what pip would write
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0.1.0\n")
    (record / "entry_points.txt").write_text(f"[adaptbench]\n{name} = {module}\n")
    monkeypatch.syspath_prepend(Path("my-step").resolve())
    request.addfinalizer(lambda: sys.modules.pop(module, None))

    assert f"[{module}]" in command("plugins", "list").stdout
    assert command("plugins", "check", f"my-step/{module}.py").exit_code == 0  # no clash with itself
    test = {}
    exec(Path(f"my-step/test_{module}.py").read_text(), test)
    test["test_it_cannot_spoil_a_comparison"]()


@pytest.mark.parametrize(
    ("name", "kind", "reason"),
    [
        ("../x", "metric", "cannot name a method"),
        ("2fast", "metric", "cannot name a method"),
        ("map", "adaptation", "taken by an installed adaptation"),
        ("speaker", "adaptation", "something that the plugin imports"),
        ("lambda", "frontend", "taken by Python"),
        ("random", "condition", "taken by a Python module"),
        ("precious", "metric", "exists already"),
    ],
)
def test_new_refuses_a_name_that_would_break_something(name, kind, reason):
    Path("precious.py").write_text("mine")
    result = command("plugins", "new", name, "--kind", kind)
    assert result.exit_code == 2 and reason in result.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]


def test_check_reports_each_method_and_takes_parameters():
    Path("steps.py").write_text("""
import numpy as np
from adaptbench import feature_step

@feature_step
def scaled(frames, by):
    return frames / by

@feature_step
def jitter(frames):
    return frames + np.random.rand()
""")
    assert "Add --set by=VALUE" in command("plugins", "check", "steps.py").stderr
    assert 'Did you mean "by"' in command("plugins", "check", "steps.py", "--set", "bye=1").stderr
    result = command("plugins", "check", "steps.py", "--set", "by=[2,0]")
    assert result.exit_code == 1
    assert [line for line in result.stdout.splitlines() if not line.startswith(" ")] == [
        "ok    frontend scaled",
        "FAIL  frontend scaled: finite",
        "FAIL  frontend jitter: repeatable",
    ]


def test_a_run_says_when_it_names_none_of_the_given_methods():
    Path("small.toml").write_text(SMALL_TOML)
    command("plugins", "new", "fade", "--kind", "adaptation")
    result = command("run", "small.toml", "--plugin", "fade.py", "--jobs", 0)
    assert "add: --set adaptations.fade=fade" in result.stderr
