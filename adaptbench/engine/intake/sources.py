"""Finding the source that a `[corpus]` table means."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

from adaptbench.base import InputError, did_you_mean, listing
from adaptbench.engine.intake.options import Options
from adaptbench.methods import CorpusSource
from adaptbench.registry import Registry, build_method


def sources(registry: Registry) -> dict[str, type[CorpusSource]]:
    methods = {name: entry.method for (_, name), entry in registry.entries.items()}
    return {name: method for name, method in methods.items() if issubclass(method, CorpusSource)}


def resolve(
    registry: Registry, table: Mapping[str, Any], folder: Path, where: str
) -> tuple[str, CorpusSource, Options]:
    """The corpus's short name, its source, and the options that are the same for every source."""
    parameters = dict(table)
    try:
        source = _source(registry, parameters, folder)
        known = {"use", *source.model_fields, *Options.model_fields}
        for key in sorted(parameters.keys() - known):
            raise InputError(f'A {source.name} corpus has no key "{key}". {did_you_mean(key, known)}')
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    shared = {
        key: parameters.pop(key)
        for key in table
        if key in Options.model_fields and key not in source.model_fields
    }
    name = Path(folder, str(parameters["path"])).resolve().name if "path" in parameters else source.name
    return (
        name,
        build_method(source, parameters, folder, where),
        build_method(Options, shared, folder, where),
    )


def _source(registry: Registry, parameters: dict[str, Any], folder: Path) -> type[CorpusSource]:
    """Takes out of `parameters` the key that names a plugin."""
    if "use" in parameters:
        use = parameters.pop("use")
        if isinstance(use, type) and issubclass(use, CorpusSource):
            return use
        return cast(type[CorpusSource], registry.find("corpus", str(use)))
    if not parameters.get("path"):
        raise InputError('Give a path, as in path = "recordings", or a corpus plugin, with use = "NAME".')
    given, known = str(parameters["path"]), sources(registry)
    path = folder / Path(given).expanduser()
    if not path.exists():
        named = [name for name, source in known.items() if "path" not in source.model_fields]
        if Path(given).name != given:
            beside = get_close_matches(path.name, [each.name for each in path.parent.glob("*")], 1)
            raise InputError(f"{path} does not exist." + "".join(f' Did you mean "{n}"?' for n in beside))
        if given not in named:
            raise InputError(
                f'{path} does not exist, and no corpus is called "{given}". {did_you_mean(given, named)}'
            )
        return known[str(parameters.pop("path"))]

    willing = [source for source in known.values() if source.recognises(path)]
    willing = [source for source in willing if not source.last_resort] or willing
    if not willing:
        raise InputError(
            f"{path} is not a corpus. Give a folder, a table saved as CSV or TSV, a Kaldi directory, or a "
            "manifest from Lhotse, NeMo or SpeechBrain."
        )
    if len(willing) > 1:
        names = listing(source.name for source in willing)
        raise InputError(f'{path} could be read as any of {names}. Choose with use = "{willing[0].name}".')
    return willing[0]
