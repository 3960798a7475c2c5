"""Is this the claimed speaker?"""

from adaptbench.methods import Method
from adaptbench.registry import hookimpl
from adaptbench_plugins.tasks.verification.task import Verification


@hookimpl
def adaptbench_methods() -> list[type[Method]]:
    return [Verification]
