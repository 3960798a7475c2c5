"""Finding methods: built in, installed, in loose files, or handed over from Python."""

from adaptbench.registry.hooks import hookimpl
from adaptbench.registry.registry import KINDS, Entry, Registry

__all__ = ["KINDS", "Entry", "Registry", "hookimpl"]
