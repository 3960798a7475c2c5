"""Writing a small working plugin for someone to start from."""

import keyword
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from adaptbench.base import InputError
from adaptbench.engine import Task
from adaptbench.methods import (
    Adaptation,
    Condition,
    CorpusSource,
    FeatureStep,
    Gate,
    Method,
    Metric,
    Model,
    Recogniser,
    ScoreFusion,
    Scorer,
)
from adaptbench.methods.method import kebab_case
from adaptbench.registry import Registry
from adaptbench.registry.usage import first_run

_BASES: dict[str, type[Method]] = {
    "recogniser": Recogniser,
    "fusion": ScoreFusion,
    **{
        each.kind: each
        for each in (Task, CorpusSource, Condition, FeatureStep, Model, Adaptation, Gate, Scorer, Metric)
    },
}


@dataclass(frozen=True)
class Scaffold:
    stem: str
    """The name as typed, which the file or folder gets."""
    kind: str
    package: bool = False

    @property
    def name(self) -> str:
        return kebab_case(self.stem)

    @property
    def identifier(self) -> str:
        words = self.name.split("-")
        return "_".join(words) if self.kind == "frontend" else "".join(map(str.capitalize, words))

    @property
    def module(self) -> str:
        return f"adaptbench_{self.name.replace('-', '_')}"

    @property
    def commands(self) -> list[str]:
        """What to type next, in the folder where it was written."""
        arguments = first_run(_BASES[self.kind], self.name)
        if self.package:
            install = f'pip install -e "./{self.stem}[test]"'
            return [install, f"pytest {self.stem}", f"adaptbench run {arguments}"]
        file = f"{self.stem}.py"
        return [
            f"adaptbench plugins check {file}",
            f"adaptbench run {arguments.replace(' ', f' --plugin {file} ', 1)}",
        ]

    def write(self, folder: Path) -> list[Path]:
        templates = Environment(
            loader=PackageLoader(__package__),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        plugin = f"{self.kind}.py.jinja"
        self._require_free_name(
            Path(templates.get_template(plugin).filename or "").read_text(encoding="utf-8")
        )
        top = folder / (self.stem if self.package else f"{self.stem}.py")
        if top.exists():
            raise InputError(f"{top} exists already, so it is left alone. Choose another name.")
        targets = {top: plugin}
        if self.package:
            targets = {
                top / f"{self.module}.py": plugin,
                top / f"test_{self.module}.py": "test.py.jinja",
                top / "pyproject.toml": "pyproject.toml.jinja",
            }
        values = {key: getattr(self, key) for key in ("name", "identifier", "module", "commands")}
        try:
            for path, template in targets.items():
                path.parent.mkdir(exist_ok=True)
                path.write_text(templates.get_template(template).render(values), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {top}: {error.strerror}.") from None
        return list(targets)

    def _require_free_name(self, template: str) -> None:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", self.stem):
            raise InputError(
                f'"{self.stem}" cannot name a method. Use letters, digits and hyphens: my-method.'
            )
        imports = " ".join(re.findall(r"import (.*)", template))
        modules = {*sys.stdlib_module_names, *sys.modules}
        if (_BASES[self.kind].kind, self.name) in Registry().entries:
            taken_by = f"an installed {self.kind}"
        elif keyword.iskeyword(self.identifier) or self.identifier in re.findall(r"\w+", imports):
            taken_by = "Python, or by something that the plugin imports"
        elif find_spec(self.module) if self.package else self.stem in modules:
            taken_by = "a Python module"
        else:
            return
        raise InputError(f'The name "{self.stem}" is taken by {taken_by}. Try "my-{self.name}".')
