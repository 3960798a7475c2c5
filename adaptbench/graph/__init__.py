"""A grid as a graph of pure stages with content-addressed results."""

from adaptbench.graph.cache import Cache
from adaptbench.graph.keys import UNKEYED
from adaptbench.graph.stage import Graph, Stage

__all__ = ["UNKEYED", "Cache", "Graph", "Stage"]
