"""Finding methods: built in, installed, in loose files, or handed over from Python."""

from adaptbench.registry.building import build_method
from adaptbench.registry.hooks import hookimpl
from adaptbench.registry.registry import KINDS, Entry, Plugin, Registry

__all__ = ["KINDS", "Entry", "Plugin", "Registry", "build_method", "hookimpl"]
