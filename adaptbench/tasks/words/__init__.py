"""Word recognition: which words were said?"""

from adaptbench.tasks.words.task import WordRecognition

__all__ = ["WordRecognition"]
