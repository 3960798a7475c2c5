"""Which words were said?"""

from adaptbench.methods import Method
from adaptbench.registry import hookimpl
from adaptbench_plugins.tasks.words.task import WordRecognition


@hookimpl
def adaptbench_methods() -> list[type[Method]]:
    return [WordRecognition]
