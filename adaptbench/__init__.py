"""Compare speech adaptation methods across sessions and noise.

Every public name is imported from here. Names load on first use, so that `--help` and worker
processes do not pay for pandas or matplotlib.
"""

import time
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# A plugin edited after this moment may differ from the code in memory, so its file cannot key the cache.
IMPORTED_NS = time.time_ns()

_PUBLIC_PACKAGES = ("base", "signal", "models", "corpus", "methods", "stats", "systems", "runner")

if TYPE_CHECKING:
    from adaptbench.base import *  # noqa: F403
    from adaptbench.corpus import *  # noqa: F403
    from adaptbench.methods import *  # noqa: F403
    from adaptbench.models import *  # noqa: F403
    from adaptbench.runner import *  # noqa: F403
    from adaptbench.signal import *  # noqa: F403
    from adaptbench.stats import *  # noqa: F403
    from adaptbench.systems import *  # noqa: F403
else:

    def __dir__() -> list[str]:
        """For a notebook's completion."""
        return [name for each in _PUBLIC_PACKAGES for name in import_module(f"{__name__}.{each}").__all__]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if not name.startswith("_") and find_spec(f"{__name__}.{name}") is None:
            for package in _PUBLIC_PACKAGES:
                module = import_module(f"{__name__}.{package}")
                if name in module.__all__:
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
