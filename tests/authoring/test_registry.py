import sys
import uuid

import pytest

import adaptbench
from adaptbench import InputError
from adaptbench.registry import Registry
from small_runs import SMALL
from small_runs import adaptbench_command as command

LAZY = "from adaptbench import Adaptation\nclass Lazy(Adaptation):\n    pass\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a module with an entry point, and gives its name."""

    def installed(code):
        name = f"extra_{uuid.uuid4().hex[:8]}"
        (tmp_path / f"{name}.py").write_text(code)
        record = tmp_path / f"{name}-1.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (record / "entry_points.txt").write_text(f"[adaptbench]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        return name

    yield installed
    for name in [name for name in sys.modules if name.startswith("extra_")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import a_missing_library", "No module named 'a_missing_library'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("from adaptbench.methods import Method\nclass Odd(Method): pass", "must derive from a kind"),
    ],
)
def test_a_broken_plugin_is_listed_with_its_reason_and_fatal_only_if_used(install, tmp_path, code, reason):
    name = install(code)
    listed = command("plugins", "list")
    assert listed.exit_code == 0 and "  mfcc " in listed.stdout
    assert name in listed.stdout.partition("\nbroken\n")[2] and reason in listed.stdout
    assert not adaptbench.run(SMALL, out=tmp_path / "run", jobs=0, quiet=True).failed
    with pytest.raises(InputError, match=f"{name} failed to load.*{reason}"):
        adaptbench.run(SMALL, out=tmp_path / "run", set={"adaptations.lazy": "lazy"})


def test_a_name_in_two_installed_plugins_is_refused_naming_both(install, tmp_path):
    names = [install(LAZY), install(LAZY)]
    assert all(name in command("plugins", "list").stdout.partition("\nbroken\n")[2] for name in names)
    assert Registry().find("adaptation", "map").name == "map"
    with pytest.raises(InputError) as refusal:
        adaptbench.run(SMALL, out=tmp_path / "run", set={"adaptations.lazy": "lazy"})
    assert all(name in str(refusal.value) for name in names)
    assert command("plugins", "show", "lazy").exit_code == 2


def test_a_file_cannot_take_the_name_of_a_built_in(tmp_path):
    (tmp_path / "mine.py").write_text(LAZY.replace("Lazy", "Map"))
    with pytest.raises(InputError, match=r"adaptbench_plugins\.adaptation\.map and .*mine\.py"):
        Registry([tmp_path / "mine.py"])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1\n1 / 0", r"mine\.py, line 2, failed to load: ZeroDivisionError"),
        ("def step(frames): return frames", "defines no method.*@feature_step"),
        ("from adaptbench import Scorer\nclass Mine(Scorer): pass", "Mine must define score"),
    ],
)
def test_a_useless_file_says_why(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=message):
        Registry(str(tmp_path / "mine.py"))


def test_a_method_answers_to_its_python_name():
    registry = Registry()
    assert registry.find("adaptation", "robust_map") is registry.find("adaptation", "RobustMap")


def test_a_bare_function_is_not_a_plugin():
    with pytest.raises(InputError, match="decorate a function"):
        Registry([len])


def test_a_module_with_the_hook_provides_only_what_it_returns(install):
    hook = "from adaptbench.registry import hookimpl\n@hookimpl\ndef adaptbench_methods(): return [Lazy]\n"
    origin = install(f"{LAZY}class Spare(Lazy): pass\n{hook}")
    assert [each.method.name for each in Registry().entries.values() if each.origin == origin] == ["lazy"]
