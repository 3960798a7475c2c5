"""A grid as a graph of pure stages with content-addressed results."""

from adaptbench.engine.graph.cache import Cache
from adaptbench.engine.graph.keys import UNKEYED
from adaptbench.engine.graph.stage import Graph, Stage

__all__ = ["UNKEYED", "Cache", "Graph", "Stage"]
