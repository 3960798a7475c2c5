"""Which member of the household is this?"""

from adaptbench.methods import Method
from adaptbench.registry import hookimpl
from adaptbench_plugins.tasks.identification.metrics import Dir, GuestFar, IdError
from adaptbench_plugins.tasks.identification.task import Identification


@hookimpl
def adaptbench_methods() -> list[type[Method]]:
    return [Identification, IdError, Dir, GuestFar]
