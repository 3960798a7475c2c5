"""Finding methods: built in, installed, in loose files, or handed over from Python."""

from adaptbench import KINDS
from adaptbench.registry.building import build_method
from adaptbench.registry.hooks import hookimpl
from adaptbench.registry.registry import Plugin, Registration, Registry

__all__ = ["KINDS", "Plugin", "Registration", "Registry", "build_method", "hookimpl"]
