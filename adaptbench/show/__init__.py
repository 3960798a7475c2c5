"""Seeing and hearing what a suite's conditions and front-ends do to one clip."""

from adaptbench.show.views import Tour, tour
from adaptbench.show.writing import write_tour

__all__ = ["Tour", "tour", "write_tour"]
